/* Opening and closing the kernel's perf events. */
#include "pmu.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

bool pk_happens_in_kernel(const pk_event *event) {
    if (event->type != PERF_TYPE_SOFTWARE)
        return event->type == PERF_TYPE_TRACEPOINT;
    return event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
           event->config == PERF_COUNT_SW_CPU_MIGRATIONS || event->config == PK_CGROUP_SWITCHES;
}

bool pk_needs_core_pmu(const pk_event *event) {
    return !event->nature.whole_machine && pk_is_core_type(event->type);
}

int32_t pk_kernel_domain(const pk_counter *counter, int32_t *modes) {
    int32_t asked = counter->asked;
    if (pk_is_clock(counter->event)) {
        /* The clocks run in every mode whatever is enabled, and user mode needs no privilege. */
        *modes = PAPIKIT_DOMAIN_USER;
        return !asked || asked == PAPIKIT_DOMAIN_ALL ? PAPIKIT_DOMAIN_ALL : 0;
    }
    if (counter->event->nature.whole_machine ||
        (counter->event->type >= PERF_TYPE_MAX && !pk_needs_core_pmu(counter->event))) {
        *modes = PAPIKIT_DOMAIN_ALL; /* A PMU outside the cores knows no modes. */
        return !asked || asked == PAPIKIT_DOMAIN_ALL ? PAPIKIT_DOMAIN_ALL : 0;
    }
    if (pk_happens_in_kernel(counter->event)) {
        *modes = asked ? asked : PAPIKIT_DOMAIN_ALL;
        return asked == PAPIKIT_DOMAIN_USER ? 0 : *modes;
    }
    *modes = asked ? asked : PAPIKIT_DOMAIN_USER;
    return *modes;
}

struct perf_event_attr pk_perf_attributes(uint32_t type, uint64_t config, int32_t modes) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = type,
                                    .config = config,
                                    .disabled = 1,
                                    .exclude_user = !(modes & PAPIKIT_DOMAIN_USER),
                                    .exclude_kernel = !(modes & PAPIKIT_DOMAIN_KERNEL),
                                    .exclude_hv = 1};
}

struct perf_event_attr pk_term_attributes(const struct pk_term *term, int32_t modes) {
    struct perf_event_attr attributes = pk_perf_attributes(term->type, term->config, modes);
    attributes.config1 = term->config1;
    attributes.config2 = term->config2;
    /* PMUs outside the cores know no modes, and refuse to leave any out. */
    if (term->type >= PERF_TYPE_MAX && !pk_is_core_type(term->type))
        attributes.exclude_hv = 0;
    return attributes;
}

static int open_on_cpu(const struct perf_event_attr *attributes, pid_t task, int cpu, int leader) {
    /* The simulator's PMU is no hardware. We read its counts through their own source. */
    if (attributes && pk_is_core_type(attributes->type) && pk_is_simulated(&(pk_target){0})) {
        errno = ENOENT;
        return -1;
    }
    long opened = syscall(SYS_perf_event_open, attributes, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    if (opened >= 0 || errno != EOPNOTSUPP || !attributes || attributes->exclude_guest)
        return (int)opened;
    /* The driver for Apple's cores could not count inside guests at first, and must be told so. */
    struct perf_event_attr on_host = *attributes;
    on_host.exclude_guest = 1;
    return open_on_cpu(&on_host, task, cpu, leader);
}

int pk_perf_open(const struct perf_event_attr *attributes, pid_t task, int leader) {
    return open_on_cpu(attributes, task, PK_ANY_CPU, leader);
}

int pk_trial_error(const struct perf_event_attr *attributes, pid_t task) {
    int trial = pk_perf_open(attributes, task, -1);
    if (trial < 0)
        return errno;
    close(trial);
    return 0;
}

int32_t pk_status_of_errno(int error) {
    switch (error) {
    case EMFILE:
    case ENFILE:
        return PAPIKIT_EMFILE;
    case ENOMEM:
        return PAPIKIT_ENOMEM;
    case ESRCH:
        return PAPIKIT_EINVAL;
    case EACCES:
    case EPERM:
        return PAPIKIT_EPERM;
    default:
        return PAPIKIT_ENOSUPP;
    }
}

pk_descriptor pk_perf_descriptor(const struct perf_event_attr *attributes, pid_t task, int cpu,
                                 int leader) {
    pk_descriptor opened = {open_on_cpu(attributes, task, cpu, leader), 0};
    if (opened.number >= 0)
        ioctl(opened.number, PERF_EVENT_IOC_ID, &opened.id);
    return opened;
}

pk_descriptor pk_open_anchor(pid_t task) {
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    return pk_perf_descriptor(&attributes, task, PK_ANY_CPU, -1);
}

bool pk_is_still_ours(pk_descriptor descriptor) {
    uint64_t id = 0;
    return ioctl(descriptor.number, PERF_EVENT_IOC_ID, &id) == 0 && id == descriptor.id;
}

void pk_close_descriptors(const pk_descriptor *descriptors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (pk_is_still_ours(descriptors[i]))
            close(descriptors[i].number);
    }
}
