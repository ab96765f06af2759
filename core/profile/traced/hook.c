/* What a runtime's hook calls. Each call reads the counter first. If the rest costs the same every
 * time, the calibration covers it. If not, the counter is read again, and that delta is dropped. */
#include "traced.h"

PK_INLINE void count_delta(pk_tracer *self) {
    if (!PK_UNLIKELY(self->paused))
        pk_traced_stack(&self->tree, self->stack)->count += pk_read_delta(&self->counter);
}

/* After a fork, the first write to each page of the tree is a fault. */
PK_INLINE void leave_hook(pk_tracer *self) {
    if (PK_UNLIKELY(self->paused || self->counter.hook_varies || self->forks != pk_forks()))
        pk_read_delta(&self->counter);
    self->paused = false;
    pk_release_tracer(self);
}

void papikit_trace_enter(uint32_t function, uint32_t kind) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return;
    count_delta(self);
    if (!PK_UNLIKELY(!function)) {
        uint32_t callee = pk_traced_callee(function, kind);
        uint32_t stack = pk_find_stack(&self->tree.stacks, self->stack, callee);
        if (PK_UNLIKELY(stack == PK_NO_STACK)) {
            stack = pk_add_traced_stack(&self->tree, self->stack, callee);
            self->paused = true;
        }
        self->stack = stack;
        pk_traced_stack(&self->tree, self->stack)->visits += kind != 0;
    }
    leave_hook(self);
}

/* For a return that is not the innermost function's. */
static PK_COLD void unwind_past(pk_tracer *self, uint32_t function) {
    const pk_stack *stacks = self->tree.stacks.items;
    uint32_t stack = self->stack;
    while (stack != PK_EMPTY_STACK && pk_traced_function(stacks[stack].frame) != function)
        stack = stacks[stack].parent;
    if (stack != PK_EMPTY_STACK)
        self->stack = stacks[stack].parent;
    self->paused = true;
}

int32_t papikit_trace_leave(uint32_t function) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return 0;
    count_delta(self);
    const pk_stack *stack = pk_traced_stack(&self->tree, self->stack);
    if (PK_UNLIKELY(pk_traced_function(stack->frame) != function))
        unwind_past(self, function);
    else
        self->stack = stack->parent;
    bool is_empty = self->stack == PK_EMPTY_STACK;
    leave_hook(self);
    return is_empty;
}

void papikit_trace_pass(void) {
    pk_tracer *self = pk_claim_tracer();
    if (PK_UNLIKELY(!self))
        return;
    pk_traced_stack(&self->tree, self->stack)->passes++;
    if (PK_UNLIKELY(self->paused))
        leave_hook(self);
    else
        pk_release_tracer(self);
}

void papikit_trace_pause(void) {
    pk_tracer *self = pk_claim_tracer();
    if (!self)
        return;
    count_delta(self);
    self->paused = true;
    pk_release_tracer(self);
}

uint32_t papikit_trace_switch(uint32_t stack) {
    pk_tracer *self = pk_claim_tracer();
    if (!self)
        return PK_EMPTY_STACK;
    count_delta(self);
    uint32_t previous = self->stack;
    self->stack = stack < self->tree.stacks.count ? stack : PK_EMPTY_STACK;
    self->paused = true;
    pk_release_tracer(self);
    return previous;
}
