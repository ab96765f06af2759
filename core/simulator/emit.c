/* Appending to a block of flat IR, in which every operand is a constant or a temporary. */
#include "tool.h"
#include "valgrind_core.h"

#include <pub_tool_machine.h>

void translate_again(void) {
    VG_(discard_translations)(0x1000, ~(ULong)0xfff, "papikit");
}

IRExpr *emit_value(IRSB *block, IRType type, IRExpr *expression) {
    IRTemp temporary = newIRTemp(block->tyenv, type);
    addStmtToIRSB(block, IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

IRExpr *emit_binary(IRSB *block, IROp operator, IRExpr * left, IRExpr *right) {
    return emit_value(block, Ity_I64, IRExpr_Binop(operator, left, right));
}

IRExpr *emit_load(IRSB *block, IRType type, const void *place) {
    return emit_value(block, type, IRExpr_Load(Iend_LE, type, mkIRExpr_HWord((HWord)place)));
}

IRExpr *emit_unequal(IRSB *block, IRExpr *left, IRExpr *right) {
    return emit_value(block, Ity_I1, IRExpr_Binop(Iop_CmpNE64, left, right));
}

void emit_add(IRSB *block, uint64_t *counter, IRExpr *amount) {
    IRExpr *address = mkIRExpr_HWord((HWord)counter);
    IRExpr *before = emit_value(block, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, address));
    IRExpr *after = emit_value(block, Ity_I64, IRExpr_Binop(Iop_Add64, before, amount));
    addStmtToIRSB(block, IRStmt_Store(Iend_LE, address, after));
}

void emit_call(IRSB *block, const HChar *name, void *helper, IRExpr **arguments, IRExpr *guard) {
    IRDirty *call = unsafeIRDirty_0_N(0, name, VG_(fnptr_to_fnentry)(helper), arguments);
    if (guard)
        call->guard = guard;
    addStmtToIRSB(block, IRStmt_Dirty(call));
}
