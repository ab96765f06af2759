/* A fixed price for each call of an allocator, since what malloc executes depends on the holes in
 * its heap.
 *
 * To subtract its cycles is not enough: its misses and wrong branches change those of the code
 * around it. So while a baseline counts cycles, allocators bypass the timing model. */
#include "tool.h"
#include "valgrind_core.h"

#include <pub_tool_guest.h>
#include <pub_tool_mallocfree.h>

enum { MOST_ALLOCATORS = 64, BYTES_CLEARED_AN_INSTRUCTION = 32 };

/* About what glibc's and Python's take on average. */
static const uint64_t prices[] = {[SIM_ALLOCATES] = 40,
                                  [SIM_FREES] = 30,
                                  [SIM_RESIZES] = 80,
                                  [SIM_ALLOCATES_ZEROED] = 60,
                                  [SIM_WRITE_BARRIER] = 20};

#if defined(VGA_amd64)
#define FIRST_ARGUMENT guest_RDI
#define SECOND_ARGUMENT guest_RSI
#define RESULT guest_RAX
enum { RETURN_ADDRESS_BYTES = 8 };
#else
#define FIRST_ARGUMENT guest_X0
#define SECOND_ARGUMENT guest_X1
#define RESULT guest_X0
enum { RETURN_ADDRESS_BYTES = 0 };
#endif

#define NO_CALL (~(Addr)0)

/* A thread's outermost call of an allocator. */
typedef struct allocator_call {
    Addr stack_on_return; /* or NO_CALL */
    uint64_t price;
    bool gives_block;
    uint64_t instructions_to_bypass; /* while another thread runs */
    cost_mark began;
    sim_thread *record;
} allocator_call;

static sim_allocator allocators[MOST_ALLOCATORS];
static SizeT allocator_count;
static allocator_call running_call = {.stack_on_return = NO_CALL};
static allocator_call *waiting_calls; /* by valgrind's thread id */
static ThreadId running_thread;
static unsigned bypass_requests;

void request_bypass(bool begins) {
    if (begins)
        bypass_requests++;
    else if (bypass_requests)
        bypass_requests--;
}

void forget_bypass(ThreadId thread) {
    bypass_requests = 0;
}

static void enter_allocator(UWord role, Addr stack, UWord first, UWord second) {
    if (running_call.stack_on_return != NO_CALL)
        return;
    bool bypasses = bypass_requests && active_models() & SIM_TIMING;
    /* The store is the program's own work, and so is its miss. */
    if (bypasses && role == SIM_WRITE_BARRIER)
        time_load(first);
    UWord cleared = 0;
    if (role == SIM_ALLOCATES_ZEROED && __builtin_mul_overflow(first, second, &cleared))
        cleared = 0;
    running_call.stack_on_return = stack + RETURN_ADDRESS_BYTES;
    running_call.price = prices[role] + cleared / BYTES_CLEARED_AN_INSTRUCTION;
    running_call.gives_block = role != SIM_FREES && role != SIM_WRITE_BARRIER;
    running_call.began = mark_costs(running_call.record);
    instructions_to_bypass = bypasses ? MOST_EXCESS : 0; /* Beyond that, it has no price. */
}

void leave_allocator(void) {
    if (running_call.stack_on_return == NO_CALL)
        return;
    add_excess(running_call.record, running_call.began, mark_costs(running_call.record),
               (int64_t)running_call.price);
    running_call.stack_on_return = NO_CALL;
    instructions_to_bypass = 0;
}

static void return_from_allocator(Addr result) {
    if (running_call.gives_block)
        forget_key(result);
    /* An allocator has touched the block that it gives, so its price includes that miss. */
    if (running_call.gives_block && result && instructions_to_bypass)
        preload_line(result);
    leave_allocator();
}

void switch_allocator_call(ThreadId thread) {
    if (!allocator_count)
        return;
    running_call.instructions_to_bypass = instructions_to_bypass;
    waiting_calls[running_thread] = running_call;
    running_call = waiting_calls[running_thread = thread];
    if (running_call.record != record_of(thread)) /* The id has gone to a new thread. */
        running_call = (allocator_call){.stack_on_return = NO_CALL, .record = record_of(thread)};
    instructions_to_bypass = running_call.instructions_to_bypass;
}

static const sim_allocator *allocator_at(Addr address) {
    for (SizeT i = 0; i < allocator_count; i++)
        if (allocators[i].address == address)
            return &allocators[i];
    return NULL;
}

enum sim_answer declare_allocator(const sim_allocator *declared) {
    if (!is_writable((Addr)declared, sizeof *declared) || declared->role >= COUNT(prices))
        return SIM_BAD_REQUEST;
    if (allocator_at(declared->address))
        return SIM_OK;
    if (allocator_count == MOST_ALLOCATORS)
        return SIM_NO_MEMORY;
    if (allocator_count) {
        VG_(discard_translations)(declared->address, 1, "papikit");
    } else {
        waiting_calls = VG_(calloc)("papikit.allocators", VG_N_THREADS, sizeof *waiting_calls);
        translate_again(); /* A tail call can end an allocator in any function. */
    }
    allocators[allocator_count++] = *declared;
    return SIM_OK;
}

static IRExpr *emit_register(IRSB *block, Int offset) {
    return emit_value(block, Ity_I64, IRExpr_Get(offset, Ity_I64));
}

void emit_allocator_entry(IRSB *block, const VexGuestLayout *layout, Addr address) {
    const sim_allocator *allocator = allocator_at(address);
    if (!allocator)
        return;
    IRExpr *stack = emit_register(block, layout->offset_SP);
    IRExpr *first = emit_register(block, offsetof(VexGuestArchState, FIRST_ARGUMENT));
    IRExpr *second = emit_register(block, offsetof(VexGuestArchState, SECOND_ARGUMENT));
    EMIT_CALL(block, enter_allocator,
              mkIRExprVec_4(mkIRExpr_HWord(allocator->role), stack, first, second), NULL);
}

void emit_allocator_return(IRSB *block, const VexGuestLayout *layout) {
    if (!allocator_count)
        return;
    IRExpr *place = mkIRExpr_HWord((HWord)&running_call.stack_on_return);
    IRExpr *awaited = emit_value(block, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, place));
    IRExpr *stack = emit_register(block, layout->offset_SP);
    IRExpr *result = emit_register(block, offsetof(VexGuestArchState, RESULT));
    EMIT_CALL(block, return_from_allocator, mkIRExprVec_1(result),
              emit_value(block, Ity_I1, IRExpr_Binop(Iop_CmpLE64U, awaited, stack)));
}
