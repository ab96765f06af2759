/* Sampling stacks on the real processor: a whole process through the kernel's ring buffers, or one
 * thread through a signal. The files are in order: each calls only those above it. */
#ifndef PK_SAMPLED_H
#define PK_SAMPLED_H

#include "../../count/count.h"
#include "../../os/ring.h"
#include "../native/native.h"

/* ---- rings.c: the kernel's sampling events, and the ring buffers that they write to ---- */

/* What to sample. */
typedef struct pk_sampling_plan {
    pk_counter counter;
    pk_target target;
    int64_t period; /* 0: the kernel adjusts it to give 1,000 samples a second */
    bool varies;    /* `period` is only the mean */
    size_t sharers; /* the samplers on this host, such as ranks, that share its locked memory */
} pk_sampling_plan;

typedef struct pk_ring {
    pk_perf_ring buffer;
    int descriptor, cpu;   /* PK_ANY_CPU: it is one thread's, whose new threads are not sampled */
    uint64_t due, head;    /* to be read in this pass; known to be written */
    uint64_t throttled_ns; /* when its event was last throttled */
    bool was_full;         /* it may have dropped records, and has not said so yet */
} pk_ring;

typedef struct pk_rings {
    pk_sampling_plan plan;
    struct perf_event_attr attributes;       /* but for what names the event */
    struct pk_term kinds[PK_MAX_CORE_KINDS]; /* what names it, for each kind of core */
    size_t kind_count;
    int64_t periods[2]; /* of each thread's two events; the second is 0 if it has one */
    pid_t reader;       /* the thread that reads the rings, which is not sampled */
    int poller;
    size_t ring_bytes, ring_count, event_count;
    pk_ring *rings;
    struct pk_ring_event *events;
    bool is_settled;    /* see pk_attach_to_tasks() */
    uint32_t forbidden; /* see pk_tasks */
} pk_rings;

/* Set `plan`, `reader` and `poller`, an epoll descriptor that hears when a ring is filling.
 * Sampling begins at once, or for the scope `command` at the next child's exec. */
PK_INTERNAL int32_t pk_rings_open(pk_rings *self);

/* Whether the program has closed their descriptors, as closefrom() does. */
PK_INTERNAL bool pk_rings_were_closed(const pk_rings *self);

/* Stops sampling, and gives the event's total. `lost` is the records that the kernel dropped, or -1
 * if it is too old to say. False if the program has closed the descriptors. */
PK_INTERNAL bool pk_rings_stop(pk_rings *self, pk_reading *total, int64_t *lost);

/* The second event copies a word less of the stack, by which its samples are told from the first's.
 */
static inline uint32_t pk_second_window(const pk_rings *self) {
    return self->attributes.sample_stack_user - sizeof(uint64_t);
}

/* `inherited`: this is a forked child, which has the descriptors but not the mappings. */
PK_INTERNAL void pk_rings_close(pk_rings *self, bool inherited);

/* ---- process_table.c: the live processes that are being sampled, and their code ---- */

typedef struct pk_followed_process {
    pk_sampled_process process;
    int64_t threads; /* it is forgotten when the last exits */
    int64_t losses;  /* the table's, when its mappings were last known to be whole */
    struct pk_followed_process *next;
} pk_followed_process;

enum { PK_PROCESS_BUCKETS = 1024 };

/* Zero is empty, once `symbols` is set. */
typedef struct pk_process_table {
    pk_symbols *symbols;
    int64_t losses; /* how often records have been dropped, which may have been of mappings */
    pk_followed_process *buckets[PK_PROCESS_BUCKETS];
} pk_process_table;

/* Finds a process, or adds it with the mappings that /proc has. NULL if out of memory. */
PK_INTERNAL pk_followed_process *pk_follow_process(pk_process_table *self, pid_t process);

/* After an unknown address: reads the mappings again, if their records may have been dropped. */
PK_INTERNAL void pk_refresh_process(pk_process_table *self, pk_followed_process *followed,
                                    pid_t thread);

/* A new thread, if the two are the same. */
PK_INTERNAL void pk_process_forked(pk_process_table *self, pid_t parent, pid_t child);
PK_INTERNAL void pk_process_execed(pk_process_table *self, pid_t process);
PK_INTERNAL void pk_process_lost_thread(pk_process_table *self, pid_t process);

PK_INTERNAL void pk_forget_processes(pk_process_table *self);

/* ---- ring_records.c ---- */

#if defined(__x86_64__)
#define PK_SAMPLED_REGISTERS 0xff01ffULL /* all but the flags and segments */
#else
#define PK_SAMPLED_REGISTERS 0x1ffffffffULL
#endif

/* What the records have told so far. Its first three members are the caller's to set. */
typedef struct pk_ring_reader {
    pk_rings *rings;
    pk_native_profile *tree;
    pk_process_table *processes;
    int64_t lost, throttled, unsampled_threads;
    double unassigned;      /* the fraction of an event that samples so far have left over */
    uint64_t copy[1 << 13]; /* a record that wraps round its ring; none is larger */
} pk_ring_reader;

