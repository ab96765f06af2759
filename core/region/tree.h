/* A tree of regions: their sums, and the calls that those lack. Nothing here takes a lock. */
#ifndef PK_REGION_TREE_H
#define PK_REGION_TREE_H

#include "../count/count.h"

enum { PK_MAX_REGIONS = 4096, PK_MAX_REGION_NAME = 1024, PK_MAX_REGION_NOTES = 16 };
enum { PK_MAX_SHARED_REGIONS = 4 * PK_MAX_REGIONS, PK_CALIPER_POINTS = 256 };

/* ---- Accumulators ---- */

/* How an event was counted: the part of a pk_counter that a sum needs. */
typedef struct pk_origin {
    const char *reason;
    uint8_t source, domain, quality;
    bool level, misdefined;
    bool known; /* false until a call is added */
} pk_origin;

/* One event's sum over some calls: in all, and without the regions inside them. */
typedef struct pk_accumulator {
    pk_origin origin;
    pk_reading total, self;
} pk_accumulator;

PK_INLINE pk_origin pk_origin_of(const pk_counter *counter) {
    return (pk_origin){counter->reason,
                       (uint8_t)counter->source,
                       (uint8_t)counter->domain,
                       (uint8_t)counter->quality,
                       counter->level,
                       counter->misdefined,
                       true};
}

PK_INLINE bool pk_same_origin(const pk_origin *a, const pk_origin *b) {
    return a->source == b->source && a->domain == b->domain && a->quality == b->quality;
}

PK_INTERNAL void pk_accumulator_add(pk_accumulator *sum, const pk_accumulator *part);
PK_INTERNAL papikit_value pk_accumulator_value(const pk_accumulator *accumulator,
                                               const char *event);

/* ---- Losses ---- */

/* Why a call was not counted. These are bits. */
typedef enum pk_cause {
    PK_NOT_LOST = 0,
    PK_LOST_DISCARDED = 1 << 0,
    PK_LOST_OUT_OF_ORDER = 1 << 1,
    PK_LOST_COUNTERS = 1 << 2,
    PK_LOST_THREAD_EXITED = 1 << 3,
    PK_LOST_TOO_DEEP = 1 << 4,
    PK_LOST_TOO_MANY = 1 << 5,
    PK_LOST_BAD_NAME = 1 << 6,
    PK_LOST_TOO_MANY_EXITED = 1 << 7,
    PK_LOST_NO_MEMORY = 1 << 8,
    PK_LOST_CALIPER_MISUSED = 1 << 9,
    PK_LOST_STILL_OPEN = 1 << 10
} pk_cause;

/* The cause of a failure to set up for counting. */
static inline pk_cause pk_cause_of(int32_t status) {
    return status == PAPIKIT_ENOMEM ? PK_LOST_NO_MEMORY : PK_LOST_COUNTERS;
}

/* A part of an unfinished call adds its cause, and no call. Recording a loss never allocates. */
typedef struct pk_loss {
    int64_t calls;
    unsigned causes;
} pk_loss;

static inline void pk_loss_add(pk_loss *sum, pk_loss part) {
    sum->calls += part.calls;
    sum->causes |= part.causes;
}

/* A region that one thread had no room for may exist on another, and their sum then lacks calls.
 * The names of refused regions cannot be kept in bounded memory, so this is a Bloom filter of their
 * hashes: it may doubt a sum that is right, but never clears one that is wrong. */
typedef struct pk_refusals {
    unsigned causes;
    uint32_t trees; /* how many trees have refused a region, of this one and those added to it */
    bool own;       /* whether this one has */
    uint64_t filter[256];
} pk_refusals;

/* ---- Trees ---- */

enum { PK_END_SHIFT = 28 }; /* steps of 0.27 s, of which 32 bits hold 36 years of uptime */

typedef struct pk_counts {
    int64_t total, self;
} pk_counts;

/* A call is compact if every event had the tree's usual origin, and was on a counter throughout.
 * Nearly all are, so their sums take two numbers an event in place of a pk_accumulator. */
