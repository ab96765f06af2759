/* The perf source's open events, shared by its files. */
#ifndef PK_PERF_EVENTS_H
#define PK_PERF_EVENTS_H

#include "perf.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Which kernel group a perf event joins: that of a kind of core, from 0 up, or one of these. */
enum { PK_WITH_SOFTWARE = -1, PK_BY_ITSELF = -2, PK_TIME_BASE = -3 };

/* One kernel event, to be opened on each task. */
typedef struct pk_perf_event {
    struct perf_event_attr attributes;
    size_t counter; /* the reading that it adds to */
    size_t leader;  /* the event that heads its kernel group: itself, or an earlier one */
    int64_t weight;
    int place;
    bool gives_times; /* its times enabled and running are its counter's, in this place */
} pk_perf_event;

typedef struct pk_exec_watch pk_exec_watch;

typedef struct pk_perf_group {
    pk_group group;
    pk_target target;
    pk_counter *counters;
    pk_perf_event *events;
    size_t event_count;
    pk_descriptor *descriptors; /* a row of event_count for each task */
    size_t task_count;
    pk_reading *latest;   /* for each event, summed over the tasks */
    struct pk_sum *sums;  /* for each counter, if one event does not tell its time */
    pk_descriptor anchor; /* for the scope `command` */
    pk_exec_watch *watch; /* for the scopes that inherit */
    uint32_t forbidden;   /* see pk_tasks */
    bool lost_any;
} pk_perf_group;

static inline bool pk_perf_inherits(const pk_target *target) {
    return target->scope != PAPIKIT_SCOPE_THREAD;
}

/* Reads a perf event on one task into `latest`, or for a leader its whole group. */
PK_INLINE bool pk_read_perf_event(pk_perf_group *self, const pk_descriptor *row, size_t event,
                                  uint64_t *data) {
    enum { HEAD = 3 }; /* the count or the group's size, time enabled, time running */
    bool grouped = !pk_perf_inherits(&self->target);
    if (grouped && self->events[event].leader != event)
        return true;
    ssize_t length = read(row[event].number, data, (HEAD + self->event_count) * sizeof *data);
    if (length < (ssize_t)(HEAD * sizeof *data) ||
        (size_t)length != (HEAD + (grouped ? data[0] : 0)) * sizeof *data)
        return false;
    const uint64_t *count = grouped ? data + HEAD : data;
    for (size_t i = event, left = grouped ? data[0] : 1; left && i < self->event_count; i++) {
        if (grouped && self->events[i].leader != event)
            continue;
        self->latest[i].count += (int64_t)*count++;
        self->latest[i].enabled += (int64_t)data[1];
        self->latest[i].running += (int64_t)data[2];
        left--;
    }
    return true;
}

/* Declares the `data` that pk_read_perf_event() needs. */
#define PK_READ_BUFFER(self, data) uint64_t data[3 + (self)->event_count]

/* Enables or disables a perf event's kernel group on one task, if it is the leader. */
PK_INLINE bool pk_switch_perf_event(const pk_perf_group *self, const pk_descriptor *row,
                                    size_t event, unsigned long request) {
    return self->events[event].leader != event || ioctl(row[event].number, request, 0) == 0;
}

/* ---- events.c ---- */

/* Grants the counter and appends its events, open on one task, or refuses it. */
PK_INTERNAL void pk_add_perf_events(pk_perf_group *self, pid_t task, size_t counter);

/* When a child exits, the kernel adds its times to the parent's without bringing them up to date,
 * so an event that was waiting for a counter seems never to have waited. A group that inherits
 * hardware events therefore ends with a time base: a dummy event that always runs. Returns 0 or an
 * errno. */
PK_INTERNAL int pk_add_time_base(pk_perf_group *self, pid_t task);

/* Opens events `from` to `to` on a task, or none of them. Returns 0 or an errno. */
PK_INTERNAL int pk_open_perf_events(const pk_perf_group *self, pid_t task, pk_descriptor *row,
                                    size_t from, size_t to);

/* ---- sums.c: these stand in for the source's own if the group has `sums` ---- */

/* Gives the group its `sums`, if it needs them. False if out of memory. */
PK_INTERNAL bool pk_prepare_sums(pk_perf_group *self, size_t counters);
PK_INTERNAL int32_t pk_start_sums(pk_perf_group *self, pk_reading *readings);
PK_INTERNAL int32_t pk_read_sums(pk_perf_group *self, pk_reading *readings);
PK_INTERNAL int32_t pk_disable_sums(pk_perf_group *self);

/* ---- exec_watch.c ---- */

/* Watches the tasks that inherit from the target. Whatever cannot be set up shows later as
 * `unchecked`. NULL only for lack of memory, which the other functions accept. */
PK_INTERNAL pk_exec_watch *pk_exec_watch_open(const pk_target *target);
PK_INTERNAL void pk_exec_watch_close(pk_exec_watch *self);

PK_INTERNAL size_t pk_exec_watch_descriptor_count(const pk_exec_watch *self);

/* A descriptor that becomes readable when a drain is due, or -1. The watch owns it. */
PK_INTERNAL int pk_exec_watch_poller(pk_exec_watch *self);

/* These return the losses so far. A drain makes no system call unless it finds one, or there is a
 * poller. Only `check` also looks for programs that ran unwatched. */
PK_INTERNAL pk_losses pk_exec_watch_drain(pk_exec_watch *self);
PK_INTERNAL pk_losses pk_exec_watch_check(pk_exec_watch *self);

#endif
