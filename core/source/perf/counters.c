/* The perf source: the kernel's counters, opened directly. It serves every scope, and knows how
 * long each event was really counted. */
#include "events.h"

#include <errno.h>
#include <stdlib.h>

static const char forbidden_reason[] =
    "a descendant is another user's, or forbids tracing: run as its user, or with CAP_PERFMON";

/* Reopens the events on each of the tasks that still exist. Returns 0 or an errno. */
static int open_on_tasks(void *group, const pk_tasks *tasks) {
    pk_perf_group *self = group;
    pk_close_descriptors(self->descriptors, self->task_count * self->event_count);
    self->task_count = 0;
    self->forbidden = tasks->forbidden;
    if (!pk_can_spare_descriptors(tasks->count * self->event_count))
        return EMFILE;
    pk_descriptor *descriptors =
        realloc(self->descriptors, (tasks->count * self->event_count + 1) * sizeof *descriptors);
    if (!descriptors)
        return ENOMEM;
    self->descriptors = descriptors;
    for (size_t i = 0; i < tasks->count; i++) {
        pk_descriptor *row = descriptors + self->task_count * self->event_count;
        int error = pk_open_perf_events(self, tasks->ids[i], row, 0, self->event_count);
        if (error && error != ESRCH)
            return error;
        self->task_count += !error;
    }
    return self->task_count ? 0 : ESRCH;
}

static void perf_close(pk_group *group, bool inherited) {
    (void)inherited; /* Closing a child's copy of a descriptor leaves the parent's counting. */
    pk_perf_group *self = (pk_perf_group *)group;
    pk_close_descriptors(self->descriptors, self->task_count * self->event_count);
    if (self->anchor.number >= 0)
        pk_close_descriptors(&self->anchor, 1);
    pk_exec_watch_close(self->watch);
    free(self->events);
    free(self->descriptors);
    free(self->latest);
    free(self->sums);
    free(self);
}

/* Extends the events from the trial task to the whole target. Returns 0 or an errno. */
static int cover_target(pk_perf_group *self, size_t counters, bool *settled) {
    self->latest = calloc(self->event_count, sizeof *self->latest);
    if (!self->latest || !pk_prepare_sums(self, counters))
        return ENOMEM;
    if (self->target.scope == PAPIKIT_SCOPE_PROCESS)
        return pk_attach_to_tasks(&self->target, open_on_tasks, self, settled);
    if (self->target.scope != PAPIKIT_SCOPE_COMMAND)
        return 0;
    self->anchor = pk_open_anchor(0);
    return self->anchor.number < 0 ? errno : 0;
}

static void mark_estimated(const pk_perf_group *self, const char *reason) {
    for (size_t i = 0; i < self->event_count; i++) {
        pk_counter *counter = &self->counters[self->events[i].counter];
        if (!counter->misdefined)
            counter->reason = reason;
        counter->quality = PAPIKIT_QUALITY_ESTIMATED;
    }
}

static void revoke_grants(const pk_perf_group *self, int32_t status) {
    for (size_t i = 0; i < self->event_count; i++) {
        pk_counter *counter = &self->counters[self->events[i].counter];
        counter->source = PAPIKIT_SOURCE_NONE;
        pk_refuse(counter, status, NULL);
    }
}

static pk_group *perf_open(const pk_target *target, pk_counter *counters, size_t count) {
    pk_perf_group *self = malloc(sizeof *self);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    *self = (pk_perf_group){.group.source = pk_perf_source(),
                            .target = *target,
                            .counters = counters,
                            .task_count = 1,
                            .anchor.number = -1};
    pid_t trial = pk_live_task(target);
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            pk_add_perf_events(self, trial, i);

    bool settled = true;
    int error = self->event_count ? pk_add_time_base(self, trial) : ENOENT;
    if (!error)
        error = cover_target(self, count, &settled);
    if (error) {
        revoke_grants(self, pk_status_of_errno(error));
        perf_close(&self->group, false);
        return NULL;
    }
    if (!settled)
        mark_estimated(self, "threads kept starting while the counters were attached, so some may "
                             "be missing");
    if (self->forbidden)
        mark_estimated(self, forbidden_reason);
    if (pk_perf_inherits(target) && !target->trial)
        self->watch = pk_exec_watch_open(target);
    self->group.descriptors =
        self->task_count * self->event_count + pk_exec_watch_descriptor_count(self->watch);
    return &self->group;
}

