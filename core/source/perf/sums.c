/* Counters whose time cannot be read from one event: those that are open on several kinds of core,
 * and hardware events that are inherited, which have a time base (see pk_add_time_base).
 *
 * Each kind's event is enabled throughout, and runs only while the code is on that kind. So the sum
 * is exact if their times running add up to the time enabled. They are not switched at one instant,
 * though. They are therefore enabled in order, and read and disabled in the reverse: the last one's
 * time then lies inside every other's, and whatever the sum lacks of it was really missed. */
#include "events.h"

#include <stdlib.h>

typedef struct pk_sum {
    pk_parts parts;
    int64_t enabled, running;
    int64_t missed; /* in all; it never falls */
    int64_t excess; /* of running and missed over enabled, at the latest start */
} pk_sum;

static const int enabling_order[] = {PK_BY_ITSELF, PK_WITH_SOFTWARE, 0, 1, 2, 3, PK_TIME_BASE};
_Static_assert(PK_COUNT(enabling_order) == PK_MAX_CORE_KINDS + 3, "every place has its turn");

bool pk_prepare_sums(pk_perf_group *self, size_t counters) {
    bool needed = false;
    for (size_t i = 0; i < self->event_count; i++)
        needed |=
            self->events[i].place == PK_TIME_BASE || (self->events[i].place >= 0 && pk_is_hybrid());
    self->sums = needed ? calloc(counters, sizeof *self->sums) : NULL;
    return !needed || self->sums;
}

/* A counter's perf events are consecutive. Returns the index after its last. */
static size_t add_up_counter(pk_perf_group *self, size_t first, pk_reading *readings) {
    size_t counter = self->events[first].counter, i = first;
    pk_sum *sum = &self->sums[counter];
    *sum = (pk_sum){.enabled = INT64_MAX, .missed = sum->missed, .excess = sum->excess};
    int64_t count = 0;
    for (; i < self->event_count && self->events[i].counter == counter; i++) {
        const pk_perf_event *event = &self->events[i];
        const pk_reading *latest = &self->latest[i];
        count += event->weight * latest->count;
        if (event->place >= 0)
            sum->parts.counts[event->place] += event->weight * latest->count;
        if (event->gives_times) {
            sum->running += latest->running;
            sum->enabled = latest->enabled < sum->enabled ? latest->enabled : sum->enabled;
        }
    }
    size_t last = self->event_count - 1;
    if (self->events[last].place == PK_TIME_BASE && self->events[first].place >= 0)
        sum->enabled = self->latest[last].enabled;
    int64_t missed = sum->enabled + sum->excess - sum->running;
    if (missed > sum->missed)
        sum->missed = missed;
    readings[counter] = (pk_reading){count, sum->running + sum->missed, sum->running};
    return i;
}

static void add_up_counters(pk_perf_group *self, pk_reading *readings) {
    for (size_t event = 0; event < self->event_count;)
        event = add_up_counter(self, event, readings);
}

static bool switch_place(const pk_perf_group *self, int place, unsigned long request) {
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->event_count; i++)
            if (self->events[i].place == place &&
                !pk_switch_perf_event(self, self->descriptors + task * self->event_count, i,
                                      request))
                return false;
    return true;
}

int32_t pk_start_sums(pk_perf_group *self, pk_reading *readings) {
    add_up_counters(self, readings);
    for (size_t i = 0; i < self->event_count; i++) {
        pk_sum *sum = &self->sums[self->events[i].counter];
        sum->excess = sum->running + sum->missed - sum->enabled;
    }
    if (self->target.scope == PAPIKIT_SCOPE_COMMAND)
        return PAPIKIT_OK;
    for (size_t turn = 0; turn < PK_COUNT(enabling_order); turn++)
        if (!switch_place(self, enabling_order[turn], PERF_EVENT_IOC_ENABLE))
            return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

int32_t pk_read_sums(pk_perf_group *self, pk_reading *readings) {
    PK_READ_BUFFER(self, data);
    memset(self->latest, 0, self->event_count * sizeof *self->latest);
    for (size_t turn = PK_COUNT(enabling_order); turn-- > 0;)
        for (size_t task = 0; task < self->task_count; task++)
            for (size_t i = 0; i < self->event_count; i++)
                if (self->events[i].place == enabling_order[turn] &&
                    !pk_read_perf_event(self, self->descriptors + task * self->event_count, i,
                                        data))
                    return PAPIKIT_ECLOST;
    add_up_counters(self, readings);
    return PAPIKIT_OK;
}

int32_t pk_disable_sums(pk_perf_group *self) {
    for (size_t turn = PK_COUNT(enabling_order); turn-- > 0;)
        if (!switch_place(self, enabling_order[turn], PERF_EVENT_IOC_DISABLE))
            return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

pk_parts pk_perf_parts(const pk_group *group, size_t counter) {
    const pk_perf_group *self = (const pk_perf_group *)group;
    return self->sums ? self->sums[counter].parts : (pk_parts){0};
}
