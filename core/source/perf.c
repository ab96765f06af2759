/* The perf source: the kernel's counters, opened directly. It serves every scope, and knows how
 * long each event was really counted. */
#include "source.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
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
    bool timekeeper; /* its times stand for its counter */
} perf_line;

typedef struct perf_handle {
    int descriptor;
    uint64_t id; /* tells our counter from a file that took over its descriptor */
} perf_handle;

typedef struct perf_group {
    pk_group group;
    pk_target target;
    perf_line *lines;
    size_t line_count;
    perf_handle *handles; /* a row of line_count for each task */
    size_t task_count;
    pk_reading *latest; /* for each line, summed over the tasks */
} perf_group;

typedef struct task_list {
    pid_t *ids;
    size_t count;
} task_list;

static bool perf_inherits(const pk_target *target) {
    return target->scope != PAPIKIT_SCOPE_THREAD;
}

static void close_handles(perf_handle *handles, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t id = 0;
        if (ioctl(handles[i].descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == handles[i].id)
            close(handles[i].descriptor);
    }
}

/* Opens lines `from` to `to` on a task, or none of them. Returns 0 or an errno. */
static int open_lines(const perf_group *self, pid_t task, perf_handle *row, size_t from,
                      size_t to) {
    for (size_t i = from; i < to; i++) {
        const perf_line *line = &self->lines[i];
        int leader = line->leader == i ? -1 : row[line->leader].descriptor;
        row[i] = (perf_handle){pk_perf_open(&line->attributes, task, leader), 0};
        if (row[i].descriptor < 0) {
            int error = errno;
            close_handles(row + from, i - from);
            return error;
        }
        ioctl(row[i].descriptor, PERF_EVENT_IOC_ID, &row[i].id);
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

/* Appends a formula's lines and opens them on the first task. Returns 0 or an errno. */
static int try_formula(perf_group *self, pid_t task, size_t counter, const pk_formula *formula,
                       int32_t modes, bool alone) {
    size_t first = self->line_count, end = first + formula->count;
    perf_line *lines = realloc(self->lines, end * sizeof *lines);
    if (lines)
        self->lines = lines;
    perf_handle *handles = realloc(self->handles, end * sizeof *handles);
    if (handles)
        self->handles = handles;
    if (!lines || !handles)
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
    int error = open_lines(self, task, handles, first, end);
    if (!error && alone)
        close_handles(handles + first, formula->count);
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
        int error = try_formula(self, task, index, &formula, modes, false);
        if (!error) {
            pk_grant(counter, PAPIKIT_SOURCE_PERF, domain);
            counter->hardware = formula.terms[0].type != PERF_TYPE_SOFTWARE;
            return;
        }
        status = status_of_errno(error);
        /* A full group and an unknown event give the same errno. */
        if (status == PAPIKIT_ENOSUPP && error != ENOENT &&
            !try_formula(self, task, index, &formula, modes, true))
            status = PAPIKIT_ECNFLCT;
    }
    pk_refuse(counter, status, NULL);
}

static int compare_tasks(const void *left, const void *right) {
    return *(const pid_t *)left - *(const pid_t *)right;
}

/* The target's threads, sorted. Returns 0 or an errno. */
static int list_tasks(const pk_target *target, task_list *tasks) {
    char path[48] = "/proc/self/task";
    if (target->pid)
        snprintf(path, sizeof path, "/proc/%d/task", target->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT && target->pid ? ESRCH : errno;
    pk_text ids = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id > 0)
            pk_text_append(&ids, (const char *)&id, sizeof id);
    }
    closedir(folder);
    free(tasks->ids);
    *tasks = (task_list){(pid_t *)(void *)ids.bytes, ids.length / sizeof(pid_t)};
    if (ids.failed || !tasks->count)
        return ids.failed ? ENOMEM : ESRCH;
    qsort(tasks->ids, tasks->count, sizeof(pid_t), compare_tasks);
    return 0;
}

/* Reopens the lines on each of the tasks that still exist. Returns 0 or an errno. */
static int open_on_tasks(perf_group *self, const task_list *tasks) {
    close_handles(self->handles, self->task_count * self->line_count);
    self->task_count = 0;
    perf_handle *handles =
        realloc(self->handles, (tasks->count * self->line_count + 1) * sizeof *handles);
    if (!handles)
        return ENOMEM;
    self->handles = handles;
    for (size_t i = 0; i < tasks->count; i++) {
        perf_handle *row = handles + self->task_count * self->line_count;
        int error = open_lines(self, tasks->ids[i], row, 0, self->line_count);
        if (error && error != ESRCH)
            return error;
        self->task_count += !error;
    }
    return self->task_count ? 0 : ESRCH;
}

/* A thread that is born while we attach may or may not have inherited the counters, so we try
 * again until none is. `settled` tells whether that worked. Returns 0 or an errno. */
