/* The kernel's sampling events for a target, and the ring buffers that they write to. */
#ifndef PK_RINGS_H
#define PK_RINGS_H

#include "../../count/count.h"
#include "../../os/ring.h"
#include "../../symbols/unwind.h"

/* What to sample. */
typedef struct pk_sampling_plan {
    pk_counter counter;
    pk_target target;
    int64_t period; /* 0: the kernel adjusts it to give 1,000 samples a second */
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
    pid_t reader; /* the thread that reads the rings, which is not sampled */
    int poller;
    size_t ring_bytes, ring_count, event_count;
    pk_ring *rings;
    struct pk_ring_event *events;
    bool is_settled;    /* see pk_attach_to_tasks() */
    uint32_t forbidden; /* see pk_tasks */
} pk_rings;

/* ---- rings.c ---- */

/* Set `plan`, `reader` and `poller`, an epoll descriptor that hears when a ring is filling.
 * Sampling begins at once, or for the scope `command` at the next child's exec. */
PK_INTERNAL int32_t pk_rings_open(pk_rings *self);

/* Stops sampling, and gives the event's total. `lost` is the records that the kernel dropped, or -1
 * if it is too old to say. False if the program has closed the descriptors. */
PK_INTERNAL bool pk_rings_stop(pk_rings *self, pk_reading *total, int64_t *lost);

/* `inherited`: this is a forked child, which has the descriptors but not the mappings. */
PK_INTERNAL void pk_rings_close(pk_rings *self, bool inherited);

/* ---- ring_records.c ---- */

#if defined(__x86_64__)
#define PK_SAMPLED_REGISTERS 0xff01ffULL /* all but the flags and segments */
#else
#define PK_SAMPLED_REGISTERS 0x1ffffffffULL
#endif

/* What the records have told so far. Its first three members are the caller's to set. */
typedef struct pk_ring_reader {
    pk_rings *rings;
    struct pk_call_tree *tree;
    struct pk_process_table *processes;
    int64_t lost, throttled, unsampled_threads;
    uint64_t copy[1 << 13]; /* a record that wraps round its ring; none is larger */
} pk_ring_reader;

/* Consumes the records so far, in order of time. */
PK_INTERNAL void pk_read_rings(pk_ring_reader *self);

#endif
