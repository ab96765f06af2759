/* Where counts come from: the one interface that papi, perf, rusage and valgrind implement. */
#ifndef PK_SOURCE_H
#define PK_SOURCE_H

#include "../base/events.h"

#include <linux/perf_event.h>
#include <sys/types.h>

/* Whom to count, and how. */
typedef struct pk_target {
    int32_t scope;    /* never PAPIKIT_SCOPE_DEFAULT */
    pid_t pid;        /* 0 for the caller */
    bool descendants; /* with the scope `process`: also the child processes that exist */
    bool multiplex;
    bool trial; /* the counters are opened only to see whether they would, and never started */
} pk_target;

static inline bool pk_is_own_thread(const pk_target *target) {
    return target->scope == PAPIKIT_SCOPE_THREAD && !target->pid && !target->multiplex;
}

/* The processes that an inherited counter lacks: descendants that it could not be attached to,
 * those that gained privilege (see exec_watch.h), and those that the simulator lost. */
typedef struct pk_losses {
    uint32_t processes;
    int32_t source;        /* whose counts lack them */
    const char *reason;    /* why the first of them is missing */
    const char *unchecked; /* a note, if more may have been lost unnoticed; else NULL */
} pk_losses;

/* One event in one domain: a request, which a source answers by granting or refusing it. */
typedef struct pk_counter {
    const pk_event *event;
    int32_t asked;      /* the domain, or 0 for the default */
    int32_t preferred;  /* a source to begin the search at, or 0 */
    bool carries_on;    /* it replaces a running counter, whose descriptors will then be closed */
    bool offered;       /* the source that is being opened is to grant or refuse it */
    bool level;         /* a level, whose readings are not to be subtracted */
    bool has_fractions; /* see pk_nature */
    bool by_kind;       /* a sum over the kinds of core of a hybrid processor */
    bool hardware;      /* takes up a hardware counter */
    bool is_shut_out;   /* refused, since others hold the counters that it would fit on */
    int32_t source;     /* 0 until granted */
    int32_t domain, quality;
    int32_t status; /* of the latest refusal */
    /* For a refusal or an inexact count, where the source knows it. For an exact counter, why it
     * may be off its counter at times, if that is not multiplexing. */
    const char *reason;
} pk_counter;

/* A running total. Sources whose events can be multiplexed fill in the times too. */
typedef struct pk_reading {
    int64_t count, enabled, running;
} pk_reading;

/* A source's open counters. It fills `readings[i]` for each `counters[i]` that it granted. */
typedef struct pk_group {
    const struct pk_source *source;
    size_t descriptors;
} pk_group;

typedef struct pk_source {
    int32_t id;
    /* Grants or refuses each offered counter. `counters` outlives the group. NULL if none. */
    pk_group *(*open)(const pk_target *target, pk_counter *counters, size_t count);
    /* These return a status and set no message. `start` gives the readings to count from. */
    int32_t (*start)(pk_group *group, pk_reading *readings);
    int32_t (*read)(pk_group *group, pk_reading *readings);
    int32_t (*stop)(pk_group *group, pk_reading *readings);
    /* `inherited`: this is a forked child, which must leave the parent's counters alone. */
    void (*close)(pk_group *group, bool inherited);
} pk_source;

PK_INTERNAL const pk_source *pk_papi_source(void);
PK_INTERNAL const pk_source *pk_perf_source(void);
PK_INTERNAL const pk_source *pk_rusage_source(void);
PK_INTERNAL const pk_source *pk_valgrind_source(void);

/* The part of `perf` that counts a whole machine. It is offered only the events that are its. */
enum { PK_SOURCE_MACHINE = -1 };
PK_INTERNAL const pk_source *pk_machine_source(void);

static inline bool pk_is_machine_event(const pk_event *event) {
    return event->of_pmu && event->nature.whole_machine;
}

PK_INTERNAL pk_losses pk_valgrind_losses(const pk_group *group); /* as of its latest reading */

/* The default source is called by name, so that it can be inlined: after a system call, every
 * return and indirect call is mispredicted, and these were most of what a read added. */
PK_INTERNAL int32_t pk_papi_start(pk_group *group, pk_reading *readings);
PK_INTERNAL int32_t pk_papi_read(pk_group *group, pk_reading *readings);
PK_INTERNAL int32_t pk_papi_stop(pk_group *group, pk_reading *readings);
#define PK_CALL(action, group, readings)                                                           \
    (PK_UNLIKELY((group)->source->id != PAPIKIT_SOURCE_PAPI)                                       \
         ? (group)->source->action(group, readings)                                                \
         : pk_papi_##action(group, readings))

static inline void pk_grant(pk_counter *counter, int32_t source, int32_t domain) {
    counter->source = source;
    counter->domain = domain;
    counter->quality = PAPIKIT_QUALITY_EXACT;
    counter->status = PAPIKIT_OK;
    counter->reason = NULL;
    counter->level = counter->event->nature.is_level;
    counter->has_fractions = pk_has_fractions(&counter->event->nature);
}

/* Marks a granted counter whose definition is known to be off. Takes NULL too. */
static inline void pk_admit_flaw(pk_counter *counter, const char *flaw) {
    if (!flaw)
        return;
    counter->quality = PAPIKIT_QUALITY_ESTIMATED;
    counter->reason = flaw;
}

static inline void pk_refuse(pk_counter *counter, int32_t status, const char *reason) {
    counter->status = status;
    if (reason)
        counter->reason = reason;
}

static inline void pk_refuse_all(pk_counter *counters, size_t count, int32_t status) {
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered)
            pk_refuse(&counters[i], status, NULL);
}

