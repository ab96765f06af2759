/* Sampled stacks, while they are being gathered. Reading names and source lines is slow, so that
 * waits until the tree is poured into a profile. */
#ifndef PK_CALL_TREE_H
#define PK_CALL_TREE_H

#include "../../result/functions.h"
#include "../../symbols/unwind.h"
#include "../pair_index.h"

/* A frame's function, as far as that is known while sampling. */
typedef struct pk_callee {
    pk_routine *routine; /* NULL if the code is in no file */
    pid_t process;       /* with `address`, for a symbolizer or the process's map file; else 0 */
    uint64_t address;
    const char *name, *module; /* from one of those two; NULL if neither knows */
    int64_t samples;           /* those that fell in it */
} pk_callee;

/* Callees that every tree has. */
enum { PK_CALLEE_UNKNOWN, PK_CALLEE_CUT_SHORT, PK_CALLEE_KERNEL, PK_CALLEE_NOT_SAMPLED };

/* Set the first three, and leave the rest zero. Everything lives in `arena`. */
typedef struct pk_call_tree {
    pk_symbols *symbols;
    papikit_symbolizer symbolizer; /* for this process's addresses, or NULL */
    void *context;
    pk_arena arena;
    pid_t symbolized; /* this process, if there is a symbolizer */
    pk_list sites, callees, calls;
    pk_pair_index site_index, callee_index, call_index;
    int64_t samples, count, cut_short;
} pk_call_tree;

/* A process, for naming its code. */
typedef struct pk_sampled_process {
    pid_t id;
    pk_address_space space;
} pk_sampled_process;

/* ---- call_tree.c ---- */

PK_INTERNAL void pk_call_tree_begin(pk_call_tree *self);

/* These find or add one, and give its position. Only the second can refuse, with PK_NO_PAIR. */
PK_INTERNAL uint32_t pk_find_callee(pk_call_tree *self, pk_callee callee);
PK_INTERNAL uint32_t pk_find_call(pk_call_tree *self, uint32_t parent, uint32_t callee,
                                  bool may_refuse);

/* The position in `callees` of the code at an address. */
PK_INTERNAL uint32_t pk_callee_at(pk_call_tree *self, const pk_sampled_process *process,
                                  uint64_t address);

/* Adds a sample that stands for `count` events, and returns false if it met an address at which
 * the process has no known code. */
PK_INTERNAL bool pk_add_stack_copy(pk_call_tree *self, const pk_sampled_process *process,
                                   const pk_stack_copy *copy, bool in_kernel, int64_t count);

/* Adds a stack that is given as callees, innermost first. */
PK_INTERNAL void pk_add_stack(pk_call_tree *self, const uint32_t *callees, size_t depth,
                              int64_t samples, int64_t count);

/* A stack: its caller's, and one more frame. */
typedef struct pk_call {
    uint32_t parent, callee;
    int64_t samples, count;
} pk_call;

/* ---- jit_names.c ---- */

/* Names callees by the symbolizer, and then by perf's map files. Files that were last written
 * before `since_ns` are those of an earlier process with the same id. */
PK_INTERNAL void pk_name_generated_code(pk_call_tree *self, int64_t since_ns);

/* ---- call_tree_profile.c ---- */

/* Adds the tree's functions and stacks to the profiler, and to `whole` notes on what they lack.
 * With `each_sample` above zero, the stacks are of only some samples, and the callees have them
 * all, each standing for that many events. */
PK_INTERNAL void pk_pour_call_tree(pk_call_tree *self, int64_t each_sample, pk_profiler *profiler,
                                   pk_node *whole);

#endif
