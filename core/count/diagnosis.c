/* Why an event does not count here, and the least change that would help. */
#include "../source/simulator/simulation.h"
#include "count.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

typedef struct verdict {
    int32_t status; /* PAPIKIT_OK: this is not the cause */
    const char *reason;
} verdict;

static const verdict no_verdict = {PAPIKIT_OK, NULL};

static verdict shortage(const pk_counter *counter, const pk_target *target) {
    struct rlimit limit = {0};
    switch (counter->status) {
    case PAPIKIT_ECNFLCT:
        return (verdict){
            PAPIKIT_ECNFLCT,
            pk_lasting("too many events for this CPU's %d hardware counters%s: count "
                       "fewer, multiplex, or use profile, which takes several passes",
                       pk_hardware_counters(),
                       counter->is_shut_out
                           ? ", of which the kernel's watchdog or other counting holds some"
                           : "")};
    case PAPIKIT_EMFILE:
        getrlimit(RLIMIT_NOFILE, &limit);
        return (verdict){
            PAPIKIT_EMFILE,
            pk_lasting("out of file descriptors: each event takes one on each thread, "
                       "and the limit is %llu%s; raise it with `ulimit -n`",
                       (unsigned long long)limit.rlim_cur,
                       pk_keeps_descriptor_reserve() ? ", less a reserve for the program" : "")};
    case PAPIKIT_ENOMEM:
        return (verdict){PAPIKIT_ENOMEM, "out of memory"};
    case PAPIKIT_EINVAL:
        return (verdict){PAPIKIT_EINVAL, target->pid ? "no process has that pid"
                                                     : "the process's threads could not be listed"};
    default:
        return no_verdict;
    }
}

/* The end of a reason. It is empty unless the simulator would count the event. */
static const char *simulator_advice(const pk_counter *counter, const pk_target *target) {
    bool would_count = pk_modelled_event(counter->event).formula.plus &&
                       counter->asked <= PAPIKIT_DOMAIN_USER && !target->pid;
    return would_count ? "; to count in the simulator, call simulate() at the top of the program, "
                         "or run `papikit stat --simulate CMD`"
                       : "";
}

static verdict denial(const pk_counter *counter, const pk_target *target,
                      const pk_kernel_probe *probe) {
    const char *advice = simulator_advice(counter, target), *also = advice;
    if (pk_needs_core_pmu(counter->event) && !probe->pmu_listed)
        also = pk_lasting(" (this machine also exposes no PMU%s)", advice);
    else if (counter->asked && counter->asked != PAPIKIT_DOMAIN_ALL &&
             pk_is_software(counter->event))
        also = " (faults and switches count without it, if no domain is asked for)";
    if (probe->filtered && probe->paranoid == INT32_MIN && probe->user_error == ENOSYS)
        return (verdict){
            PAPIKIT_ENOSUPP,
            pk_lasting("this kernel has no perf_event_open: it needs CONFIG_PERF_EVENTS%s",
                       advice)};
    /* At these levels, Debian's and Ubuntu's kernels ask for CAP_SYS_ADMIN. */
    if (probe->filtered && probe->paranoid > 2)
        return (verdict){
            PAPIKIT_EPERM,
            pk_lasting("a seccomp filter blocks perf_event_open, as in a container, "
                       "and kernel.perf_event_paranoid is %d: allow it, in Docker with "
                       "--cap-add PERFMON, and on the host run `sudo sysctl "
                       "kernel.perf_event_paranoid=2`%s",
                       probe->paranoid, also)};
    if (probe->filtered)
        return (verdict){PAPIKIT_EPERM,
                         pk_lasting("a seccomp filter blocks perf_event_open, as in a container: "
                                    "allow it, in Docker with --cap-add PERFMON%s",
                                    also)};
    if (probe->user_error != EACCES && probe->user_error != EPERM)
        return no_verdict;
    int32_t modes;
    pk_kernel_domain(counter, &modes);
    bool needs_kernel = (counter->asked | modes) & PAPIKIT_DOMAIN_KERNEL;
    if (probe->paranoid > 2)
        return (verdict){PAPIKIT_EPERM,
                         pk_lasting("kernel.perf_event_paranoid is %d, which denies counters to "
                                    "this user, even with CAP_PERFMON: run `sudo sysctl "
                                    "kernel.perf_event_paranoid=%d`%s",
                                    probe->paranoid, needs_kernel ? 1 : 2, also)};
    return (verdict){PAPIKIT_EPERM, pk_lasting("a security policy, such as SELinux or AppArmor, "
                                               "denies perf_event_open: allow it there%s",
                                               also)};
}

static verdict kernel_refusal(const pk_counter *counter, const pk_target *target,
                              const pk_kernel_probe *probe) {
    verdict denied = denial(counter, target, probe);
    int32_t modes;
    pk_kernel_domain(counter, &modes);
    if (denied.status)
        return denied;
    if (pk_needs_core_pmu(counter->event) && !probe->user_error && probe->hardware_error &&
        (probe->hardware_error == ENOENT || !probe->pmu_listed))
        return (verdict){PAPIKIT_ENOCNTR,
                         pk_lasting("this machine exposes no hardware counters (no "
                                    "PMU, as on most virtual machines)%s",
                                    simulator_advice(counter, target))};
    if (modes & PAPIKIT_DOMAIN_KERNEL && probe->kernel_error)
        return (verdict){PAPIKIT_EPERM,
                         pk_lasting("kernel.perf_event_paranoid is %d, which denies counting in "
                                    "the kernel: run `sudo sysctl kernel.perf_event_paranoid=1`",
                                    probe->paranoid)};
    if (target->pid && counter->status == PAPIKIT_EPERM)
        return (verdict){PAPIKIT_EPERM, "that process is another user's, or forbids tracing: run "
                                        "as its user, or with CAP_PERFMON"};
    return no_verdict;
}

