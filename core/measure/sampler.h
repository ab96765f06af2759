/* The sampler's insides. Each file calls only those above it. */
#ifndef PK_SAMPLER_H
#define PK_SAMPLER_H

#include "../count/out_of_scope.h"
#include "../count/simulator_troubles.h"
#include "measure.h"

/* ---- allocators.c ---- */

/* Declares malloc and its kin to the simulator. */
PK_INTERNAL void pk_declare_c_allocators(void);

/* ---- waiting.c: the time for which the calling thread is blocked ---- */

typedef struct pk_thread_times {
    int64_t real_ns, cpu_ns, runnable_ns;
    int64_t others_cpu_ns; /* of the other threads, and of children that were waited for */
    int64_t sleeps;
} pk_thread_times;

PK_INTERNAL int64_t pk_sleeps_so_far(void); /* much quicker than the next */
PK_INTERNAL pk_thread_times pk_thread_times_now(void);

/* While other threads work, waiting for them cannot be told from waiting for anything else. */
typedef struct pk_waiting {
    int64_t least_ns, most_ns;
} pk_waiting;

/* The machine's load is judged from `origin` on. */
PK_INTERNAL pk_waiting pk_waiting_between(const pk_thread_times *origin,
                                          const pk_thread_times *began,
                                          const pk_thread_times *ended);

/* ---- pace.c: how many calls warm up, and how many make a run ---- */

typedef struct pk_pace {
    bool is_simulated;
    pk_thread_times origin; /* as is the next: after the first call, which may load and compile */
    int64_t origin_instructions;
    size_t calls, steady_calls;
} pk_pace;

/* `was_cheaper` says that a count fell below all its earlier ones. */
PK_INTERNAL void pk_pace_call(pk_pace *self, bool was_cheaper);
PK_INTERNAL bool pk_is_warm(const pk_pace *self, const papikit_sampling *limits);
PK_INTERNAL size_t pk_calls_for_a_run(const pk_pace *self);

/* ---- The sampler's state ---- */

/* One event's runs, or with no event the elapsed times. A run is the sum of its calls. */
typedef struct pk_track {
    const pk_event *event;
    size_t pass, index;
    papikit_value origin;      /* of its least exact call */
    int64_t overhead;          /* of one call */
    int64_t lowest;            /* while settling */
    int64_t cheapest, dearest; /* of the recorded calls, without the collector */
    bool is_noisy;             /* the empty calls differed */
    pk_list counts, gc;        /* of int64_t */
    pk_parts parts;            /* summed over the runs */
} pk_track;

typedef enum pk_phase {
    PK_BEFORE,
    PK_PRIMING,
    PK_WARMING,
    PK_CALIBRATING, /* after the warm-up, which also warms whatever wraps the calls */
    PK_RECORDING,
    PK_PROFILING,
    PK_SECONDARY, /* the steps are another sampler's */
    PK_DONE
} pk_phase;

enum { PK_SECONDARIES = 2 };

struct papikit_sampler {
    pk_arena arena; /* for the lists of runs */
    papikit_options options;
    papikit_sampling limits;
    /* It looks at no real time and no file of /proc, which would train the simulated predictor
     * differently in each run. */
    bool is_secondary;
    bool is_for_baseline, chose_runs;
    papikit_set current;
    int32_t status; /* of the first failure */
    char *failure;
    enum { PK_NOT_BEGUN, PK_BEGUN, PK_ENDED } progress;
    pk_phase phase;
    int64_t phase_began_ns, call_ns;
    size_t steps; /* of this phase */
    size_t runs, planned_runs, empty_runs, calls_a_run;
    bool stays_running, is_running; /* of the set, between calls */
    bool splits_other_threads;      /* TOT_INS has their collections in the collector's share too */
    int64_t collected_elsewhere;    /* instructions, in the latest call */
    pk_pace pace;
    struct {
        bool is_wanted, is_timed; /* timing each call begins once the thread has slept */
        pk_thread_times began;
        pk_waiting this_run;
        pk_list least, most; /* of int64_t, for each run */
        int64_t luckiest_ns; /* of the calls in which others worked */
    } waiting;
    /* Of the events that a baseline has unasked. Any may be NULL. */
    papikit_sampler *secondaries[PK_SECONDARIES], *secondary; /* the one that is running */
    size_t secondaries_tried;
    const char *secondary_reason; /* in a secondary: how it differs from its baseline, or NULL */
    bool has_borrowed_models;
    bool has_bypass; /* allocators bypass the timing model until its runs are recorded */
    /* In the secondary for cycles: only the start of a long call warms the models, and `is_cold`
     * says that the first run follows such a warm-up. */
    bool warms_briefly, is_cold;
    pk_referee *referee;        /* or NULL */
    pk_profiled_call *profiled; /* or NULL */
    const char *note;
    pk_losses losses;      /* over the recorded runs */
    sim_troubles troubles; /* likewise */
    uint64_t unsplit_collections;
    pk_out_of_scope *out_of_scope; /* during the first pass's recorded runs */
    size_t pass, pass_count, track_count;
    papikit_set passes[PK_MAX_EVENTS];
    pk_track elapsed, tracks[];
};

/* ---- passes.c: events that do not fit on the counters together are counted in passes ---- */

PK_INTERNAL int32_t pk_plan_passes(papikit_sampler *self, const char *events);
PK_INTERNAL const pk_track *pk_track_of_event(const papikit_sampler *self, int32_t code);

/* ---- opening.c ---- */

/* Sets `secondary` to the next one that the baseline can have, or NULL. The second call ends its
 * cost. */
PK_INTERNAL void pk_open_secondary_sampler(papikit_sampler *self);
PK_INTERNAL void pk_end_secondary_sampler(papikit_sampler *self);

PK_INTERNAL void pk_end_bypass(papikit_sampler *self);

/* ---- tracks.c ---- */

/* These take the step that has just ended from the set. */
PK_INTERNAL void pk_record_empty_call(papikit_sampler *self, const pk_set *set);
PK_INTERNAL void pk_record_call(papikit_sampler *self, const pk_set *set);
PK_INTERNAL void pk_record_waiting(papikit_sampler *self); /* at the end of a run */
PK_INTERNAL bool pk_call_was_cheaper(papikit_sampler *self, const pk_set *set);

/* Forgets the only run if a cold start may have added to its cycles, and says whether it did. */
PK_INTERNAL bool pk_drop_cold_run(papikit_sampler *self);
PK_INTERNAL void pk_settle_overheads(papikit_sampler *self);
PK_INTERNAL bool pk_waiting_is_rare(const papikit_sampler *self);
PK_INTERNAL bool pk_instructions_vary(const papikit_sampler *self);

/* ---- sampled_result.c ---- */

PK_INTERNAL int32_t pk_result_of_runs(const papikit_sampler *self, papikit_result **result);

#endif
