/* Opening and closing the kernel's perf events. */
#include "source.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int32_t pk_kernel_domain(const pk_counter *counter, int32_t *modes) {
    int32_t asked = counter->asked;
    if (pk_is_clock(counter->event)) {
        /* The clocks run in every mode whatever is enabled, and user mode needs no privilege. */
        *modes = PAPIKIT_DOMAIN_USER;
        return !asked || asked == PAPIKIT_DOMAIN_ALL ? PAPIKIT_DOMAIN_ALL : 0;
    }
    if (pk_is_scheduler_event(counter->event)) {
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

static int open_on_cpu(const struct perf_event_attr *attributes, pid_t task, int cpu, int leader) {
    return (int)syscall(SYS_perf_event_open, attributes, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

int pk_perf_open(const struct perf_event_attr *attributes, pid_t task, int leader) {
    return open_on_cpu(attributes, task, PK_ANY_CPU, leader);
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

void pk_close_descriptors(const pk_descriptor *descriptors, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t id = 0;
        if (ioctl(descriptors[i].number, PERF_EVENT_IOC_ID, &id) == 0 && id == descriptors[i].id)
            close(descriptors[i].number);
    }
}
