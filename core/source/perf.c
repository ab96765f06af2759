/* The perf source: the kernel's counters, opened directly. It serves every scope, and knows how
 * long each event was really counted. */
#include "exec_watch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* One kernel event, to be opened on each task. */
typedef struct perf_line {
    struct perf_event_attr attributes;
    size_t counter; /* the reading that it adds to */
    size_t leader;  /* the line that heads its kernel group: itself, or an earlier one */
    int64_t weight;
    bool timekeeper; /* its times enabled and running are reported as the counter's */
} perf_line;

typedef struct perf_group {
    pk_group group;
    pk_target target;
    pk_counter *counters;
    perf_line *lines;
    size_t line_count;
    pk_descriptor *descriptors; /* a row of line_count for each task */
    size_t task_count;
    pk_reading *latest;   /* for each line, summed over the tasks */
    pk_descriptor anchor; /* for the scope `command` */
    pk_exec_watch *watch; /* for the scopes that inherit */
    uint32_t forbidden;   /* see pk_tasks */
    bool lost_any;
} perf_group;

static const char forbidden_reason[] =
    "a descendant is another user's, or forbids tracing: run as its user, or with CAP_PERFMON";

static bool perf_inherits(const pk_target *target) {
    return target->scope != PAPIKIT_SCOPE_THREAD;
}

/* Opens lines `from` to `to` on a task, or none of them. Returns 0 or an errno. */
static int open_lines(const perf_group *self, pid_t task, pk_descriptor *row, size_t from,
                      size_t to) {
    for (size_t i = from; i < to; i++) {
        const perf_line *line = &self->lines[i];
        int leader = line->leader == i ? -1 : row[line->leader].number;
        row[i] = pk_perf_descriptor(&line->attributes, task, PK_ANY_CPU, leader);
        if (row[i].number < 0) {
            int error = errno;
            pk_close_descriptors(row + from, i - from);
            return error;
        }
    }
    return 0;
}

/* Software events share one kernel group and hardware events another, so that a busy PMU costs
 * the software events nothing. Multiplexed hardware events each head their own. */
static size_t choose_leader(const perf_group *self, bool software, bool alone) {
    if (!alone && (software || !self->target.multiplex))
        for (size_t i = 0; i < self->line_count; i++)
            if ((self->lines[i].attributes.type == PERF_TYPE_SOFTWARE) == software)
                return self->lines[i].leader;
    return self->line_count;
}

/* Appends a formula's lines and opens them on one task. With `alone`, only tests whether they
 * would open in a kernel group of their own. Returns 0 or an errno. */
static int try_formula(perf_group *self, pid_t task, size_t counter, const pk_formula *formula,
                       int32_t modes, bool alone) {
    size_t first = self->line_count, end = first + formula->count;
    perf_line *lines = realloc(self->lines, end * sizeof *lines);
    if (lines)
        self->lines = lines;
    pk_descriptor *descriptors = realloc(self->descriptors, end * sizeof *descriptors);
    if (descriptors)
        self->descriptors = descriptors;
    if (!lines || !descriptors)
        return ENOMEM;

    size_t leader = choose_leader(self, formula->terms[0].type == PERF_TYPE_SOFTWARE, alone);
    for (size_t i = first; i < end; i++) {
        const struct pk_term *term = &formula->terms[i - first];
        struct perf_event_attr attributes = pk_term_attributes(term, modes);
        attributes.disabled = i == leader;
        attributes.inherit = perf_inherits(&self->target);
        attributes.enable_on_exec = i == leader && self->target.scope == PAPIKIT_SCOPE_COMMAND;
        /* Reading an inherited group as one fails while a child is starting or exiting. */
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                                 (attributes.inherit ? 0 : PERF_FORMAT_GROUP);
        lines[i] = (perf_line){attributes, counter, leader, term->weight, i == first};
    }
    int error = open_lines(self, task, descriptors, first, end);
    if (!error && alone)
        pk_close_descriptors(descriptors + first, formula->count);
    else if (!error)
        self->line_count = end;
    return error;
}

