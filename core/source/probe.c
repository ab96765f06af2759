/* Finding out what the kernel grants, and which PMUs it has. */
#include "source.h"

#include <errno.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static int trial_error(uint32_t type, uint64_t config, int32_t modes) {
    struct perf_event_attr attributes = pk_perf_attributes(type, config, modes);
    int counter = pk_perf_open(&attributes, 0, -1);
    if (counter < 0)
        return errno;
    close(counter);
    return 0;
}

static size_t count_matches(const char *pattern) {
    glob_t found = {0};
    size_t count = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

/* Each kind of core has a PMU with a `cpus` file, except x86's only kind, which is called cpu.
 * Where /sys is hidden, one is assumed. */
size_t pk_core_pmus(void) {
    static atomic_size_t known; /* the number plus one, or 0 until it is known */
    if (!known && count_matches("/sys/bus/event_source/devices/software"))
        known = 1 + count_matches("/sys/bus/event_source/devices/{cpu,*/cpus}");
    return known ? known - 1 : 1;
}

bool pk_is_hybrid(void) {
    return pk_core_pmus() > 1;
}

pk_kernel_probe pk_probe_kernel(void) {
    pk_kernel_probe probe = {.paranoid = INT32_MIN};
    char setting[32];
    if (pk_read_small_file("/proc/sys/kernel/perf_event_paranoid", setting, sizeof setting))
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
int32_t pk_hardware_counters(void) {
    int counters[64];
    int32_t count = 0;
    for (; count < (int32_t)PK_COUNT(counters); count++) {
        struct perf_event_attr attributes = pk_perf_attributes(
            PERF_TYPE_HARDWARE, count ? PERF_COUNT_HW_INSTRUCTIONS : PERF_COUNT_HW_CPU_CYCLES,
            PAPIKIT_DOMAIN_USER);
        attributes.disabled = count == 0;
        counters[count] = pk_perf_open(&attributes, 0, count ? counters[0] : -1);
        if (counters[count] < 0)
            break;
    }
    for (int32_t i = 0; i < count; i++)
        close(counters[i]);
    return count;
}