/* ---- Descriptors ---- */

/* Whether counters may take this many more, and still leave the program its reserve. */
PK_INTERNAL bool pk_can_spare_descriptors(size_t count);

/* The commands have no program in their process. They use every descriptor, and then fail. */
PK_INTERNAL __attribute__((unused)) void pk_waive_descriptor_reserve(void);
PK_INTERNAL bool pk_keeps_descriptor_reserve(void);

PK_INTERNAL void pk_hold_descriptors(size_t count);
PK_INTERNAL void pk_return_descriptors(size_t count);
PK_INTERNAL void pk_descriptors_forked(void);

/* Whether open counters take so many descriptors that idle ones should be closed. */
PK_INTERNAL bool pk_descriptors_are_scarce(void);

/* ---- The kernel's perf_event ---- */

/* The domain that the kernel would count, or 0 if it cannot honour the request; and the modes to
 * enable for that, which differ for the clocks. */
PK_INTERNAL int32_t pk_kernel_domain(const pk_counter *counter, int32_t *modes);

PK_INTERNAL struct perf_event_attr pk_perf_attributes(uint32_t type, uint64_t config,
                                                      int32_t modes);
PK_INTERNAL int pk_perf_open(const struct perf_event_attr *attributes, pid_t task, int leader);

/* Opens the event on the calling thread, and closes it. Returns 0 or an errno. */
PK_INTERNAL int pk_trial_error(const struct perf_event_attr *attributes);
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

/* An event as a weighted sum of the kernel's. */
enum { PK_MAX_TERMS = 12 };
typedef struct pk_formula {
    size_t count;
    struct pk_term {
        uint32_t type;
        uint64_t config, config1, config2;
        int64_t weight;
    } terms[PK_MAX_TERMS];
    bool is_libpapis;
    const char *pmu;  /* the one that the event's name asks for, or NULL */
    const char *text; /* libpapi's definition, in words */
    const char *flaw; /* a reason, if it is known to count something other than its preset */
} pk_formula;

/* The ways to ask the kernel for an event, best first: `attempt` counts up from 0. */
enum { PK_FORMULA_ATTEMPTS = 2 };
PK_INTERNAL bool pk_event_formula(const pk_event *event, int attempt, pk_formula *formula);
PK_INTERNAL struct perf_event_attr pk_term_attributes(const struct pk_term *term, int32_t modes);

/* The formula as one kind of core takes it, for `kind` from 0 to below pk_core_pmus(). False if
 * that kind cannot count it. On a hybrid processor an event of the cores must be opened on every
 * kind. Any other event, and any on another processor, is left as it is and has only kind 0. */
PK_INTERNAL bool pk_formula_on_kind(const pk_formula *formula, size_t kind, pk_formula *placed);

/* The first of the ways that the kernel has. Every source counts that one. */
PK_INTERNAL bool pk_chosen_formula(const pk_event *event, pk_formula *formula);
PK_INTERNAL const char *pk_definition_of(const pk_event *event); /* of a preset; else "" */

/* Whether it is defined by an event that this CPU's PMU lacks. */
PK_INTERNAL bool pk_is_unimplemented(const pk_event *event);

/* audit.c: the `flaw` of the kernel's definition of a preset here, and of one of libpapi's. */
PK_INTERNAL const char *pk_generic_flaw(const pk_event *event);
PK_INTERNAL const char *pk_libpapi_flaw(const pk_event *event, const char *definition);

/* The kernel accepts groups that it then never runs, when its watchdog or libpapi holds some of
 * the counters. Returns the counter to give up, if the perf group has such a one. */
PK_INTERNAL pk_counter *pk_perf_excess(pk_group *group);

/* A `by_kind` counter's running totals, as of the latest reading. */
PK_INTERNAL pk_parts pk_perf_parts(const pk_group *group, size_t counter);

/* A perf group that inherits checks a bounded log of execs at each read. Whoever only waits can
 * drain it when this descriptor, which the group owns, is readable. It is -1 if there is no log. */
PK_INTERNAL int pk_perf_drain_descriptor(pk_group *group);
PK_INTERNAL void pk_perf_drain(pk_group *group);

/* What all of the group's counters have lost so far. A loss makes them `estimated`. */
PK_INTERNAL pk_losses pk_perf_losses(pk_group *group);

/* ---- A target's threads ---- */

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

/* ---- libpapi, beyond counting ---- */

/* Describes the event that `native` names, which may be one of a disabled component. */
PK_INTERNAL int32_t pk_papi_find_native(pk_event *event);
PK_INTERNAL bool pk_papi_formula(const pk_event *event, pk_formula *formula);
PK_INTERNAL bool pk_papi_defines_preset(const pk_event *event);

/* Why libpapi's CPU component is unusable; NULL if it works. */
PK_INTERNAL const char *pk_papi_cpu_trouble(void);

PK_INTERNAL int32_t pk_papi_component(size_t index, papikit_component_info *info);
PK_INTERNAL int32_t pk_papi_component_events(size_t index, pk_text *names);
PK_INTERNAL int32_t pk_papi_machine(papikit_machine_info *info);

PK_INTERNAL void pk_papi_thread_exits(void);
PK_INTERNAL void pk_papi_forked(void);

/* ---- Simulation ---- */

/* Whether this target's counts come from the simulator. */
PK_INTERNAL bool pk_is_simulated(const pk_target *target);

#endif
