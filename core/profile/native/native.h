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
    const char *python_file;   /* NULL unless it is a Python function's trampoline */
    int64_t samples, count;    /* the sums of its frames, once the profile is finished */
    int64_t latest_sample;     /* that had it on its stack, counting from 1 */
} pk_callee;

/* An instruction of a callee, with what was counted at it. */
typedef struct pk_native_frame {
    uint64_t callee;
    uint64_t address; /* in the callee's module, or 0 for no instruction in particular */
    int64_t samples, count;
} pk_native_frame;

/* Callees that every profile has. Each has a frame at the same position. */
enum {
    PK_CALLEE_UNKNOWN,
    PK_CALLEE_CUT_SHORT,
    PK_CALLEE_KERNEL,
    PK_CALLEE_NOT_SAMPLED,
    PK_CALLEE_NOT_RECORDED
};

/* A process that began during the profile. */
typedef struct pk_birth {
    pid_t process;
    pid_t parent; /* whose generated code it has; 0 after exec */
} pk_birth;

/* Set the first three, and leave the rest zero. Everything lives in `arena`. */
typedef struct pk_native_profile {
    pk_symbols *symbols;
    papikit_symbolizer symbolizer; /* for this process's addresses, or NULL */
    void *context;
    pk_arena arena;
    pid_t symbolized; /* this process, if there is a symbolizer */
    bool is_simulated;
    bool is_one_of_several; /* events' profiles, which must all give a function the same place */
    pk_keyed_list sites, callees, frames;
    pk_list births; /* of pk_birth, if it is of a command */
    /* The counts of these are weights, by which the frames' counts are shared among callers. */
    pk_stack_tree stacks;
    int64_t samples, count;
    int64_t reading_ns; /* spent on debug information while sampling */
} pk_native_profile;

/* A process, for naming its code. */
typedef struct pk_sampled_process {
    pid_t id;
    pk_address_space space;
} pk_sampled_process;

/* ---- python.c ---- */

/* Python's entries in a map file are "py::NAME:FILE". */
#define PK_PYTHON_ENTRY "py::"

/* Returns false if the entry is not one of those. */
PK_INTERNAL bool pk_name_python_function(pk_arena *arena, pk_callee *callee, const char *entry);

/* Whether it is the loop that runs bytecode. */
PK_INTERNAL bool pk_is_python_interpreter(const pk_callee *callee);

/* ---- stacks.c ---- */

PK_INTERNAL void pk_begin_native_profile(pk_native_profile *self);

/* Finds or adds a callee and its frame, and gives the frame's position. */
PK_INTERNAL uint32_t pk_frame_of(pk_native_profile *self, pk_callee callee, uint64_t address);

/* Likewise for an address in a process. */
PK_INTERNAL uint32_t pk_frame_in_process(pk_native_profile *self, const pk_sampled_process *process,
                                         uint64_t address);

static inline void pk_count_at_frame(pk_native_profile *self, uint32_t frame, int64_t samples,
                                     int64_t count) {
    if (self->arena.failed)
        return;
    pk_native_frame *counted = &PK_AT(pk_native_frame, self->frames, frame);
    counted->samples += samples;
    counted->count = (int64_t)((uint64_t)counted->count + (uint64_t)count);
}

typedef struct pk_sample {
    int64_t count; /* the events that it stands for */
    bool in_kernel;
    bool is_second; /* of its thread's two events. Its stack counts those in `passes` */
} pk_sample;

/* Returns false if the stack has an address at which the process has no known code. */
PK_INTERNAL bool pk_add_stack_copy(pk_native_profile *self, const pk_sampled_process *process,
                                   const pk_stack_copy *copy, pk_sample sample);

/* Adds a stack that is unwound already, innermost first. */
PK_INTERNAL __attribute__((unused)) void pk_add_return_addresses(pk_native_profile *self,
                                                                 const pk_sampled_process *process,
                                                                 const uint64_t *addresses,
                                                                 size_t depth, int64_t count);

/* Adds a row such as PK_CALLEE_NOT_SAMPLED, which has no callers. */
PK_INTERNAL void pk_add_lone_frame(pk_native_profile *self, uint32_t frame, int64_t count);

/* ---- jit_names.c ---- */

/* Names callees by the symbolizer, and then by perf's map files. Files that were last written
 * before `since_ns` are those of an earlier process with the same id. */
PK_INTERNAL void pk_name_generated_code(pk_native_profile *self, int64_t since_ns);

/* Removes a process's map file, unless something other than Python wrote to it. */
PK_INTERNAL void pk_remove_python_map(pid_t process, int64_t since_ns);

/* ---- profile.c ---- */

/* Gives `node` the profile, as pk_finish_profile() does. It is `whole`, which then gets notes on
 * what the profile lacks, or one of its other profiles. */
PK_INTERNAL void pk_finish_native_profile(pk_native_profile *native, pk_node *whole, pk_node *node,
                                          pk_profile about);

#endif