/* Consumes the records so far, in order of time. */
PK_INTERNAL void pk_read_rings(pk_ring_reader *self);

/* ---- stack_sampler.c: the thread that reads the rings, and its profile ---- */

/* In nanoseconds, near a millisecond but far enough off to drift through work that a timer paces.
 */
enum { PK_USUAL_PERIOD = 1030307 };

typedef struct pk_stack_sampler pk_stack_sampler;

/* Fills in the plan's counter for its target, or fails with why the event cannot be sampled. NULL
 * is TASK_CLOCK. PAPIKIT_EPERM means that sampling is denied. */
PK_INTERNAL int32_t pk_choose_sampled_event(pk_sampling_plan *plan, const char *event,
                                            int32_t domain);

/* The period that keeps the cost low, for a plan that has its counter. */
PK_INTERNAL int64_t pk_usual_period(const pk_sampling_plan *plan);

/* What a sampling event's total and its profile are worth. `total` is NULL if the program has
 * closed the descriptors. */
PK_INTERNAL papikit_value pk_sampled_total(pk_counter counter, const pk_reading *total,
                                           int64_t throttled);
PK_INTERNAL pk_profile pk_sampled_profile(const char *event, int64_t period, int64_t lost,
                                          int64_t throttled);

/* Starts a thread that reads the samples as they come. `symbols` is that thread's until the stop,
 * and may then serve another sampler. `symbolizer` may be NULL. */
PK_INTERNAL int32_t pk_stack_sampler_start(const pk_sampling_plan *plan, pk_symbols *symbols,
                                           papikit_symbolizer symbolizer, void *context,
                                           pk_stack_sampler **started);

/* Gives the event's total, as the sampling events counted it. */
PK_INTERNAL papikit_value pk_stack_sampler_stop(pk_stack_sampler *self);

/* Gives `whole` the profile of a sampler that has stopped. */
PK_INTERNAL void pk_stack_sampler_report(pk_stack_sampler *self, pk_node *whole);

/* After the report: pk_remove_python_map() for each of a command's processes. The library itself
 * has no use for it. */
PK_INTERNAL __attribute__((unused)) void
pk_stack_sampler_remove_python_maps(const pk_stack_sampler *self);

/* Stops it if need be. Takes NULL too. */
PK_INTERNAL void pk_stack_sampler_free(pk_stack_sampler *self);

/* In a forked child, closes the descriptors. The memory stays, as the reader may have been in the
 * middle of changing it. */
PK_INTERNAL void pk_stack_sampler_forked(pk_stack_sampler *self);

/* ---- stack_copies.c: a signal handler's copies of its stack. Unwinding allocates and reads
 * files, so it waits until the recording ends. ---- */

/* When the room runs out, half of the copies are dropped, and from then on half as many are taken.
 * So they are always an even share of all the samples. */
typedef struct pk_stack_copies {
    uint64_t *words;
    size_t capacity, used; /* in words */
    unsigned halvings;
    uintptr_t stack_start, stack_end;
} pk_stack_copies;

/* For the calling thread, with room that suits this many samples. False if out of memory. */
PK_INTERNAL bool pk_stack_copies_open(pk_stack_copies *self, size_t samples);
PK_INTERNAL void pk_stack_copies_close(pk_stack_copies *self);

/* Async-signal-safe. `context` is the handler's, and `sample` counts up from 0. */
PK_INTERNAL void pk_copy_stack(pk_stack_copies *self, const void *context, uint64_t sample);

/* Adds their stacks to the tree, each with a count of 1. */
PK_INTERNAL void pk_unwind_stack_copies(const pk_stack_copies *self, pk_native_profile *tree,
                                        const pk_sampled_process *process);

/* ---- overflows.c: an event that signals its own thread ---- */

/* A fixed period could keep step with a loop, and changing an event's period makes the kernel
 * sample the next event at once. So two events with different periods count in turn, chosen at
 * random. */
typedef struct pk_overflows {
    size_t count, running; /* `count` is zero if none is open */
    int signal;
    volatile bool is_varying;
    int64_t mean_period;
    int64_t drift; /* how far the samples so far are from a fixed period's */
    uint64_t random;
    int64_t throttles;
    struct pk_overflow_event {
        pk_descriptor descriptor;
        int64_t period;
        pk_perf_ring ring; /* where the kernel says that it throttled the event */
    } events[2];
} pk_overflows;

/* Starts sending `signal` to the calling thread. False if the kernel refuses. */
PK_INTERNAL bool pk_start_overflows(pk_overflows *self, const pk_counter *counter,
                                    const struct pk_term *term, int64_t period, bool varies,
                                    int signal);

/* For the signal's handler. False if the descriptor is not one of these. */
PK_INTERNAL bool pk_take_overflow(pk_overflows *self, int descriptor);

/* `due` is the signals that should have come. False if the program has closed the descriptors. */
PK_INTERNAL bool pk_stop_overflows(pk_overflows *self, pk_reading *total, int64_t *due);

/* `inherited`: this is a forked child, which has the descriptors but not the mappings. */
PK_INTERNAL void pk_close_overflows(pk_overflows *self, bool inherited);

#endif
