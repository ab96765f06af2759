/* A libpfm.so.4 that passes everything on to the real one, but calls its perf_raw PMU the CPU's.
 * libpapi counts nothing without a core PMU, and with this it counts software events on any CPU.
 * LIBPFM_FORCE_PMU is no help: it switches off every other PMU, the software events' included. */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>

enum { CLAIMED_COUNTERS = 4 };

typedef pfm_err_t (*describer)(pfm_pmu_t, pfm_pmu_info_t *);

/* As it does under the simulator. */
static int knows_the_cpu(describer real) {
    for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = {.size = sizeof info};
        if (real(pmu, &info) == PFM_SUCCESS && info.is_present && info.type == PFM_PMU_TYPE_CORE)
            return 1;
    }
    return 0;
}

pfm_err_t pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output) {
    describer real;
    *(void **)&real = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    pfm_err_t status = real(pmu, output);
    if (status == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT_RAW && !knows_the_cpu(real)) {
        output->type = PFM_PMU_TYPE_CORE;
        output->num_cntrs = CLAIMED_COUNTERS;
    }
    return status;
}
