/* Preloaded, this stands in for the kernel's driver of a core PMU: every hardware event counts page
 * faults. It goes with a made-up sysfs, from pmus.py.
 *
 *   PMU_SHIM_LOG     a file that gets the type and config of each hardware event that is asked for
 *   PMU_SHIM_ABSENT  the config, in hexadecimal, of a generic event that the driver lacks
 *   PMU_SHIM_ZERO    configs, likewise and between commas, of events that run and count nothing
 *   PMU_SHIM_CPUS    two CPUs: the first is a cpu_core, and the second a cpu_atom
 *   PMU_SHIM_APPLE   if set, an event must exclude guests
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel gives cpu_core the type of raw events, and cpu_atom any free number. */
enum { CPU_ATOM = 1000, DESCRIPTORS = 4096 };

static long (*real_syscall)(long, ...);
static int cpu_of[DESCRIPTORS];

static long refuse(int error) {
    errno = error;
    return -1;
}

static void log_event(const struct perf_event_attr *asked) {
    const char *path = getenv("PMU_SHIM_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (!log)
        return;
    fprintf(log, "%u %#llx %#llx\n", asked->type, asked->config, asked->config1);
    fclose(log);
}

static int cpu_of_pmu(unsigned long long pmu) {
    char *cpus = getenv("PMU_SHIM_CPUS");
    if (!cpus)
        return -1;
    long core = strtol(cpus, &cpus, 10);
    return (int)(pmu == CPU_ATOM ? strtol(cpus, NULL, 10) : core);
}

static int reads_zero(const struct perf_event_attr *asked) {
    for (char *at = getenv("PMU_SHIM_ZERO"); at && *at; at += *at == ',')
        if (strtoull(at, &at, 16) == asked->config)
            return 1;
    return 0;
}

static long open_event(const struct perf_event_attr *asked, long task, int cpu, int leader,
                       long flags) {
    struct perf_event_attr opened = *asked;
    int is_generic = asked->type == PERF_TYPE_HARDWARE || asked->type == PERF_TYPE_HW_CACHE;
    const char *absent = getenv("PMU_SHIM_ABSENT");
    if (is_generic || asked->type == PERF_TYPE_RAW || asked->type == CPU_ATOM) {
        log_event(asked);
        if (is_generic && absent && asked->config == strtoull(absent, NULL, 16))
            return refuse(ENOENT);
        if (getenv("PMU_SHIM_APPLE") && !asked->exclude_guest)
            return refuse(EOPNOTSUPP);
        int own = cpu_of_pmu(is_generic ? asked->config >> 32 : asked->type);
        if (cpu >= 0 && own >= 0 && cpu != own)
            return refuse(ENOENT);
        cpu = own < 0 ? cpu : own;
        opened.type = PERF_TYPE_SOFTWARE;
        opened.config = reads_zero(asked) ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_PAGE_FAULTS;
    }
    if (leader >= 0 && leader < DESCRIPTORS)
        cpu = cpu_of[leader];
    long descriptor = real_syscall(SYS_perf_event_open, &opened, task, cpu, leader, flags);
    if (descriptor >= 0 && descriptor < DESCRIPTORS)
        cpu_of[descriptor] = cpu;
    return descriptor;
}

long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    const void *first = va_arg(list, const void *);
    long rest[5];
    for (int i = 0; i < 5; i++)
        rest[i] = va_arg(list, long);
    va_end(list);
    if (!real_syscall)
        *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
    if (number == SYS_perf_event_open && first)
        return open_event(first, rest[0], (int)rest[1], (int)rest[2], rest[3]);
    return real_syscall(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
