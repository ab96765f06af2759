/* Each thread's open calls, followed as they are made. This needs no frame pointers and no unwind
 * tables, so it works for stripped and generated code. As for an unwinder, a tail call replaces its
 * caller. */
#include "profile.h"

#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

#if defined(VGA_arm64)
enum { PUSHED_BY_CALL = 0 };
#else
enum { PUSHED_BY_CALL = 8 };
#endif

/* A result keeps no deeper frames. Coroutines that are never resumed leave theirs open for good. */
enum { DEEPEST_KEPT = 1024, MOST_OPEN = 1 << 22, MOST_FOREIGN = 64 };

typedef struct frame {
    Addr stack_pointer; /* before the call, and so after its return */
    const location *call;
    uint32_t recording, place; /* its place in the profile of that recording; 0 for none */
} frame;

/* `bottom` is no call, but a stack pointer above all others. */
typedef struct call_stack {
    frame *top, *last, *bottom;
} call_stack;

static call_stack running, *others; /* by thread */
static ThreadId owner;

static void make_room(void) {
    SizeT open = (SizeT)(running.top - running.bottom);
    if (open >= MOST_OPEN) {
        running.top = running.bottom;
        return;
    }
    SizeT capacity = 2 * open + 64;
    running.bottom = VG_(realloc)("papikit.calls", running.bottom, capacity * sizeof(frame));
    *running.bottom = (frame){.stack_pointer = ~(Addr)0};
    running.top = running.bottom + open;
    running.last = running.bottom + capacity - 1;
}

/* Ends the calls that were made at or below a stack pointer. Frames in other mappings are on other
 * stacks, such as a fiber's or a signal handler's, so their addresses say nothing. */
__attribute__((noinline)) static void unwind_to(Addr stack_pointer) {
    const NSegment *stack = VG_(am_find_nsegment)(stack_pointer - 1);
    int foreign = 0;
    for (frame *each = running.top; stack && each > running.bottom; each--) {
        if (each->stack_pointer - 1 - stack->start > stack->end - stack->start) {
            if (++foreign == MOST_FOREIGN)
                return;
        } else if (each->stack_pointer <= stack_pointer) {
            running.top = each - 1;
        } else {
            return;
        }
    }
}

__attribute__((noinline)) static void enter_slowly(Addr stack_pointer, const location *call) {
    unwind_to(stack_pointer);
    if (running.top == running.last)
        make_room();
    *++running.top = (frame){.stack_pointer = stack_pointer, .call = call};
}

#if defined(VGA_amd64)
static void enter_from_splice(const location *call) {
    enter_slowly(VG_(get_SP)(owner) + PUSHED_BY_CALL, call);
}

static void leave_from_splice(void) {
    unwind_to(VG_(get_SP)(owner));
}

static void load_top_and_stack_pointer(machine_code *code, const VexGuestLayout *layout) {
    ADD_CODE(code, "\x48\x8b\x04\x25"); /* mov running.top, %rax */
    add_word(code, (Word)&running.top);
    ADD_CODE(code, "\x48\x8b\x8d"); /* mov offset_SP(%rbp), %rcx */
    add_word(code, layout->offset_SP);
}

static void store_top(machine_code *code) {
    ADD_CODE(code, "\x48\x89\x04\x25"); /* mov %rax, running.top */
    add_word(code, (Word)&running.top);
}

/* These two splice in what enter_call and leave_call do on other processors. */
_Static_assert(sizeof(frame) == 24 && __builtin_offsetof(frame, call) == 8,
               "the splices know the layout");

