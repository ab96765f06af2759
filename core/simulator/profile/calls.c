/* Following calls and returns as they are made. This needs no frame pointers and no unwind tables,
 * so it works for stripped and generated code. As for an unwinder, a tail call replaces its caller.
 */
#include "profile.h"

#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

static IRExpr *emit_stack_pointer(IRSB *block, const VexGuestLayout *layout) {
    return emit_value(block, Ity_I64, IRExpr_Get(layout->offset_SP, Ity_I64));
}

#if defined(VGA_amd64)
static void enter_from_splice(const location *call) {
    push_call(VG_(get_SP)(VG_(get_running_tid)()) + PUSHED_BY_CALL, call);
}

/* The return has just read its target from below the stack pointer. */
static void leave_from_splice(void) {
    Addr stack_pointer = VG_(get_SP)(VG_(get_running_tid)());
    return_elsewhere(stack_pointer, ((const Addr *)stack_pointer)[-1]);
}

static void load_top_and_stack_pointer(machine_code *code, const VexGuestLayout *layout) {
    ADD_CODE(code, "\x48\x8b\x04\x25"); /* mov running_calls.top, %rax */
    add_word(code, (Word)&running_calls.top);
    ADD_CODE(code, "\x48\x8b\x8d"); /* mov offset_SP(%rbp), %rcx */
    add_word(code, layout->offset_SP);
}

static void store_top(machine_code *code) {
    ADD_CODE(code, "\x48\x89\x04\x25"); /* mov %rax, running_calls.top */
    add_word(code, (Word)&running_calls.top);
}

/* These two splice in what enter_call and leave_call do on other processors. */
_Static_assert(sizeof(frame) == 24 && __builtin_offsetof(frame, call) == 8,
               "the splices know the layout");

static void emit_entering(IRSB *block, const VexGuestLayout *layout, const location *call) {
    splice *entering = emit_splice(block, enter_from_splice, call);
    machine_code *code = &entering->code;
    load_top_and_stack_pointer(code, layout);
    ADD_CODE(code, "\x48\x83\xc1\x08"); /* add $8, %rcx */
    ADD_CODE(code, "\x48\x3b\x04\x25"); /* cmp running_calls.last, %rax */
    add_word(code, (Word)&running_calls.last);
    add_jump_to_helper(entering, IF_EQUAL);
    ADD_CODE(code, "\x48\x83\xc0\x18"); /* add $24, %rax */
    store_top(code);
    ADD_CODE(code, "\x48\x89\x08"); /* mov %rcx, (%rax) */
    ADD_CODE(code, "\x48\xb9");     /* movabs $call, %rcx */
    add_bytes(code, &(Addr){(Addr)call}, sizeof(Addr));
    ADD_CODE(code, "\x48\x89\x48\x08");         /* mov %rcx, 8(%rax) */
    ADD_CODE(code, "\x31\xc9\x48\x89\x48\x10"); /* xor %ecx, %ecx; mov %rcx, 16(%rax) */
}

static void emit_leaving(IRSB *block, const VexGuestLayout *layout) {
    splice *leaving = emit_splice(block, leave_from_splice, NULL);
    machine_code *code = &leaving->code;
    load_top_and_stack_pointer(code, layout);
    ADD_CODE(code, "\x48\x39\x08"); /* cmp %rcx, (%rax) */
    add_jump_to_helper(leaving, IF_UNEQUAL);
    ADD_CODE(code, "\x48\x83\xe8\x18"); /* sub $24, %rax */
    store_top(code);
}
#else
static void enter_call(Addr stack_pointer, const location *call) {
    push_call(stack_pointer + PUSHED_BY_CALL, call);
}

static void leave_call(Addr stack_pointer, Addr target) {
    if (LIKELY(running_calls.top->stack_pointer == stack_pointer))
        running_calls.top--;
    else
        return_elsewhere(stack_pointer, target);
}

static void emit_entering(IRSB *block, const VexGuestLayout *layout, const location *call) {
    IRExpr *stack_pointer = emit_stack_pointer(block, layout);
    EMIT_CALL(block, enter_call, mkIRExprVec_2(stack_pointer, mkIRExpr_HWord((HWord)call)), NULL);
}

static void emit_leaving(IRSB *block, const VexGuestLayout *layout) {
    EMIT_CALL(block, leave_call, mkIRExprVec_2(emit_stack_pointer(block, layout), block->next),
              NULL);
}
#endif

/* Whether a value is the stack pointer, moved as a function does for its own frame. `relative` has
 * the answer for each earlier temporary. */
static bool is_relative(const IRExpr *value, const bool *relative, const VexGuestLayout *layout) {
    if (value->tag == Iex_Get)
        return value->Iex.Get.offset == layout->offset_SP;
    if (value->tag == Iex_RdTmp)
        return relative[value->Iex.RdTmp.tmp];
    if (value->tag != Iex_Binop || value->Iex.Binop.arg1->tag != Iex_RdTmp)
        return false;
    IROp operation = value->Iex.Binop.op;
    bool is_constant = value->Iex.Binop.arg2->tag == Iex_Const;
    return relative[value->Iex.Binop.arg1->Iex.RdTmp.tmp] &&
           (operation == Iop_Sub64 ||
            (is_constant && (operation == Iop_Add64 || operation == Iop_And64)));
}

static bool assigns_stack_pointer(const IRSB *block, const VexGuestLayout *layout) {
    bool *relative = VG_(calloc)("papikit.temporaries", (SizeT)block->tyenv->types_used + 1, 1);
    bool assigns = false;
    for (Int i = 0; i < block->stmts_used; i++) {
        const IRStmt *each = block->stmts[i];
        if (each->tag == Ist_WrTmp)
            relative[each->Ist.WrTmp.tmp] = is_relative(each->Ist.WrTmp.data, relative, layout);
        else if (each->tag == Ist_Put && each->Ist.Put.offset == layout->offset_SP)
            assigns |= !is_relative(each->Ist.Put.data, relative, layout);
    }
    VG_(free)(relative);
    return assigns;
}

/* longjmp, exceptions and coroutines load the stack pointer and then jump. Other
 * jumps are left alone, so they cost nothing. */
IRExpr *emit_before_transfer(IRSB *block, const IRSB *original, const VexGuestLayout *layout) {
    return original->jumpkind == Ijk_Boring && assigns_stack_pointer(original, layout)
               ? emit_stack_pointer(block, layout)
               : NULL;
}

void emit_transfer(IRSB *block, const VexGuestLayout *layout, IRExpr *before, Addr last,
                   Addr next) {
    if (block->jumpkind == Ijk_Call) {
        location *call = location_of(last);
        call->call_length = (uint8_t)(next - last);
        if (VG_(am_find_nsegment)(next))
            location_of(next)->follows_call = true;
        emit_entering(block, layout, call);
    } else if (block->jumpkind == Ijk_Ret) {
        emit_leaving(block, layout);
    } else if (before && block->next->tag == Iex_Const) {
        EMIT_CALL(block, jump_directly, mkIRExprVec_2(emit_stack_pointer(block, layout), before),
                  NULL);
    } else if (before) {
        EMIT_CALL(block, jump_elsewhere,
                  mkIRExprVec_3(emit_stack_pointer(block, layout), block->next, before), NULL);
    }
}