static verdict library_refusal(const pk_counter *counter, const pk_target *target) {
    pk_route route;
    if (pk_read_route(&route) == PAPIKIT_OK && route.restricted &&
        !pk_route_has(&route, PAPIKIT_SOURCE_PERF) &&
        (!pk_route_has(&route, PAPIKIT_SOURCE_PAPI) || !pk_is_own_thread(target) ||
         counter->event->of_pmu))
        return (verdict){PAPIKIT_ENOSUPP,
                         "no source in PAPIKIT_SOURCES counts it in this scope: add perf"};
    if (pk_has_filtered_formula(counter->event))
        return (verdict){PAPIKIT_ENOSUPP,
                         "it reads 0 even for work that is known to have it, so this virtual "
                         "machine's host must filter it: `papikit list` shows what counts here"};
    if (pk_is_unimplemented(counter->event))
        return (verdict){PAPIKIT_ENOSUPP,
                         "this CPU's PMU does not implement it, so it would always "
                         "read 0: `papikit list` shows what counts here"};
    if (counter->event->family != PK_TABLE_OR_NATIVE)
        return (verdict){PAPIKIT_ENOSUPP, "the kernel has no counter for it on this machine: "
                                          "`papikit list` shows what counts here"};
    const char *trouble = pk_papi_cpu_trouble();
    if (trouble && counter->event->generic)
        return (verdict){PAPIKIT_ENOSUPP,
                         pk_lasting("the kernel has no counter for it on this CPU, and libpapi's "
                                    "perf_event component is disabled: %s",
                                    trouble)};
    if (trouble && strcasestr(trouble, "no default PMU"))
        return (verdict){PAPIKIT_ENOSUPP, "libpapi does not know this CPU, so only the kernel's "
                                          "generic events count: a newer libpfm may know it"};
    if (trouble && strcasestr(trouble, "paranoid"))
        return (verdict){PAPIKIT_EPERM,
                         "libpapi disables itself at kernel.perf_event_paranoid 3, even for root, "
                         "so only the kernel's generic events count: run `sudo sysctl "
                         "kernel.perf_event_paranoid=2`"};
    if (trouble)
        return (verdict){PAPIKIT_ENOSUPP,
                         pk_lasting("libpapi's perf_event component is disabled: %s", trouble)};
    const pk_event *event = counter->event;
    if (pk_is_preset(event) && !pk_papi_defines_preset(event))
        return (verdict){PAPIKIT_ENOSUPP, "this preset is not defined for this CPU: `papikit list` "
                                          "shows what counts here"};
    return (verdict){PAPIKIT_ENOSUPP, "the kernel refused it in this domain and scope: `papikit "
                                      "list` shows what counts here"};
}

static verdict wrong_domain(const pk_counter *counter) {
    int32_t modes;
    if (pk_kernel_domain(counter, &modes) || pk_is_clock(counter->event))
        return no_verdict;
    if (pk_happens_in_kernel(counter->event))
        return (verdict){PAPIKIT_ENOSUPP, "it happens only in the kernel, so user mode would "
                                          "always read 0: ask for no domain"};
    return (verdict){PAPIKIT_ENOSUPP,
                     "its PMU does not tell user mode from the kernel: ask for no domain"};
}

void pk_diagnose(pk_counter *counter, const pk_target *target, const pk_kernel_probe *probe) {
    verdict found = shortage(counter, target);
    if (!found.status && counter->reason)
        found = (verdict){counter->status == PAPIKIT_EPERM ? PAPIKIT_EPERM : PAPIKIT_ENOSUPP,
                          counter->reason};
    if (!found.status)
        found = wrong_domain(counter);
    if (!found.status)
        found = kernel_refusal(counter, target, probe);
    if (!found.status)
        found = library_refusal(counter, target);
    counter->status = found.status;
    counter->reason = found.reason;
    counter->source = PAPIKIT_SOURCE_NONE;
    counter->domain = counter->asked;
    counter->quality = PAPIKIT_QUALITY_NOT_COUNTED;
}

int32_t pk_fail_counter(const pk_counter *counter) {
    const char *nearest =
        counter->status == PAPIKIT_ENOSUPP ? pk_nearest_counting(counter->event) : NULL;
    return pk_fail(counter->status, "cannot count %s: %s%s%s", counter->event->name,
                   counter->reason, nearest ? "; the nearest that counts is " : "",
                   nearest ? nearest : "");
}

int32_t pk_check_profiled_event(const pk_event *event) {
    if (event->nature.whole_machine)
        return pk_fail(PAPIKIT_ENOSUPP, "%s counts the whole machine, so it is no function's",
                       event->name);
    if (pk_has_fractions(&event->nature))
        return pk_fail(PAPIKIT_ENOSUPP, "%s has fractions, and a profile holds whole counts",
                       event->name);
    return PAPIKIT_OK;
}
