/* Profiles: functions, and a tree of stacks with a count at each. The kernel's samples, the
 * simulator and Python's call hook all fill one through this builder.
 *
 *     pk_profiler profiler = {0};
 *     uint32_t stack = PK_NO_STACK;
 *     for each frame, outermost first:
 *         function = pk_function_of(&profiler, name, module, file, line);
 *         stack = pk_stack_of(&profiler, stack, function);
 *     pk_add_count(&profiler, stack, count);
 *     pk_finish_profile(&profiler, whole, (pk_profile){.event = "TASK_CLOCK", ...});
 *
 * No call fails. A lack of memory is remembered, and fails the result that the profile goes into.
 * A profiler is for one thread at a time. Its memory grows with distinct functions and stacks. */
#ifndef PK_FUNCTIONS_H
#define PK_FUNCTIONS_H

#include "result.h"
#include "stack_tree.h"

/* Past a limit no count is dropped, and a note tells of it. Further functions share one row, a
 * further stack loses its callers, and a deeper frame takes the place of the deepest. */
enum { PK_MAX_FUNCTIONS = 1 << 18, PK_MAX_STACKS = 1 << 21, PK_MAX_STACK_DEPTH = 1024 };

/* How a profile was made. */
#define PK_SAMPLED "sampled"
#define PK_SIMULATED "simulated"
#define PK_TRACED "traced"

typedef struct pk_function_draft {
    pk_function function;
    int64_t samples;
    int64_t own;          /* exactly, or PK_ABSENT if its stacks say */
    int64_t callees;      /* what they counted, beyond what its stacks say */
    int64_t with_inlined; /* its count in `hotspots`, or PK_ABSENT if that is its own count */
    int64_t in_lines;     /* the sum of its lines */
    int64_t summed;       /* `own` before it became a mean over repeats; else 0 */
} pk_function_draft;

/* Zero is an empty one. */
typedef struct pk_profiler {
    pk_arena arena;
    pk_keyed_list functions; /* of pk_function_draft */
    pk_stack_tree stacks;    /* whose frames are positions in `functions` */
    pk_keyed_list lines;     /* see lines.h */
    pk_index sources;        /* the hash of each source file, by its path */
    /* For source that is yet to be hashed: by path, the struct timespec of its program's build. */
    const pk_index *built;
    bool too_many_functions, too_many_stacks, too_deep;
} pk_profiler;

/* Divides an amount in proportion to weights, which are all added before any share is taken. */
typedef struct pk_shares {
    int64_t whole, passed, given;
} pk_shares;

static inline void pk_add_weight(pk_shares *self, int64_t weight) {
    self->whole = pk_capped_sum(self->whole, weight);
}

/* Rounds the running sum, so that the shares add up to `amount`. */
static inline int64_t pk_next_share(pk_shares *self, int64_t amount, int64_t weight) {
    if (!weight)
        return 0;
    int64_t before = self->given;
    self->passed = pk_capped_sum(self->passed, weight);
    self->given = (int64_t)((__int128)self->passed * amount / self->whole);
    return self->given - before;
}

/* ---- Building ---- */

/* Finds or adds a function. It hashes the texts, so a caller in a hurry remembers the answer.
 *
 * `module` is the path of the program or library, or in Python the module's dotted name, which is
 * the same in every checkout. Comparisons match functions by `name` and the last part of `module`,
 * so a name should hold no address, line or compiler's stamp. `file` and `line` are where the
 * function is defined, not where a sample fell. What is unknown is NULL, or 0. */
PK_INTERNAL uint32_t pk_function_of(pk_profiler *self, const char *name, const char *module,
                                    const char *file, int64_t line);

/* Finds or adds the stack in which `function` is called from `parent`. Because of the limits, a
 * caller that returns to `parent` must remember it. */
PK_INTERNAL uint32_t pk_stack_of(pk_profiler *self, uint32_t parent, uint32_t function);

/* Adds events that the stack's innermost function counted itself. `count` may be negative, as when
 * an overhead is taken off; a sum that ends below zero reads zero. */
PK_INTERNAL void pk_add_count(pk_profiler *self, uint32_t stack, int64_t count);

/* A function that never gets any, not even 0, has an unknown number of calls. */
PK_INTERNAL void pk_add_calls(pk_profiler *self, uint32_t function, int64_t calls);

/* Adds to a function's exact own count. Once any function has one, the stacks' counts are only
 * weights, in any unit: each function's own count is shared among its stacks in proportion, so the
 * stacks add up to the exact total. A function that no stack has becomes an outermost frame. */
PK_INTERNAL void pk_add_own_count(pk_profiler *self, uint32_t function, int64_t count);

/* Gives `node` the profile, its `functions` and `stacks`, and `hotspots` with their `period` and
 * `lost_samples`. Frees the profiler, and leaves it empty.
 *
 * Set `event`, `method` and `quality`, which is that of the functions' own counts, and for less
 * than exact a `reason`. Texts are copied. `period` is the events between two stacks, or 0 if there
 * is none or it varied. `samples` and `runs` are filled in here. */
PK_INTERNAL __attribute__((unused)) void pk_finish_profile(pk_profiler *self, pk_node *node,
                                                           pk_profile profile);

/* For a profiler that will not be finished. */
static inline void pk_discard_profile(pk_profiler *self) {
    pk_arena_free(&self->arena);
    *self = (pk_profiler){0};
}

/* Like pk_finish_profile(), but it leaves out the hotspots, and takes `profile` as it is. */
PK_INTERNAL void pk_store_profile(pk_profiler *self, pk_node *node, pk_profile profile);

/* ---- Reading ---- */

/* Whether a node has functions, or would have had if anything had been counted. */
PK_INTERNAL bool pk_has_profile(const pk_node *node);

/* With every number present. A file of release 1.0 has only hotspots, which this describes too. */
PK_INTERNAL pk_profile pk_profile_of(const pk_node *node);

/* The sum of the functions' own counts. */
PK_INTERNAL int64_t pk_profile_total(const pk_node *node);

/* A node's stacks, in columns. A parent is -1 or an earlier position. */
typedef struct pk_stack_view {
    size_t length;
    const int64_t *parents, *functions, *counts;
} pk_stack_view;

PK_INTERNAL pk_stack_view pk_stacks_of(const pk_node *node);

/* Each stack's count with those of the stacks that it calls, and last the sum of all. NULL if out
 * of memory. */
PK_INTERNAL int64_t *pk_stack_totals(pk_arena *arena, pk_stack_view stacks);
/* Refuses a loaded node whose profile is past a limit, or has a position that leads nowhere. */
PK_INTERNAL int32_t pk_check_profile(const pk_node *node);

/* Adds a node to `other_profiles`, for a profile of another event or method. */
PK_INTERNAL pk_node *pk_add_other_profile(pk_node *whole);

/* Adds a node's functions, stacks and lines to a profiler. */
PK_INTERNAL void pk_add_profile(pk_profiler *self, const pk_node *node);

#endif
