/* Events of a PMU with a `cpumask`, such as energy and memory traffic. They belong to no task: each
 * is opened on one CPU of every package or die, for each box of its PMU, and those are added up. */
#include "pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct machine_event {
    pk_descriptor descriptor;
    size_t counter;
    int64_t weight;
} machine_event;

typedef struct machine_group {
    pk_group group;
    machine_event *events; /* as many as the group has descriptors; a counter's are neighbours */
} machine_group;

static void close_machine_events(machine_group *self, size_t kept) {
    while (self->group.descriptors > kept)
        pk_close_descriptors(&self->events[--self->group.descriptors].descriptor, 1);
}

/* Returns 0 or an errno. */
static int open_box(machine_group *self, const struct pk_box *box, size_t counter) {
    cpu_set_t cpus;
    if (!pk_read_cpus(box->pmu, "cpumask", &cpus))
        return ENODEV;
    size_t wanted = self->group.descriptors + (size_t)CPU_COUNT(&cpus);
    if (!pk_can_spare_descriptors(wanted))
        return EMFILE;
    machine_event *events = realloc(self->events, wanted * sizeof *events);
    if (!events)
        return ENOMEM;
    self->events = events;
    struct perf_event_attr attributes = pk_term_attributes(&box->term, PAPIKIT_DOMAIN_ALL);
    attributes.disabled = 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    for (int cpu = 0; self->group.descriptors < wanted; cpu++) {
        if (!CPU_ISSET(cpu, &cpus))
            continue;
        pk_descriptor opened = pk_perf_descriptor(&attributes, -1, cpu, -1);
        if (opened.number < 0)
            return errno;
        events[self->group.descriptors++] = (machine_event){opened, counter, box->term.weight};
    }
    return 0;
}

static const char *machine_denial(void) {
    if (pk_probe_kernel().user_error)
        return NULL; /* Nothing at all may be counted, and the diagnosis tells why. */
    return "it counts the whole machine, which needs CAP_PERFMON or `sudo sysctl "
           "kernel.perf_event_paranoid=0`";
}

static void offer_to_machine(machine_group *self, pk_counter *counter, size_t index) {
    const pk_pmu_event *event = counter->event->of_pmu;
    int32_t modes;
    if (!pk_kernel_domain(counter, &modes))
        return;
    size_t kept = self->group.descriptors;
    int error = 0;
    for (size_t box = 0; !error && box < event->count; box++)
        error = open_box(self, &event->boxes[box], index);
    if (!error) {
        pk_grant(counter, PAPIKIT_SOURCE_PERF, PAPIKIT_DOMAIN_ALL);
        return;
    }
    close_machine_events(self, kept);
    int32_t status = pk_status_of_errno(error);
    pk_refuse(counter, status, status == PAPIKIT_EPERM ? machine_denial() : NULL);
}

static void machine_close(pk_group *group, bool inherited) {
    (void)inherited;
    machine_group *self = (machine_group *)group;
    close_machine_events(self, 0);
    free(self->events);
    free(self);
}

static pk_group *machine_open(const pk_target *target, pk_counter *counters, size_t count) {
    (void)target;
    machine_group *self = calloc(1, sizeof *self);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    self->group.source = pk_machine_source();
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            offer_to_machine(self, &counters[i], i);
    if (self->group.descriptors)
        return &self->group;
    machine_close(&self->group, false);
    return NULL;
}

/* The events run for as long as they are open, so starting and stopping only read. */
static int32_t machine_read(pk_group *group, pk_reading *readings) {
    const machine_group *self = (const machine_group *)group;
    for (const machine_event *event = self->events; event < self->events + group->descriptors;
         event++) {
        pk_reading latest, *sum = &readings[event->counter];
        if (read(event->descriptor.number, &latest, sizeof latest) != sizeof latest)
            return PAPIKIT_ECLOST;
        if (event == self->events || event[-1].counter != event->counter)
            *sum = (pk_reading){0};
        sum->count += event->weight * latest.count;
        sum->enabled += latest.enabled;
        sum->running += latest.running;
    }
    return PAPIKIT_OK;
}

const pk_source *pk_machine_source(void) {
    static const pk_source source = {PK_SOURCE_MACHINE, machine_open, machine_read,
                                     machine_read,      machine_read, machine_close};
    return &source;
}