static int open_on_process(perf_group *self, bool *settled) {
    task_list before = {0}, after = {0};
    int error = 0;
    *settled = false;
    for (int attempt = 0; !error && !*settled && attempt < 8; attempt++) {
        error = list_tasks(&self->target, &before);
        error = error ? error : open_on_tasks(self, &before);
        error = error ? error : list_tasks(&self->target, &after);
        *settled = true;
        for (size_t i = 0; !error && i < after.count; i++)
            *settled &=
                !!bsearch(&after.ids[i], before.ids, before.count, sizeof(pid_t), compare_tasks);
    }
    free(before.ids);
    free(after.ids);
    return error;
}

static void perf_close(pk_group *group, bool inherited) {
    (void)inherited; /* Closing a child's copy of a descriptor leaves the parent's counting. */
    perf_group *self = (perf_group *)group;
    close_handles(self->handles, self->task_count * self->line_count);
    free(self->lines);
    free(self->handles);
    free(self->latest);
    free(self);
}

/* A process can outlive its first thread, and then only the others take counters. */
static pid_t task_to_try(const pk_target *target) {
    if (!target->pid || target->scope != PAPIKIT_SCOPE_PROCESS)
        return target->pid;
    struct perf_event_attr attributes =
        pk_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, PAPIKIT_DOMAIN_USER);
    int trial = pk_perf_open(&attributes, target->pid, -1);
    task_list tasks = {0};
    pid_t task = target->pid;
    if (trial >= 0)
        close(trial);
    else if (errno == ESRCH && list_tasks(target, &tasks) == 0 && tasks.ids)
        task = tasks.ids[tasks.ids[0] == target->pid ? tasks.count - 1 : 0];
    free(tasks.ids);
    return task;
}

static pk_group *perf_open(const pk_target *target, pk_counter *counters, size_t count) {
    perf_group *self = malloc(sizeof *self);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    *self = (perf_group){.group.source = pk_perf_source(), .target = *target, .task_count = 1};
    pid_t trial = task_to_try(target);
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            perf_add(self, trial, &counters[i], i);

    int error = 0;
    bool settled = true;
    if (self->line_count) {
        self->latest = calloc(self->line_count, sizeof *self->latest);
        if (!self->latest)
            error = ENOMEM;
        else if (target->scope == PAPIKIT_SCOPE_PROCESS)
            error = open_on_process(self, &settled);
    }
    for (size_t i = 0; i < self->line_count; i++) {
        pk_counter *counter = &counters[self->lines[i].counter];
        if (error) {
            counter->source = PAPIKIT_SOURCE_NONE;
            pk_refuse(counter, status_of_errno(error), NULL);
        } else if (!settled) {
            counter->quality = PAPIKIT_QUALITY_ESTIMATED;
            counter->reason = "threads kept starting while the counters were attached, so some "
                              "may be missing";
        }
    }
    if (error || !self->line_count) {
        perf_close(&self->group, false);
        return NULL;
    }
    self->group.descriptors = self->task_count * self->line_count;
    return &self->group;
}

/* Adds one descriptor's reading to `latest`: a line's, or for a leader its whole group's. */
static bool read_line(perf_group *self, const perf_handle *row, size_t line) {
    enum { HEAD = 3 }; /* the count or the group's size, time enabled, time running */
    bool grouped = !perf_inherits(&self->target);
    uint64_t data[HEAD + self->line_count];
    ssize_t length = read(row[line].descriptor, data, sizeof data);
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

static int32_t perf_read(pk_group *group, pk_reading *readings) {
    perf_group *self = (perf_group *)group;
    memset(self->latest, 0, self->line_count * sizeof *self->latest);
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->line_count; i++)
            if ((perf_inherits(&self->target) || self->lines[i].leader == i) &&
                !read_line(self, self->handles + task * self->line_count, i))
                return PAPIKIT_ECLOST;
    perf_report(self, readings);
    return PAPIKIT_OK;
}

static int32_t switch_leaders(const perf_group *self, unsigned long request) {
    for (size_t task = 0; task < self->task_count; task++)
        for (size_t i = 0; i < self->line_count; i++)
            if (self->lines[i].leader == i &&
                ioctl(self->handles[task * self->line_count + i].descriptor, request, 0) != 0)
                return PAPIKIT_ECLOST;
    return PAPIKIT_OK;
}

/* The counters have stood still since the last stop, so they need no reading. */
static int32_t perf_start(pk_group *group, pk_reading *readings) {
    const perf_group *self = (const perf_group *)group;
    perf_report(self, readings);
    if (self->target.scope == PAPIKIT_SCOPE_COMMAND)
        return PAPIKIT_OK;
    return switch_leaders(self, PERF_EVENT_IOC_ENABLE);
}

static int32_t perf_stop(pk_group *group, pk_reading *readings) {
    int32_t status = switch_leaders((perf_group *)group, PERF_EVENT_IOC_DISABLE);
    return status ? status : perf_read(group, readings);
}

const pk_source *pk_perf_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_PERF, perf_open, perf_start,
                                     perf_read,           perf_stop, perf_close};
    return &source;
}
