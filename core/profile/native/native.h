/* Stacks of machine code, sampled or simulated, while they are being gathered. Reading names and
 * source lines is slow, so that waits until they are added to a profile. */
#ifndef PK_NATIVE_H
#define PK_NATIVE_H

#include "../../result/functions.h"
#include "../../symbols/unwind.h"

/* A frame's function, as far as that is known while sampling. */
typedef struct pk_callee {
    pk_routine *routine; /* NULL if the code is in no file */
    int64_t process;     /* with `address`, for a symbolizer or the process's map file; else 0 */
    uint64_t address;
    const char *name, *module; /* from one of those two; NULL if neither knows */
    int64_t samples;           /* those that fell in it */
} pk_callee;

/* Callees that every tree has. */
enum { PK_CALLEE_UNKNOWN, PK_CALLEE_CUT_SHORT, PK_CALLEE_KERNEL, PK_CALLEE_NOT_SAMPLED };

/* Set the first three, and leave the rest zero. Everything lives in `arena`. */
typedef struct pk_native_profile {
    pk_symbols *symbols;
    papikit_symbolizer symbolizer; /* for this process's addresses, or NULL */
    void *context;
    pk_arena arena;
    pid_t symbolized; /* this process, if there is a symbolizer */
    pk_keyed_list sites, callees;
    pk_stack_tree stacks; /* whose frames are positions in `callees` */
    int64_t samples, count, cut_short;
} pk_native_profile;

/* A process, for naming its code. */
typedef struct pk_sampled_process {
    pid_t id;
    pk_address_space space;
} pk_sampled_process;

/* ---- stacks.c ---- */

PK_INTERNAL void pk_begin_native_profile(pk_native_profile *self);

/* Finds or adds one, and gives its position. */
PK_INTERNAL uint32_t pk_find_callee(pk_native_profile *self, pk_callee callee);

/* The position in `callees` of the code at an address. */
PK_INTERNAL uint32_t pk_callee_at(pk_native_profile *self, const pk_sampled_process *process,
                                  uint64_t address);

/* Adds a sample that stands for `count` events, and returns false if it met an address at which
 * the process has no known code. */
PK_INTERNAL bool pk_add_stack_copy(pk_native_profile *self, const pk_sampled_process *process,
                                   const pk_stack_copy *copy, bool in_kernel, int64_t count);

/* Adds a stack that is given as callees, innermost first. */
PK_INTERNAL void pk_add_callees(pk_native_profile *self, const uint32_t *callees, size_t depth,
                                int64_t samples, int64_t count);

/* ---- jit_names.c ---- */

/* Names callees by the symbolizer, and then by perf's map files. Files that were last written
 * before `since_ns` are those of an earlier process with the same id. */
PK_INTERNAL void pk_name_generated_code(pk_native_profile *self, int64_t since_ns);

/* ---- profile.c ---- */

/* Adds the tree's functions and stacks to the profiler, and to `whole` notes on what they lack.
 * With `each_sample` above zero, the stacks are of only some samples, and the callees have them
 * all, each standing for that many events. */
PK_INTERNAL void pk_add_native_profile(pk_native_profile *self, int64_t each_sample,
                                       pk_profiler *profiler, pk_node *whole);

#endif
