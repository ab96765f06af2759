/* Finding out what the kernel grants. */
#include "../../simulator/protocol.h"
#include "../formula.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static int trial_error(uint32_t type, uint64_t config, int32_t modes) {
    struct perf_event_attr attributes = pk_perf_attributes(type, config, modes);
    return pk_trial_error(&attributes, 0);
}

pk_kernel_probe pk_probe_kernel(void) {
    pk_kernel_probe probe = {.paranoid = INT32_MIN};
    char setting[32];
    if (pk_read_small_file(SIM_REAL_PARANOID_PATH, setting, sizeof setting))
        probe.paranoid = (int32_t)strtol(setting, NULL, 10);
    probe.user_error =
        trial_error(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, PAPIKIT_DOMAIN_USER);
    probe.kernel_error =
        trial_error(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, PAPIKIT_DOMAIN_ALL);
    probe.hardware_error =
        trial_error(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, PAPIKIT_DOMAIN_USER);
    probe.pmu_listed = pk_core_pmus() > 0;
    /* The kernel itself answers a null pointer with EFAULT, or at paranoid 3 with EACCES. */
    probe.filtered = probe.user_error && pk_perf_open(NULL, 0, -1) < 0 && errno != EFAULT &&
                     !(errno == EACCES && probe.paranoid > 2);
    return probe;
}

/* The size of the largest group that the kernel accepts: cycles, then instructions repeated. */
static int32_t counters_of_kind(size_t kind) {
    int counters[64];
    int32_t count = 0;
    for (; count < (int32_t)PK_COUNT(counters); count++) {
        uint64_t event = count ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES;
        pk_formula generic = {.count = 1, .terms = {{PERF_TYPE_HARDWARE, event, .weight = 1}}},
                   placed;
        if (!pk_formula_on_kind(&generic, kind, &placed))
            break;
        struct perf_event_attr attributes = pk_term_attributes(placed.terms, PAPIKIT_DOMAIN_USER);
        attributes.disabled = count == 0;
        counters[count] = pk_perf_open(&attributes, 0, count ? counters[0] : -1);
        if (counters[count] < 0)
            break;
    }
    for (int32_t i = 0; i < count; i++)
        close(counters[i]);
    return count;
}

int32_t pk_hardware_counters(void) {
    int32_t fewest = counters_of_kind(0);
    for (size_t kind = 1; kind < pk_core_pmus(); kind++) {
        int32_t count = counters_of_kind(kind);
        fewest = count < fewest ? count : fewest;
    }
    return fewest;
}