typedef struct pk_region {
    struct pk_region *parent, *same_bucket;
    const char *name;
    uint64_t hash; /* of its path */
    uint32_t index;
    uint16_t open; /* calls in progress: one on the stack, and any calipers */
    bool has_compact_calls;
    int64_t calls, elapsed_ns;
    pk_loss discarded; /* its own calls */
    pk_loss refused;   /* calls inside it that got no region */
    uint32_t last_end; /* when its latest call ended: papikit_real_ns() >> PK_END_SHIFT */
    uint32_t kept_by;  /* how many of the trees that refused regions have all of this one's calls */
    pk_accumulator
        *other_calls; /* an accumulator for each event; NULL until a call is not compact */
    pk_counts
        compact_enabled; /* the compact calls' time on the counters, for scaling up the others */
    pk_counts compact[];
} pk_region;

/* Zero, with `width` set, is an empty tree. Parents come before their children. */
typedef struct pk_tree {
    size_t width; /* the number of events */
    size_t count, capacity;
    pk_region **regions, **buckets;
    pk_origin *usual; /* for each event, from the first call that was added */
    pid_t thread;
    char thread_name[16];
    uint32_t thread_count; /* of the tree that exited threads share; else 0 */
    pk_loss refused;       /* outermost calls that got no region, and the calls inside them */
    bool open_refused;     /* such a call is in progress */
    pk_refusals refusals;
    struct pk_snapshot *snapshot; /* in the journal, or NULL */
} pk_tree;

static inline bool pk_tree_is_empty(const pk_tree *tree) {
    return !tree->count && !tree->refused.causes && !tree->open_refused;
}

/* The first of the regions, linked by `same_bucket`, that may have this hash. */
static inline pk_region *pk_tree_bucket(const pk_tree *tree, uint64_t hash) {
    return tree->capacity ? tree->buckets[hash & (tree->capacity - 1)] : NULL;
}

/* tree.c. A NULL parent means the outermost level. */
PK_INTERNAL uint64_t pk_region_hash(const pk_region *parent, const char *name);

/* Finds or adds a region. NULL if the tree has `limit` already, or memory has run out. */
PK_INTERNAL pk_region *pk_tree_region(pk_tree *tree, pk_region *parent, const char *name,
                                      size_t limit);

/* Adds an accumulator for each event. False, with nothing added, if memory has run out. */
PK_INTERNAL bool pk_region_add(pk_tree *tree, pk_region *region, const pk_accumulator *call);
PK_INTERNAL bool pk_region_allow_other_calls(const pk_tree *tree, pk_region *region);

/* An event's sum over the region's compact calls, and over all of them. */
PK_INTERNAL pk_accumulator pk_compact_accumulator(const pk_tree *tree, const pk_region *region,
                                                  size_t event);
PK_INTERNAL pk_accumulator pk_region_accumulator(const pk_tree *tree, const pk_region *region,
                                                 size_t event);

/* Moves all counts and losses to `taken`, which is empty. `tree` keeps its open regions, at their
 * addresses. False, with nothing moved, if memory has run out. */
PK_INTERNAL bool pk_tree_take(pk_tree *tree, pk_tree *taken);

/* Empties the tree, which keeps its width and its thread. */
PK_INTERNAL void pk_tree_free(pk_tree *tree);

/* losses.c. Records calls under `parent` that were refused the region with this hash. */
PK_INTERNAL void pk_tree_refuse(pk_tree *tree, pk_region *parent, uint64_t hash, pk_loss loss);
PK_INTERNAL void pk_refusals_add(pk_refusals *sum, const pk_refusals *part);

/* Whether the region may lack calls that were refused, by this tree or one that was added to it. */
PK_INTERNAL bool pk_may_lack_refused_calls(const pk_tree *tree, const pk_region *region);

/* sum.c. Adds one tree to another. Regions past `limit` become losses of exited threads.
 * False, with no count changed, if memory has run out. */
PK_INTERNAL bool pk_tree_add(pk_tree *sum, const pk_tree *part, size_t limit);

/* Records all of `part` as lost from `sum`, for want of memory. */
PK_INTERNAL void pk_tree_add_as_lost(pk_tree *sum, const pk_tree *part);

#endif
