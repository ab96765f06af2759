/* Each thread's open calls, and those of the coroutines that are suspended.
 *
 * A call pushes a frame, even if it moves to other memory as a signal handler's may. An ordinary
 * return pops it. Anything else that lands with a new stack pointer is a long jump, an exception or
 * a switch of coroutines, and the stack pointer tells which open call it has come back to. */
#include "profile.h"

#include <pub_tool_hashtable.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

enum {
    DEEPEST_KEPT = 1024, /* by a result */
    MOST_OPEN = 1 << 22,
    /* How far a function may have moved its stack pointer since a call, as by popping arguments
     * or an exception handler. Any coroutine's stack is larger. */
    SLACK = 1024,
    /* A coroutine resumes in one of its innermost calls. The others are its scheduler's. */
    RESUMABLE_FRAMES = 8
};

call_stack running_calls;
static call_stack *others; /* by thread */
static ThreadId owner;
bool sees_every_call;

/* ---- One stack ---- */

/* No stack pointer is odd, so no return matches such a frame. */
static bool is_signal_frame(const frame *self) {
    return self > running_calls.bottom && self->stack_pointer & 1;
}

static void empty_stack(call_stack *self, Addr base, uint32_t caller) {
    if (!self->bottom) {
        self->bottom = VG_(malloc)("papikit.calls", sizeof(frame));
        self->last = self->bottom;
    }
    *self->bottom = (frame){.stack_pointer = base | 1, .place = caller};
    self->top = self->bottom;
}

void push_call(Addr stack_pointer, const location *call) {
    call_stack *self = &running_calls;
    SizeT open = (SizeT)(self->top - self->bottom);
    if (self->top == self->last && open >= MOST_OPEN) {
        empty_stack(self, stack_pointer, SIM_CUT_SHORT);
    } else if (self->top == self->last) {
        SizeT capacity = 2 * open + 16;
        self->bottom = VG_(realloc)("papikit.calls", self->bottom, capacity * sizeof(frame));
        self->top = self->bottom + open;
        self->last = self->bottom + capacity - 1;
    }
    *++self->top = (frame){.stack_pointer = stack_pointer, .call = call};
}

/* The call that was made closest below a stack pointer, within the slack; or NULL. */
static frame *call_near(Addr stack_pointer) {
    frame *nearest = NULL;
    for (frame *each = running_calls.top; each > running_calls.bottom; each--) {
        Addr distance = stack_pointer - each->stack_pointer;
        if (distance <= (nearest ? stack_pointer - nearest->stack_pointer : SLACK))
            nearest = each;
        else if (nearest)
            break;
    }
    return nearest;
}

/* ---- Suspended stacks, by the stack pointers at which they may resume ---- */

typedef struct resume_point {
    struct resume_point *next; /* these two are the hash table's */
    UWord stack_pointer;
    struct suspended *stack; /* NULL unless it is in the table */
} resume_point;

typedef struct suspended {
    call_stack calls;
    uint32_t point_count;
    resume_point points[RESUMABLE_FRAMES]; /* from the top down */
} suspended;

static VgHashTable *resume_points;

/* A coroutine that has ended is never resumed. It goes when others have taken its addresses. */
static void drop_resume_point(Addr stack_pointer) {
    resume_point *point = VG_(HT_remove)(resume_points, stack_pointer);
    suspended *stack = point ? point->stack : NULL;
    if (!stack)
        return;
    point->stack = NULL;
    if (--stack->point_count)
        return;
    if (stack->calls.bottom)
        VG_(free)(stack->calls.bottom);
    VG_(free)(stack);
}

/* Leaves no stack running. */
static void suspend_running(void) {
    suspended *stack = VG_(calloc)("papikit.suspended", 1, sizeof *stack);
    stack->calls = running_calls;
    running_calls = (call_stack){0};
    const frame *each = stack->calls.top;
    for (UInt i = 0; i < RESUMABLE_FRAMES && each > stack->calls.bottom; i++, each--) {
        stack->point_count++;
        drop_resume_point(each->stack_pointer);
        stack->points[i] = (resume_point){.stack_pointer = each->stack_pointer, .stack = stack};
        VG_(HT_add_node)(resume_points, &stack->points[i]);
    }
    if (!stack->point_count) {
        VG_(free)(stack->calls.bottom);
        VG_(free)(stack);
    }
}