void emit_entering(IRSB *block, const VexGuestLayout *layout, const location *call) {
    splice *entering = emit_splice(block, enter_from_splice, call);
    machine_code *code = &entering->code;
    load_top_and_stack_pointer(code, layout);
    ADD_CODE(code, "\x48\x83\xc1\x08"); /* add $8, %rcx */
    ADD_CODE(code, "\x48\x39\x08");     /* cmp %rcx, (%rax) */
    add_jump_to_helper(entering, IF_NOT_ABOVE);
    ADD_CODE(code, "\x48\x3b\x04\x25"); /* cmp running.last, %rax */
    add_word(code, (Word)&running.last);
    add_jump_to_helper(entering, IF_EQUAL);
    ADD_CODE(code, "\x48\x83\xc0\x18"); /* add $24, %rax */
    store_top(code);
    ADD_CODE(code, "\x48\x89\x08"); /* mov %rcx, (%rax) */
    ADD_CODE(code, "\x48\xb9");     /* movabs $call, %rcx */
    add_bytes(code, &(Addr){(Addr)call}, sizeof(Addr));
    ADD_CODE(code, "\x48\x89\x48\x08");         /* mov %rcx, 8(%rax) */
    ADD_CODE(code, "\x31\xc9\x48\x89\x48\x10"); /* xor %ecx, %ecx; mov %rcx, 16(%rax) */
}

void emit_leaving(IRSB *block, const VexGuestLayout *layout) {
    splice *leaving = emit_splice(block, leave_from_splice, NULL);
    machine_code *code = &leaving->code;
    load_top_and_stack_pointer(code, layout);
    ADD_CODE(code, "\x48\x39\x08"); /* cmp %rcx, (%rax) */
    add_jump_to_helper(leaving, IF_UNEQUAL);
    ADD_CODE(code, "\x48\x83\xe8\x18"); /* sub $24, %rax */
    store_top(code);
}
#else
static void enter_call(Addr callees_stack_pointer, const location *call) {
    Addr stack_pointer = callees_stack_pointer + PUSHED_BY_CALL;
    if (UNLIKELY(running.top->stack_pointer <= stack_pointer || running.top == running.last))
        enter_slowly(stack_pointer, call);
    else
        *++running.top = (frame){.stack_pointer = stack_pointer, .call = call};
}

static void leave_call(Addr stack_pointer) {
    if (LIKELY(running.top->stack_pointer == stack_pointer))
        running.top--;
    else
        unwind_to(stack_pointer);
}

static IRExpr *emit_stack_pointer(IRSB *block, const VexGuestLayout *layout) {
    return emit_value(block, Ity_I64, IRExpr_Get(layout->offset_SP, Ity_I64));
}

void emit_entering(IRSB *block, const VexGuestLayout *layout, const location *call) {
    IRExpr *stack_pointer = emit_stack_pointer(block, layout);
    EMIT_CALL(block, enter_call, mkIRExprVec_2(stack_pointer, mkIRExpr_HWord((HWord)call)), NULL);
}

void emit_leaving(IRSB *block, const VexGuestLayout *layout) {
    EMIT_CALL(block, leave_call, mkIRExprVec_1(emit_stack_pointer(block, layout)), NULL);
}
#endif

void switch_calls(ThreadId thread) {
    if (!others)
        others = VG_(calloc)("papikit.threads", VG_N_THREADS, sizeof *others);
    others[owner] = running;
    running = others[owner = thread];
    if (!running.bottom)
        make_room();
}

void forget_calls(ThreadId thread) {
    if (!others)
        return;
    call_stack *calls = thread == owner ? &running : &others[thread];
    calls->top = calls->bottom;
}

/* Where a call pushes nothing, a function that needs no frame has its caller's stack pointer. */
void drop_abandoned_calls(Addr stack_pointer) {
    Addr highest_ended = PUSHED_BY_CALL ? stack_pointer : stack_pointer - 1;
    if (running.top->stack_pointer <= highest_ended)
        unwind_to(highest_ended);
}

uint32_t place_of_stack(const recording *self, location innermost) {
    bool is_too_deep = running.top - running.bottom > DEEPEST_KEPT;
    frame *deepest = is_too_deep ? running.bottom + DEEPEST_KEPT : running.top, *known = deepest;
    while (known > running.bottom && known->recording != self->id)
        known--;
    for (; known < deepest; known++) {
        uint32_t place = place_of(self, known->place, *known[1].call);
        if (place == NO_PLACE)
            return NO_PLACE;
        known[1].recording = self->id;
        known[1].place = place;
    }
    return place_of(self, deepest->place, innermost);
}
