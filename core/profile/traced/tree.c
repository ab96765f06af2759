/* The stacks that a traced thread has had. */
#include "traced.h"

bool pk_begin_trace_tree(pk_trace_tree *self) {
    *self = (pk_trace_tree){0};
    if (pk_add_stack(&self->arena, &self->stacks, PK_NO_STACK, 0) == PK_EMPTY_STACK)
        return true;
    pk_free_trace_tree(self);
    return false;
}

void pk_free_trace_tree(pk_trace_tree *self) {
    pk_arena_free(&self->arena);
    *self = (pk_trace_tree){0};
}

uint32_t pk_add_traced_stack(pk_trace_tree *self, uint32_t parent, uint32_t callee) {
    uint32_t stack = pk_add_stack(&self->arena, &self->stacks, parent, callee);
    return stack == PK_NO_STACK ? parent : stack;
}

void pk_merge_trace_tree(pk_trace_tree *self, pk_trace_tree *other) {
    /* Once a stack of `other` is added, its `parent` holds its position in `self`. */
    pk_traced_stack(other, PK_EMPTY_STACK)->parent = PK_EMPTY_STACK;
    for (uint32_t i = 1; i < other->stacks.count; i++) {
        pk_stack *theirs = pk_traced_stack(other, i);
        uint32_t parent = pk_traced_stack(other, theirs->parent)->parent;
        theirs->parent = pk_add_traced_stack(self, parent, theirs->frame);
        pk_stack *ours = pk_traced_stack(self, theirs->parent);
        ours->visits += theirs->visits;
        ours->passes += theirs->passes;
        ours->count += theirs->count;
    }
    self->arena.failed |= other->arena.failed;
    pk_free_trace_tree(other);
}