static bool resume_at(Addr stack_pointer) {
    const resume_point *point = VG_(HT_lookup)(resume_points, stack_pointer);
    if (!point)
        return false;
    suspended *stack = point->stack;
    call_stack resumed = stack->calls;
    resumed.top -= point - stack->points + 1;
    stack->calls.bottom = NULL;
    for (UInt i = 0, left = stack->point_count; left; i++) {
        if (!stack->points[i].stack)
            continue;
        left--;
        drop_resume_point(stack->points[i].stack_pointer);
    }
    suspend_running();
    running_calls = resumed;
    return true;
}

/* Go and OCaml 5 copy a stack that has outgrown its memory, and return from the same call. */
static bool follow_moved_stack(Addr stack_pointer, Addr target) {
    frame *call = running_calls.top;
    for (UInt i = 0; i < RESUMABLE_FRAMES && call > running_calls.bottom; i++, call--) {
        if (is_signal_frame(call) || call->call->address + call->call->call_length != target)
            continue;
        Addr distance = stack_pointer - call->stack_pointer;
        running_calls.top = call - 1;
        for (frame *each = running_calls.top; each > running_calls.bottom; each--)
            each->stack_pointer += distance;
        return true;
    }
    return false;
}

/* ---- Landing ---- */

static bool is_in_running_function(Addr stack_pointer, Addr before) {
    Addr highest = running_calls.top->stack_pointer;
    return stack_pointer < highest && (highest - stack_pointer <= SLACK || before <= stack_pointer);
}

/* `before` is the stack pointer before it was assigned, or all ones if that is unknown. */
static void land(Addr stack_pointer, Addr target, Addr before) {
    frame *call = call_near(stack_pointer);
    if (!(call && call->stack_pointer == stack_pointer) && resume_at(stack_pointer))
        return;
    if (call) {
        running_calls.top = call - 1;
        return;
    }
    if (running_calls.top == running_calls.bottom ||
        (sees_every_call && follow_moved_stack(stack_pointer, target)) ||
        is_in_running_function(stack_pointer, before))
        return;
    /* A new coroutine begins at the start of a function. An old one has callers that we missed. */
    bool is_resumed = VG_(am_find_nsegment)(target) && location_of(target)->follows_call;
    suspend_running();
    empty_stack(&running_calls, stack_pointer, is_resumed ? SIM_CUT_SHORT : SIM_OUTERMOST);
}

void return_elsewhere(Addr stack_pointer, Addr target) {
    /* A handler returns to the code that calls sigreturn. */
    if (!is_signal_frame(running_calls.top))
        land(stack_pointer, target, ~(Addr)0);
}

void jump_elsewhere(Addr stack_pointer, Addr target, Addr before) {
    bool is_tail_call = stack_pointer + PUSHED_BY_CALL == running_calls.top->stack_pointer;
    if (!is_tail_call)
        land(stack_pointer, target, before);
}

void enter_signal_handler(ThreadId thread) {
    Addr interrupted = VG_(get_IP)(thread);
    if (VG_(am_find_nsegment)(interrupted))
        push_call((VG_(get_SP)(thread) - 1) | 1, location_of(interrupted));
}

void leave_signal_handler(void) {
    if (is_signal_frame(running_calls.top))
        running_calls.top--;
}

/* ---- Threads ---- */

void switch_calls(ThreadId thread) {
    if (!others) {
        others = VG_(calloc)("papikit.threads", VG_N_THREADS, sizeof *others);
        resume_points = VG_(HT_construct)("papikit.resume_points");
    }
    others[owner] = running_calls;
    running_calls = others[owner = thread];
    if (!running_calls.bottom)
        empty_stack(&running_calls, ~(Addr)0, SIM_OUTERMOST);
}

void forget_calls(ThreadId thread) {
    if (!others)
        return;
    call_stack *calls = thread == owner ? &running_calls : &others[thread];
    if (calls->bottom)
        empty_stack(calls, ~(Addr)0, SIM_OUTERMOST);
}

uint32_t place_of_calls(const recording *self) {
    frame *bottom = running_calls.bottom, *deepest = running_calls.top;
    if (deepest - bottom > DEEPEST_KEPT)
        deepest = bottom + DEEPEST_KEPT;
    frame *known = deepest;
    while (known > bottom && known->recording != self->id)
        known--;
    for (; known < deepest; known++) {
        uint32_t place = place_of(self, known->place, *known[1].call);
        if (place == NO_PLACE)
            return NO_ROOM;
        known[1].recording = self->id;
        known[1].place = place;
    }
    return deepest->place;
}
