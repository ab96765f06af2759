/* The perf source's open events, shared by its files. */
#ifndef PK_PERF_LINES_H
#define PK_PERF_LINES_H

#include "exec_watch.h"

#include <sys/ioctl.h>
#include <unistd.h>

/* Which kernel group a line joins: that of a kind of core, from 0 up, or one of these. */
enum { PK_WITH_SOFTWARE = -1, PK_BY_ITSELF = -2, PK_STOPWATCH = -3 };

/* One kernel event, to be opened on each task. */
typedef struct pk_line {
    struct perf_event_attr attributes;
    size_t counter; /* the reading that it adds to */
    size_t leader;  /* the line that heads its kernel group: itself, or an earlier one */
    int64_t weight;
    int place;
    bool timekeeper; /* its times enabled and running are its counter's, in this place */
} pk_line;

typedef struct pk_perf_group {
    pk_group group;
    pk_target target;
    pk_counter *counters;
    pk_line *lines;
    size_t line_count;
    pk_descriptor *descriptors; /* a row of line_count for each task */
    size_t task_count;
    pk_reading *latest;   /* for each line, summed over the tasks */
    struct pk_sum *sums;  /* for each counter, if one line does not tell its time */
    pk_descriptor anchor; /* for the scope `command` */
    pk_exec_watch *watch; /* for the scopes that inherit */
    uint32_t forbidden;   /* see pk_tasks */
    bool lost_any;
} pk_perf_group;

static inline bool pk_perf_inherits(const pk_target *target) {
    return target->scope != PAPIKIT_SCOPE_THREAD;
}

/* Reads a line on one task into `latest`, or for a leader its whole group. */
PK_INLINE bool pk_read_line(pk_perf_group *self, const pk_descriptor *row, size_t line,
                            uint64_t *data) {
    enum { HEAD = 3 }; /* the count or the group's size, time enabled, time running */
    bool grouped = !pk_perf_inherits(&self->target);
    if (grouped && self->lines[line].leader != line)
        return true;
    ssize_t length = read(row[line].number, data, (HEAD + self->line_count) * sizeof *data);
    if (length < (ssize_t)(HEAD * sizeof *data) ||
        (size_t)length != (HEAD + (grouped ? data[0] : 0)) * sizeof *data)
        return false;
    const uint64_t *count = grouped ? data + HEAD : data;
    for (size_t i = line, left = grouped ? data[0] : 1; left && i < self->line_count; i++) {
        if (grouped && self->lines[i].leader != line)
            continue;
        self->latest[i].count += (int64_t)*count++;
        self->latest[i].enabled += (int64_t)data[1];
        self->latest[i].running += (int64_t)data[2];
        left--;
    }
    return true;
}

/* Declares the `data` that pk_read_line() needs. */
#define PK_LINE_BUFFER(self, data) uint64_t data[3 + (self)->line_count]

/* Enables or disables a line's kernel group on one task, if it is the leader. */
PK_INLINE bool pk_switch_line(const pk_perf_group *self, const pk_descriptor *row, size_t line,
                              unsigned long request) {
    return self->lines[line].leader != line || ioctl(row[line].number, request, 0) == 0;
}

/* ---- perf_lines.c ---- */

/* Grants the counter and appends its lines, open on one task, or refuses it. */
PK_INTERNAL void pk_add_lines(pk_perf_group *self, pid_t task, size_t counter);

/* When a child exits, the kernel adds its times to the parent's without bringing them up to date,
 * so an event that was waiting for a counter seems never to have waited. A group that inherits
 * hardware events therefore ends with a line that always runs. Returns 0 or an errno. */
PK_INTERNAL int pk_add_stopwatch(pk_perf_group *self, pid_t task);

/* Opens lines `from` to `to` on a task, or none of them. Returns 0 or an errno. */
PK_INTERNAL int pk_open_lines(const pk_perf_group *self, pid_t task, pk_descriptor *row,
                              size_t from, size_t to);

/* ---- perf_sums.c: these stand in for the source's own if the group has `sums` ---- */

/* Gives the group its `sums`, if it needs them. False if out of memory. */
PK_INTERNAL bool pk_prepare_sums(pk_perf_group *self, size_t counters);
PK_INTERNAL int32_t pk_start_sums(pk_perf_group *self, pk_reading *readings);
PK_INTERNAL int32_t pk_read_sums(pk_perf_group *self, pk_reading *readings);
PK_INTERNAL int32_t pk_disable_sums(pk_perf_group *self);

#endif
