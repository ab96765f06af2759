/* The rusage source: the kernel's own accounting, which needs no permission. */
#include "../base/real_time.h"
#include "../os/tree_usage.h"
#include "source.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef enum usage_figure {
    USAGE_CPU,
    USAGE_USER,
    USAGE_SYSTEM,
    USAGE_FAULTS,
    USAGE_MINOR,
    USAGE_MAJOR,
    USAGE_SWITCHES,
    USAGE_FIGURES
} usage_figure;

typedef struct rusage_group {
    pk_group group;
    pk_target target;
    pk_counter *counters;
    bool wants_clock, wants_usage;
    pk_tree_usage descendants;
    size_t count;
    struct usage_slot {
        size_t counter;
        usage_figure figure;
    } slots[];
} rusage_group;

static int64_t timeval_ns(struct timeval time) {
    return time.tv_sec * 1000000000 + time.tv_usec * 1000;
}

static bool add_usage(int who, int64_t *figures) {
    struct rusage usage;
    if (pk_real_usage(who, &usage) != 0)
        return false;
    figures[USAGE_USER] += timeval_ns(usage.ru_utime);
    figures[USAGE_SYSTEM] += timeval_ns(usage.ru_stime);
    figures[USAGE_MINOR] += usage.ru_minflt;
    figures[USAGE_MAJOR] += usage.ru_majflt;
    figures[USAGE_SWITCHES] += usage.ru_nvcsw + usage.ru_nivcsw;
    if (who == RUSAGE_CHILDREN)
        figures[USAGE_CPU] += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
    return true;
}

static bool add_clock(clockid_t clock, int64_t *figures) {
    struct timespec time;
    if (pk_real_clock(clock, &time) != 0)
        return false;
    figures[USAGE_CPU] += time.tv_sec * 1000000000 + time.tv_nsec;
    return true;
}

static bool own_figures(const rusage_group *self, int64_t *figures) {
    if (self->target.scope == PAPIKIT_SCOPE_THREAD)
        return (!self->wants_usage || add_usage(RUSAGE_THREAD, figures)) &&
               (!self->wants_clock || add_clock(CLOCK_THREAD_CPUTIME_ID, figures));
    return add_usage(RUSAGE_CHILDREN, figures) &&
           (self->target.scope == PAPIKIT_SCOPE_COMMAND ||
            (add_usage(RUSAGE_SELF, figures) && add_clock(CLOCK_PROCESS_CPUTIME_ID, figures)));
}

static void add_proc_usage(pk_usage spent, int64_t *figures) {
    figures[USAGE_USER] += spent.user_ns;
    figures[USAGE_SYSTEM] += spent.system_ns;
    figures[USAGE_MINOR] += spent.minor_faults;
    figures[USAGE_MAJOR] += spent.major_faults;
}

static bool attached_figures(const rusage_group *self, int64_t *figures) {
    pid_t pid = self->target.pid;
    bool one_thread = self->target.scope == PAPIKIT_SCOPE_THREAD;
    pk_proc_stat stat;
    if (!pk_read_proc_stat(pid, one_thread ? pid : 0, &stat))
        return false;
    add_proc_usage(stat.own, figures);
    if (!one_thread) {
        int64_t cpu_ns = self->wants_clock ? pk_cpu_ns_of(pid) : 0;
        add_proc_usage(stat.reaped, figures);
        figures[USAGE_CPU] = cpu_ns + stat.reaped.user_ns + stat.reaped.system_ns;
        return cpu_ns >= 0;
    }
    char text[80] = "";
    pk_proc_status status;
    if ((self->wants_clock && !pk_read_proc_file(pid, pid, "schedstat", text, sizeof text)) ||
        !pk_read_proc_status(pid, pid, &status))
        return false;
    figures[USAGE_CPU] = strtoll(text, NULL, 10);
    figures[USAGE_SWITCHES] = (int64_t)(status.voluntary_switches + status.involuntary_switches);
    return true;
}

/* A child is accounted for all at once, and only when its parent has waited for it. */
static bool has_unwaited_children(const pk_target *target) {
    siginfo_t child;
    if (target->scope == PAPIKIT_SCOPE_THREAD)
        return false;
    if (!target->pid)
        return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    char children[16];
    return pk_read_proc_file(target->pid, target->pid, "children", children, sizeof children);
}

/* The kernel then reaps each child itself, and adds its usage to no total. */
static bool discards_children(const pk_target *target) {
    if (target->pid)
        return pk_ignores_signal(target->pid, SIGCHLD);
    struct sigaction action;
    return sigaction(SIGCHLD, NULL, &action) == 0 &&
           (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT);
}

/* Adds what the target's children have spent, as far as the caller's figures lack it. Sets `blur`
 * if that leaves the counts inexact. */