static void perf_report(const pk_perf_group *self, pk_reading *readings) {
    for (size_t i = 0; i < self->event_count; i++) {
        const pk_perf_event *event = &self->events[i];
        pk_reading *reading = &readings[event->counter];
        if (event->gives_times)
            *reading = (pk_reading){0, self->latest[i].enabled, self->latest[i].running};
        reading->count += event->weight * self->latest[i].count;
    }
}

static int32_t read_perf_events(pk_perf_group *self, pk_reading *readings) {
    PK_READ_BUFFER(self, data);
    memset(self->latest, 0, self->event_count * sizeof *self->latest);
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->event_count; i++)
            if (!pk_read_perf_event(self, self->descriptors + task * self->event_count, i, data))
                return PAPIKIT_ECLOST;
    perf_report(self, readings);
    return PAPIKIT_OK;
}

static pk_losses take_losses(pk_perf_group *self, pk_losses losses) {
    if (PK_UNLIKELY(losses.processes && !self->lost_any)) {
        self->lost_any = true;
        mark_estimated(self, losses.reason);
    }
    return losses;
}

pk_losses pk_perf_losses(pk_group *group) {
    pk_perf_group *self = (pk_perf_group *)group;
    if (!pk_perf_inherits(&self->target))
        return (pk_losses){0};
    pk_losses losses = take_losses(self, pk_exec_watch_check(self->watch));
    if (self->forbidden && !losses.processes)
        losses.reason = forbidden_reason;
    losses.processes += self->forbidden;
    return losses;
}

bool pk_perf_is_open(const pk_group *group) {
    return pk_is_still_ours(((const pk_perf_group *)group)->descriptors[0]);
}

int pk_perf_drain_descriptor(pk_group *group) {
    return pk_exec_watch_poller(((pk_perf_group *)group)->watch);
}

void pk_perf_drain(pk_group *group) {
    pk_perf_group *self = (pk_perf_group *)group;
    if (pk_perf_inherits(&self->target))
        take_losses(self, pk_exec_watch_drain(self->watch));
}

static int32_t perf_read(pk_group *group, pk_reading *readings) {
    pk_perf_group *self = (pk_perf_group *)group;
    int32_t status =
        PK_UNLIKELY(self->sums) ? pk_read_sums(self, readings) : read_perf_events(self, readings);
    if (!status)
        pk_perf_drain(group);
    return status;
}

static int32_t switch_leaders(const pk_perf_group *self, unsigned long request) {
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->event_count; i++)
            if (!pk_switch_perf_event(self, self->descriptors + task * self->event_count, i,
                                      request))
                return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

/* The counters have been disabled since the last stop, so its readings still hold. */
static int32_t perf_start(pk_group *group, pk_reading *readings) {
    pk_perf_group *self = (pk_perf_group *)group;
    if (PK_UNLIKELY(self->sums))
        return pk_start_sums(self, readings);
    perf_report(self, readings);
    if (self->target.scope == PAPIKIT_SCOPE_COMMAND)
        return PAPIKIT_OK;
    return switch_leaders(self, PERF_EVENT_IOC_ENABLE);
}

static int32_t perf_stop(pk_group *group, pk_reading *readings) {
    pk_perf_group *self = (pk_perf_group *)group;
    int32_t status = PK_UNLIKELY(self->sums) ? pk_disable_sums(self)
                                             : switch_leaders(self, PERF_EVENT_IOC_DISABLE);
    if (status)
        return status;
    return perf_read(group, readings);
}

const pk_source *pk_perf_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_PERF, perf_open, perf_start,
                                     perf_read,           perf_stop, perf_close};
    return &source;
}
