/* Where counts come from: the one interface that every source implements. */
#ifndef PK_SOURCE_H
#define PK_SOURCE_H

#include "../base/events.h"

#include <sys/types.h>

/* Which threads to count, and how. */
typedef struct pk_target {
    int32_t scope;    /* never PAPIKIT_SCOPE_DEFAULT */
    pid_t pid;        /* 0 for the caller */
    bool descendants; /* with the scope `process`: also the child processes that exist */
    bool multiplex;
    bool prices_allocations; /* under the simulator: see core/simulator/excess.c */
    bool trial; /* the counters are opened only to see whether they would, and never started */
} pk_target;

static inline bool pk_is_own_thread(const pk_target *target) {
    return target->scope == PAPIKIT_SCOPE_THREAD && !target->pid && !target->multiplex &&
           !target->prices_allocations;
}

/* The processes that an inherited counter lacks: descendants that it could not be attached to,
 * those that gained privilege (see exec_watch.c), and those that the simulator lost. */
typedef struct pk_losses {
    uint32_t processes;
    int32_t source;        /* whose counts lack them */
    const char *reason;    /* why the first of them is missing */
    const char *unchecked; /* a note, if more may have been lost unnoticed; else NULL */
    uint32_t forks;        /* threads and processes that launched programs were seen to start */
} pk_losses;

/* One event in one domain: a request, which a source answers by granting or refusing it. */
typedef struct pk_counter {
    const pk_event *event;
    int32_t asked;      /* the domain, or 0 for the default */
    int32_t preferred;  /* a source to begin the search at, or 0 */
    bool carries_on;    /* it replaces a running counter, so it needs no more descriptors */
    bool offered;       /* the source that is being opened is to grant or refuse it */
    bool level;         /* a level, whose readings are not to be subtracted */
    bool has_fractions; /* see pk_nature */
    bool by_kind;       /* a sum over the kinds of core of a hybrid processor */
    bool hardware;      /* takes up a hardware counter */
    bool is_shut_out;   /* refused, since the NMI watchdog or another user holds a counter */
    bool misdefined;    /* it is known to count something else, which `reason` says */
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
PK_INTERNAL const pk_source *pk_runtime_source(void);

/* While this holds, the calling thread's readings of allocations stand still. Julia's reader is
 * Julia code, which cannot run during a collection. */
PK_INTERNAL void pk_hold_allocation_readings(bool holds);

/* Beside papikit_allocations_flag: the reader is a command's. It takes the scope `command`, or in
 * place of a scope the negated id of one of the program's threads. */
enum { PK_ALLOCATIONS_OF_COMMAND = 1 << 16 };

#define PK_SIGCHLD_IGNORED                                                                         \
    "a process ignores SIGCHLD, so rusage lacks the work of any of its children that ended"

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
    counter->misdefined = false;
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

/* ---- Simulation ---- */

/* Whether this target's counts come from the simulator. */
PK_INTERNAL bool pk_is_simulated(const pk_target *target);

#endif