static bool account_for_children(rusage_group *self, int64_t *figures, const char **blur) {
    if (self->target.scope != PAPIKIT_SCOPE_THREAD && discards_children(&self->target))
        *blur = PK_SIGCHLD_IGNORED;
    if (!self->target.descendants) {
        if (has_unwaited_children(&self->target))
            *blur = "a child process was alive at the start or the end, and rusage counts a child "
                    "only as a whole, once it has been waited for";
        return true;
    }
    pk_tree_total total;
    if (!pk_read_tree_usage(&self->descendants, &total))
        return false;
    add_proc_usage(total.cost.usage, figures);
    figures[USAGE_CPU] += total.cost.cpu_ns;
    if (total.is_partial)
        *blur = "a descendant ended or is hidden, and rusage has all of its work only if its "
                "parent waited for it";
    return true;
}

static int32_t rusage_read(pk_group *group, pk_reading *readings) {
    rusage_group *self = (rusage_group *)group;
    int64_t figures[USAGE_FIGURES] = {0};
    const char *blur = NULL;
    if (!(self->target.pid ? attached_figures : own_figures)(self, figures) ||
        !account_for_children(self, figures, &blur))
        return PAPIKIT_ECLOST;
    figures[USAGE_FAULTS] = figures[USAGE_MINOR] + figures[USAGE_MAJOR];
    for (size_t i = 0; i < self->count; i++) {
        pk_counter *counter = &self->counters[self->slots[i].counter];
        readings[self->slots[i].counter].count = figures[self->slots[i].figure];
        if (blur) {
            counter->quality = PAPIKIT_QUALITY_ESTIMATED;
            counter->reason = blur;
        }
    }
    return PAPIKIT_OK;
}

static usage_figure time_figure(int32_t domain) {
    switch (domain) {
    case PAPIKIT_DOMAIN_USER:
        return USAGE_USER;
    case PAPIKIT_DOMAIN_KERNEL:
        return USAGE_SYSTEM;
    default:
        return USAGE_CPU;
    }
}

/* USAGE_FIGURES if the accounting has no such figure. */
static usage_figure figure_for(const pk_counter *counter, const pk_target *target) {
    int32_t asked = counter->asked;
    if (pk_is_clock(counter->event))
        return time_figure(asked);
    if (counter->event->code == PAPIKIT_CONTEXT_SWITCHES) {
        /* /proc has another process's switches only thread by thread. */
        bool available =
            (!target->pid && !target->descendants) || target->scope == PAPIKIT_SCOPE_THREAD;
        return available && asked != PAPIKIT_DOMAIN_USER ? USAGE_SWITCHES : USAGE_FIGURES;
    }
    if (asked && asked != PAPIKIT_DOMAIN_ALL)
        return USAGE_FIGURES;
    switch (counter->event->code) {
    case PAPIKIT_PAGE_FAULTS:
        return USAGE_FAULTS;
    case PAPIKIT_MINOR_FAULTS:
        return USAGE_MINOR;
    case PAPIKIT_MAJOR_FAULTS:
        return USAGE_MAJOR;
    default:
        return USAGE_FIGURES;
    }
}

/* The accounting is per process, so it can serve the scope `children`, which leaves out existing
 * threads, only in a process with one thread. */
static bool rusage_serves(const pk_target *target) {
    struct stat threads; /* /proc/self/task has st_nlink == 3 when there is one thread. */
    return target->scope != PAPIKIT_SCOPE_CHILDREN ||
           (!target->pid && stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3);
}

static pk_group *rusage_open(const pk_target *target, pk_counter *counters, size_t count) {
    rusage_group *self = malloc(sizeof *self + count * sizeof *self->slots);
    if (!self) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        return NULL;
    }
    *self = (rusage_group){.group.source = pk_rusage_source(),
                           .target = *target,
                           .counters = counters,
                           .descendants.root = target->pid};
    bool exists = !target->pid || pk_read_proc_stat(target->pid, 0, &(pk_proc_stat){0});
    bool serves = exists && rusage_serves(target);
    for (size_t i = 0; i < count; i++) {
        pk_counter *counter = &counters[i];
        usage_figure figure = figure_for(counter, target);
        if (!counter->offered || figure == USAGE_FIGURES)
            continue;
        if (!serves) {
            if (!exists && errno == ENOENT)
                pk_refuse(counter, PAPIKIT_EINVAL, NULL);
            continue;
        }
        pk_grant(counter, PAPIKIT_SOURCE_RUSAGE,
                 counter->asked ? counter->asked : PAPIKIT_DOMAIN_ALL);
        if (figure == USAGE_USER || figure == USAGE_SYSTEM) {
            counter->quality = PAPIKIT_QUALITY_ESTIMATED;
            counter->reason = "the kernel splits time into user and system by sampling its ticks";
        }
        *(figure == USAGE_CPU ? &self->wants_clock : &self->wants_usage) = true;
        self->slots[self->count++] = (struct usage_slot){i, figure};
    }
    if (self->count)
        return &self->group;
    free(self);
    return NULL;
}

static void rusage_close(pk_group *group, bool inherited) {
    (void)inherited;
    pk_free_tree_usage(&((rusage_group *)group)->descendants);
    free(group);
}

const pk_source *pk_rusage_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_RUSAGE, rusage_open, rusage_read,
                                     rusage_read,           rusage_read, rusage_close};
    return &source;
}
