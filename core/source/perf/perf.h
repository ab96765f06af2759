/* What the rest of the core uses of the kernel's perf_event. */
#ifndef PK_PERF_H
#define PK_PERF_H

#include "../source.h"

#include <linux/perf_event.h>

/* ---- kernel.c, probe.c, core_kinds.c ---- */

/* The domain that the kernel would count, or 0 if it cannot honour the request; and the modes to
 * enable for that, which differ for the clocks. */
PK_INTERNAL int32_t pk_kernel_domain(const pk_counter *counter, int32_t *modes);

PK_INTERNAL struct perf_event_attr pk_perf_attributes(uint32_t type, uint64_t config,
                                                      int32_t modes);
PK_INTERNAL int pk_perf_open(const struct perf_event_attr *attributes, pid_t task, int leader);

/* Opens the event on a task, 0 for the caller, and closes it. Returns 0 or an errno. */
PK_INTERNAL int pk_trial_error(const struct perf_event_attr *attributes, pid_t task);
PK_INTERNAL int32_t pk_status_of_errno(int error);

/* Whether user mode alone would always read 0. */
PK_INTERNAL bool pk_happens_in_kernel(const pk_event *event);

/* Whether a core's PMU counts it, as far as is known without asking libpapi. */
PK_INTERNAL bool pk_needs_core_pmu(const pk_event *event);

/* An open perf event. Its id tells it from a file that has taken over its number. */
typedef struct pk_descriptor {
    int number; /* negative, with errno set, if it did not open */
    uint64_t id;
} pk_descriptor;

enum { PK_ANY_CPU = -1 };
PK_INTERNAL pk_descriptor pk_perf_descriptor(const struct perf_event_attr *attributes, pid_t task,
                                             int cpu, int leader);

/* An event that does nothing and is not inherited. While all of a task's events are inherited, the
 * kernel may swap them with a child's copies at a context switch. If that child then calls exec, it
 * uses up the originals' enable_on_exec, and no later child is counted. This prevents the swap. */
PK_INTERNAL pk_descriptor pk_open_anchor(pid_t task);

/* Closes those that the program has not closed or replaced. */
PK_INTERNAL void pk_close_descriptors(const pk_descriptor *descriptors, size_t count);
PK_INTERNAL bool pk_is_still_ours(pk_descriptor descriptor);

/* Each error is the errno of a trial, or 0 if it opened. */
typedef struct pk_kernel_probe {
    bool filtered; /* the system call itself is blocked or absent */
    bool pmu_listed;
    int user_error, kernel_error, hardware_error;
    int32_t paranoid; /* INT32_MIN if unknown */
} pk_kernel_probe;

PK_INTERNAL pk_kernel_probe pk_probe_kernel(void);
PK_INTERNAL int32_t pk_hardware_counters(void);

/* How many PMUs the CPU's cores have: one for each kind of core, and none in most VMs. */
PK_INTERNAL size_t pk_core_pmus(void);

/* Whether the CPU has cores of several kinds, each with its own PMU. */
PK_INTERNAL bool pk_is_hybrid(void);

enum { PK_MAX_CORE_KINDS = 4 };

/* A count on each kind of core. */
typedef struct pk_parts {
    int64_t counts[PK_MAX_CORE_KINDS];
} pk_parts;

/* ---- The perf source's groups ---- */

/* The kernel accepts groups that it then never runs, when its watchdog or libpapi holds some of
 * the counters. Returns the counter to give up, if the perf group has such a one. */
PK_INTERNAL pk_counter *pk_perf_excess(pk_group *group);

/* A `by_kind` counter's running totals, as of the latest reading. */
PK_INTERNAL pk_parts pk_perf_parts(const pk_group *group, size_t counter);

/* A perf group that inherits checks a bounded log of execs at each read. Whoever only waits can
 * drain it when this descriptor, which the group owns, is readable. It is -1 if there is no log. */
PK_INTERNAL int pk_perf_drain_descriptor(pk_group *group);
PK_INTERNAL void pk_perf_drain(pk_group *group);

/* False if the program has closed the group's descriptors, whose numbers may now be its files'. */
PK_INTERNAL bool pk_perf_is_open(const pk_group *group);

/* What all of the group's counters have lost so far. A loss makes them `estimated`. */
PK_INTERNAL pk_losses pk_perf_losses(pk_group *group);

/* ---- threads.c: a target's threads ---- */

typedef struct pk_tasks {
    pid_t *ids;
    size_t count;
    uint32_t forbidden; /* descendants that are left out, since they may not be counted */
} pk_tasks;

/* Opens events on the tasks, in place of those of an earlier call. Returns 0 or an errno. */
typedef int (*pk_attacher)(void *context, const pk_tasks *tasks);

/* Calls `attach` with the target's task, or with every thread for the scope `process`. `settled`
 * is false if threads kept starting, so that some may be left out. Returns 0 or an errno. */
PK_INTERNAL int pk_attach_to_tasks(const pk_target *target, pk_attacher attach, void *context,
                                   bool *settled);

/* One of the target's tasks that can take events. */
PK_INTERNAL pid_t pk_live_task(const pk_target *target);

#endif
