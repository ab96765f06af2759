/* Copies of a thread's stack, which its signal handler takes. Unwinding allocates and reads files,
 * so it waits until the recording ends. */
#ifndef PK_STACK_COPIES_H
#define PK_STACK_COPIES_H

#include "call_tree.h"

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
PK_INTERNAL void pk_unwind_stack_copies(const pk_stack_copies *self, pk_call_tree *tree,
                                        const pk_sampled_process *process);

#endif
