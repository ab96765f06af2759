/* The tree of stacks that every profile is gathered in. A stack is its parent and one more frame.
 * Parents come before their children, so a sum over the tree is a loop. */
#ifndef PK_STACK_TREE_H
#define PK_STACK_TREE_H

#include "../base/keyed_list.h"

/* The parent of an outermost frame. */
#define PK_NO_STACK PK_NO_ITEM

typedef struct pk_stack {
    uint32_t parent;
    uint32_t frame; /* numbered by the tree's owner */
    uint32_t depth; /* 1 for an outermost frame */
    int64_t count;  /* the events in its innermost frame */
    int64_t visits; /* its samples, or in a trace its calls */
    int64_t passes; /* the samples of a second event, or see papikit_trace_pass() */
} pk_stack;

typedef pk_keyed_list pk_stack_tree;

PK_INLINE pk_stack *pk_stack_at(const pk_stack_tree *self, size_t position) {
    return &PK_AT(pk_stack, *self, position);
}

/* PK_NO_STACK if the tree lacks it. */
PK_INLINE uint32_t pk_find_stack(const pk_stack_tree *self, uint32_t parent, uint32_t frame) {
    return pk_keyed_find(self, PK_SHAPE(pk_stack, depth), (uint32_t[]){parent, frame});
}

/* Finds or adds it. PK_NO_STACK if the arena has failed. */
static inline uint32_t pk_add_stack(pk_arena *arena, pk_stack_tree *self, uint32_t parent,
                                    uint32_t frame) {
    uint32_t depth = parent == PK_NO_STACK ? 1 : pk_stack_at(self, parent)->depth + 1;
    return pk_keyed_add(arena, self, PK_SHAPE(pk_stack, depth),
                        &(pk_stack){parent, frame, .depth = depth});
}

#endif