static int32_t status_of_errno(int error) {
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

static void perf_add(perf_group *self, pid_t task, pk_counter *counter, size_t index) {
    int32_t modes, domain = pk_kernel_domain(counter, &modes), status = PAPIKIT_ENOSUPP;
    for (int attempt = 0; domain && status == PAPIKIT_ENOSUPP && attempt < PK_FORMULA_ATTEMPTS;
         attempt++) {
        pk_formula formula;
        if (!pk_event_formula(counter->event, attempt, &formula))
            continue;
        bool affordable = counter->carries_on || pk_can_spare_descriptors(formula.count);
        int error = affordable ? try_formula(self, task, index, &formula, modes, false) : EMFILE;
        if (!error) {
            pk_grant(counter, PAPIKIT_SOURCE_PERF, domain);
            counter->hardware = formula.terms[0].type != PERF_TYPE_SOFTWARE;
            return;
        }
        status = status_of_errno(error);
        /* A full group and an unknown event give the same errno, so try the event alone. */
        if (status == PAPIKIT_ENOSUPP && error != ENOENT &&
            !try_formula(self, task, index, &formula, modes, true))
            status = PAPIKIT_ECNFLCT;
    }
    pk_refuse(counter, status, NULL);
}

/* Reopens the lines on each of the tasks that still exist. Returns 0 or an errno. */
static int open_on_tasks(void *group, const pk_tasks *tasks) {
    perf_group *self = group;
    pk_close_descriptors(self->descriptors, self->task_count * self->line_count);
    self->task_count = 0;
    self->forbidden = tasks->forbidden;
    if (!pk_can_spare_descriptors(tasks->count * self->line_count))
        return EMFILE;
    pk_descriptor *descriptors =
        realloc(self->descriptors, (tasks->count * self->line_count + 1) * sizeof *descriptors);
    if (!descriptors)
        return ENOMEM;
    self->descriptors = descriptors;
    for (size_t i = 0; i < tasks->count; i++) {
        pk_descriptor *row = descriptors + self->task_count * self->line_count;
        int error = open_lines(self, tasks->ids[i], row, 0, self->line_count);
        if (error && error != ESRCH)
            return error;
        self->task_count += !error;
    }
    return self->task_count ? 0 : ESRCH;
}

static void perf_close(pk_group *group, bool inherited) {
    (void)inherited; /* Closing a child's copy of a descriptor leaves the parent's counting. */
    perf_group *self = (perf_group *)group;
    pk_close_descriptors(self->descriptors, self->task_count * self->line_count);
    if (self->anchor.number >= 0)
        pk_close_descriptors(&self->anchor, 1);
    pk_exec_watch_close(self->watch);
    free(self->lines);
    free(self->descriptors);
    free(self->latest);
    free(self);
}

/* Extends the lines from the trial task to the whole target. Returns 0 or an errno. */
static int cover_target(perf_group *self, bool *settled) {
    self->latest = calloc(self->line_count, sizeof *self->latest);
    if (!self->latest)
        return ENOMEM;
    if (self->target.scope == PAPIKIT_SCOPE_PROCESS)
        return pk_attach_to_tasks(&self->target, open_on_tasks, self, settled);
    if (self->target.scope != PAPIKIT_SCOPE_COMMAND)
        return 0;
    self->anchor = pk_open_anchor(0);
    return self->anchor.number < 0 ? errno : 0;
}

static void mark_estimated(const perf_group *self, const char *reason) {
    for (size_t i = 0; i < self->line_count; i++) {
        pk_counter *counter = &self->counters[self->lines[i].counter];
        counter->quality = PAPIKIT_QUALITY_ESTIMATED;
        counter->reason = reason;
    }
}

static void revoke_grants(const perf_group *self, int32_t status) {
    for (size_t i = 0; i < self->line_count; i++) {
        pk_counter *counter = &self->counters[self->lines[i].counter];
        counter->source = PAPIKIT_SOURCE_NONE;
        pk_refuse(counter, status, NULL);
    }
}

static pk_group *perf_open(const pk_target *target, pk_counter *counters, size_t count) {
    perf_group *self = malloc(sizeof *self);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    *self = (perf_group){.group.source = pk_perf_source(),
                         .target = *target,
                         .counters = counters,
                         .task_count = 1,
                         .anchor.number = -1};
    pid_t trial = pk_live_task(target);
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            perf_add(self, trial, &counters[i], i);

    bool settled = true;
    int error = self->line_count ? cover_target(self, &settled) : ENOENT;
    if (error) {
        revoke_grants(self, status_of_errno(error));
        perf_close(&self->group, false);
        return NULL;
    }
    if (!settled)
        mark_estimated(self, "threads kept starting while the counters were attached, so some may "
                             "be missing");
    if (self->forbidden)
        mark_estimated(self, forbidden_reason);
    if (perf_inherits(target) && !target->trial)
        self->watch = pk_exec_watch_open(target);
    self->group.descriptors =
        self->task_count * self->line_count + pk_exec_watch_descriptor_count(self->watch);
    return &self->group;
}

/* Adds one descriptor's reading to `latest`: a line's, or for a leader its whole group's. */
static bool read_line(perf_group *self, const pk_descriptor *row, size_t line) {
    enum { HEAD = 3 }; /* the count or the group's size, time enabled, time running */
    bool grouped = !perf_inherits(&self->target);
    uint64_t data[HEAD + self->line_count];
    ssize_t length = read(row[line].number, data, sizeof data);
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

static void perf_report(const perf_group *self, pk_reading *readings) {
    for (size_t i = 0; i < self->line_count; i++) {
        const perf_line *line = &self->lines[i];
        pk_reading *reading = &readings[line->counter];
        if (line->timekeeper)
            *reading = (pk_reading){0, self->latest[i].enabled, self->latest[i].running};
        reading->count += line->weight * self->latest[i].count;
    }
}

static int32_t read_lines(perf_group *self, pk_reading *readings) {
    memset(self->latest, 0, self->line_count * sizeof *self->latest);
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->line_count; i++)
            if ((perf_inherits(&self->target) || self->lines[i].leader == i) &&
                !read_line(self, self->descriptors + task * self->line_count, i))
                return PAPIKIT_ECLOST;
    perf_report(self, readings);
    return PAPIKIT_OK;
}

static pk_losses take_losses(perf_group *self, pk_losses losses) {
    if (PK_UNLIKELY(losses.processes && !self->lost_any)) {
        self->lost_any = true;
        mark_estimated(self, losses.reason);
    }
    return losses;
}

pk_losses pk_perf_losses(pk_group *group) {
    perf_group *self = (perf_group *)group;
    if (!perf_inherits(&self->target))
        return (pk_losses){0};
    pk_losses losses = take_losses(self, pk_exec_watch_check(self->watch));
    if (self->forbidden && !losses.processes)
        losses.reason = forbidden_reason;
    losses.processes += self->forbidden;
    return losses;
}

int pk_perf_drain_descriptor(pk_group *group) {
    return pk_exec_watch_poller(((perf_group *)group)->watch);
}

void pk_perf_drain(pk_group *group) {
    perf_group *self = (perf_group *)group;
    if (perf_inherits(&self->target))
        take_losses(self, pk_exec_watch_drain(self->watch));
}

static int32_t perf_read(pk_group *group, pk_reading *readings) {
    int32_t status = read_lines((perf_group *)group, readings);
    if (!status)
        pk_perf_drain(group);
    return status;
}

static int32_t switch_leaders(const perf_group *self, unsigned long request) {
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->line_count; i++)
            if (self->lines[i].leader == i &&
                ioctl(self->descriptors[task * self->line_count + i].number, request, 0) != 0)
                return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

/* The counters have been disabled since the last stop, so its readings still hold. */
static int32_t perf_start(pk_group *group, pk_reading *readings) {
    const perf_group *self = (const perf_group *)group;
    perf_report(self, readings);
    if (self->target.scope == PAPIKIT_SCOPE_COMMAND)
        return PAPIKIT_OK;
    return switch_leaders(self, PERF_EVENT_IOC_ENABLE);
}

static int32_t perf_stop(pk_group *group, pk_reading *readings) {
    int32_t status = switch_leaders((perf_group *)group, PERF_EVENT_IOC_DISABLE);
    if (status)
        return status;
    return perf_read(group, readings);
}

const pk_source *pk_perf_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_PERF, perf_open, perf_start,
                                     perf_read,           perf_stop, perf_close};
    return &source;
}
