/* A libpfm.so.4 that passes everything on to the real one, but calls its perf_raw PMU the CPU's.
 * libpapi counts nothing without a core PMU, and with this it counts software events on any CPU.
 * LIBPFM_FORCE_PMU is no help: it switches off every other PMU, the software events' included. */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>

enum { CLAIMED_COUNTERS = 4 };

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output) {
    pfm_err_t (*real)(pfm_pmu_t, pfm_pmu_info_t *);
    *(void **)&real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    pfm_err_t status = real(pmu, output);
    if (status == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT_RAW) {
        output->type = PFM_PMU_TYPE_CORE;
        output->num_cntrs = CLAIMED_COUNTERS;
    }
    return status;
}
