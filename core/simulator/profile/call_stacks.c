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
    RESUMABLE_FRAMES = 8,
    SCHEDULER_FRAMES = 64
};

call_stack running_calls;
static call_stack *others; /* by thread */
static ThreadId owner, last_thread;
bool sees_every_call;

/* ---- One stack ---- */

static Addr return_address_of(const frame *self) {
    return self->call->address + self->call->call_length;
}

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

static void push_calls(const frame *first, const frame *last) {
    for (; first <= last; first++)
        push_call(first->stack_pointer, first->call);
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
    bool is_continuation; /* its callers are those of whoever resumes it */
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
static void suspend_running(bool is_continuation) {
    suspended *stack = VG_(calloc)("papikit.suspended", 1, sizeof *stack);
    stack->calls = running_calls;
    stack->is_continuation = is_continuation;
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

/* Resumes after the call that was made at a stack pointer, or inside it. */
static bool resume_at(Addr stack_pointer, bool is_inside) {
    const resume_point *point = VG_(HT_lookup)(resume_points, stack_pointer);
    if (!point || (is_inside && !point->stack->is_continuation))
        return false;
    suspended *stack = point->stack;
    call_stack resumed = stack->calls;
    bool is_continuation = stack->is_continuation;
    resumed.top -= point - stack->points + !is_inside;
    stack->calls.bottom = NULL;
    for (UInt i = 0, left = stack->point_count; left; i++) {
        if (!stack->points[i].stack)
            continue;
        left--;
        drop_resume_point(stack->points[i].stack_pointer);
    }
    if (is_continuation) {
        push_calls(resumed.bottom + 1, resumed.top);
        VG_(free)(resumed.bottom);
    } else {
        suspend_running(false);
        running_calls = resumed;
    }
    return true;
}

/* OCaml 5 performs an effect by a tail call on its handler's stack. The frames above that one are
 * the continuation. */
static bool capture_continuation(Addr stack_pointer) {
    call_stack whole = running_calls;
    frame *call = whole.top;
    while (call > whole.bottom && call->stack_pointer != stack_pointer + PUSHED_BY_CALL)
        call--;
    if (call == whole.bottom)
        return false;
    running_calls = (call_stack){0};
    empty_stack(&running_calls, ~(Addr)0, SIM_OUTERMOST);
    push_calls(call + 1, whole.top);
    suspend_running(true);
    running_calls = whole;
    running_calls.top = call;
    return true;
}

/* Go calls its scheduler from a goroutine, and the thread may then sleep there while another
 * resumes the goroutine. The sleeper keeps the scheduler's frames. */
static bool take_from_thread(call_stack *other, Addr stack_pointer) {
    frame *call = other->top;
    for (UInt i = 0; i < SCHEDULER_FRAMES && call > other->bottom; i++, call--) {
        if (call->stack_pointer != stack_pointer)
            continue;
        suspend_running(false);
        empty_stack(&running_calls, other->bottom->stack_pointer, other->bottom->place);
        push_calls(other->bottom + 1, call - 1);
        const frame *top = other->top;
        empty_stack(other, ~(Addr)0, SIM_OUTERMOST);
        while (call++ < top)
            *++other->top = (frame){.stack_pointer = call->stack_pointer, .call = call->call};
        return true;
    }
    return false;
}

static bool resume_from_another_thread(Addr stack_pointer) {
    for (ThreadId thread = 1; thread <= last_thread; thread++)
        if (thread != owner && take_from_thread(&others[thread], stack_pointer))
            return true;
    return false;
}

/* Whether a frame was copied along with the one above it, and is not in other memory. */
static bool has_moved(const frame *self, Addr distance) {
#if defined(VGA_amd64)
    Addr slot = self->stack_pointer + distance - sizeof(Addr);
    return VG_(am_is_valid_for_client)(slot, sizeof(Addr), VKI_PROT_READ) &&
           *(const Addr *)slot == return_address_of(self);
#else
    return self->stack_pointer - (self[1].stack_pointer - distance) <= SLACK;
#endif
}

/* Go and OCaml 5 copy a stack that has outgrown its memory, and return from the same call. */
static bool follow_moved_stack(Addr stack_pointer, Addr target) {
    frame *call = running_calls.top;
    for (UInt i = 0; i < RESUMABLE_FRAMES && call > running_calls.bottom; i++, call--) {
        if (is_signal_frame(call) || return_address_of(call) != target)
            continue;
        Addr distance = stack_pointer - call->stack_pointer;
        call->stack_pointer = stack_pointer;
        running_calls.top = --call;
        for (; call > running_calls.bottom && has_moved(call, distance); call--)
            call->stack_pointer += distance;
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
    bool is_exact = call && call->stack_pointer == stack_pointer;
    if (!is_exact &&
        (resume_at(stack_pointer + PUSHED_BY_CALL, true) || resume_at(stack_pointer, false)))
        return;
    if (!is_exact && (resume_from_another_thread(stack_pointer) ||
                      (sees_every_call && follow_moved_stack(stack_pointer, target))))
        return;
    if (call) {
        running_calls.top = call - 1;
        return;
    }
    if (capture_continuation(stack_pointer) || running_calls.top == running_calls.bottom ||
        is_in_running_function(stack_pointer, before))
        return;
    /* A new coroutine begins at the start of a function. An old one has callers that we missed. */
    bool is_resumed = VG_(am_find_nsegment)(target) && location_of(target)->follows_call;
    suspend_running(false);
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

void jump_directly(Addr stack_pointer, Addr before) {
    Addr highest = running_calls.top->stack_pointer - PUSHED_BY_CALL;
    if (stack_pointer < before || stack_pointer > highest)
        capture_continuation(stack_pointer);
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
    last_thread = thread > last_thread ? thread : last_thread;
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
