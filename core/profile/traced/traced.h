/* Tracing: a runtime reports each call and return, and the counts between them go to its stacks.
 * The files are in order: each calls only those above it. */
#ifndef PK_TRACED_H
#define PK_TRACED_H

#include "../../count/count.h"
#include "../../result/functions.h"

/* A callee is a function's number, which is its position among the trace's names plus one, and the
 * kind of the call. */
static inline uint32_t pk_traced_callee(uint32_t function, uint32_t kind) {
    return function * PAPIKIT_TRACE_KINDS + kind % PAPIKIT_TRACE_KINDS;
}

static inline uint32_t pk_traced_function(uint32_t callee) {
    return callee / PAPIKIT_TRACE_KINDS;
}

static inline uint32_t pk_traced_kind(uint32_t callee) {
    return callee % PAPIKIT_TRACE_KINDS;
}

/* ---- tree.c: the stacks that a thread has had ---- */

/* Its frames are callees, and its counts still include the hook's work. It has no limit on depth,
 * so a position in it stands for a thread's whole stack. */
typedef struct pk_trace_tree {
    pk_arena arena;
    pk_stack_tree stacks;
} pk_trace_tree;

/* The parent of the outermost calls. Its count is in no function, and is left out. */
enum { PK_EMPTY_STACK = 0 };

PK_INLINE pk_stack *pk_traced_stack(const pk_trace_tree *self, size_t position) {
    return pk_stack_at(&self->stacks, position);
}

PK_INTERNAL bool pk_begin_trace_tree(pk_trace_tree *self);
PK_INTERNAL void pk_free_trace_tree(pk_trace_tree *self);

/* Finds or adds a stack. Out of memory, it gives `parent`. */
PK_INTERNAL uint32_t pk_add_traced_stack(pk_trace_tree *self, uint32_t parent, uint32_t callee);

/* Adds `other` to `self`, and frees it. */
PK_INTERNAL void pk_merge_trace_tree(pk_trace_tree *self, pk_trace_tree *other);

/* ---- counter.c: one thread's count, from one call or return to the next ---- */

typedef struct pk_delta_counter {
    papikit_set set;
    pk_member member;              /* a copy of the set's, which other threads may read */
    int64_t reading;               /* the set's latest */
    int64_t read_ns, delta_end_ns; /* for a clock, the wall times of that and of the latest delta */
    bool is_clock, is_lost;
    bool hook_varies; /* the hook does not count the same each time, so cannot be subtracted */
    pk_counter_list *remote; /* the same count, for another thread to read; or NULL */
    int64_t remote_lead;
} pk_delta_counter;

/* Starts counting on the calling thread. */
PK_INTERNAL int32_t pk_open_delta_counter(pk_delta_counter *self, const char *event,
                                          bool with_remote);

/* From any thread. `inherited`: this is a forked child. */
PK_INTERNAL void pk_close_delta_counter(pk_delta_counter *self, bool inherited);

/* The count since the previous call of this. */
PK_INTERNAL int64_t pk_read_delta(pk_delta_counter *self);

/* Its source and quality so far. From any thread. */
PK_INTERNAL papikit_value pk_delta_counter_value(const pk_delta_counter *self);

/* The last delta, from another thread. False if it cannot be known. */
PK_INTERNAL bool pk_read_remote_delta(pk_delta_counter *self, int64_t *count);

/* ---- overhead.c: what the hook adds to the counts ---- */

/* By kind: what the hook in a call adds to the callee's count and to its caller's. */
typedef struct pk_hook_costs {
    double inside[PAPIKIT_TRACE_KINDS], outside[PAPIKIT_TRACE_KINDS];
    double least[PAPIKIT_TRACE_KINDS];     /* what an empty function reads */
    int64_t unhooked[PAPIKIT_TRACE_KINDS]; /* the count of the kind's calibration */
} pk_hook_costs;

/* The thread must be outside any function. Its tree is left with no counts. */
typedef struct pk_calibration {
    uint32_t kind;
    bool hooked;
    papikit_work work;
    void *context;
    pk_trace_tree *tree;
    pk_delta_counter *counter;
} pk_calibration;

PK_INTERNAL void pk_calibrate_hook(pk_hook_costs *costs, pk_calibration calibration);

/* Takes the hook's work off every stack, and returns the sum taken. No count goes below that of
 * as many empty calls. */
PK_INTERNAL int64_t pk_subtract_hook(const pk_hook_costs *costs, pk_trace_tree *tree);

/* ---- result.c ---- */

typedef struct pk_trace {
    pk_profiler names;    /* only its functions. Its arena has the texts and gaps here too */
    const char *spelling; /* of the event */
    const pk_event *event;
    const char *bias;    /* or NULL */
    papikit_value value; /* with the worst quality of any thread */
    pk_trace_tree tree;  /* of the threads that have finished */
    pk_hook_costs costs;
    pk_list caveats; /* of pk_gap; one with no count is a note */
    int64_t began_ns;
    struct pk_out_of_scope *out_of_scope;
} pk_trace;

PK_INTERNAL void pk_add_trace_caveat(pk_trace *self, int64_t threads, const char *reason);
PK_INTERNAL int32_t pk_trace_result(pk_trace *self, papikit_result **result);

/* ---- threads.c: starting and stopping, and the threads that take part ---- */

enum pk_tracer_state { PK_TRACER_OUT, PK_TRACER_IDLE, PK_TRACER_BUSY };

/* A thread's part in the trace. Whoever moves `state` from idle may touch the rest. */
typedef struct pk_tracer {
    _Atomic int state;
    bool paused;
    uint32_t stack; /* in `tree`: the one that it is at */
    unsigned forks;
    pk_trace_tree tree;
    pk_delta_counter counter;
    uint64_t latest_trace; /* that it tried to join */
    struct pk_tracer *next, **link;
} pk_tracer;

/* The calling thread's, which is busy until it is released. NULL if the thread is not traced. */
PK_INTERNAL pk_tracer *pk_claim_tracer(void);

static inline void pk_release_tracer(pk_tracer *self) {
    atomic_store_explicit(&self->state, PK_TRACER_IDLE, memory_order_release);
}

#endif
