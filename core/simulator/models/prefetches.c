/* Marking software prefetches, for which valgrind makes no IR. As in load_marks.c, the mark goes in
 * before the optimiser runs, so that it can read the registers. */
#include "models.h"

static IRExpr *emit_register(IRSB *block, Int offset) {
    return offset ? emit_value(block, Ity_I64, IRExpr_Get(offset, Ity_I64)) : mkIRExpr_HWord(0);
}

void mark_prefetch(IRSB *block, Addr instruction, UInt length) {
    address_form form;
    if (!length || !decode_prefetch((const UChar *)instruction, length, &form))
        return;
    IRExpr *index = emit_binary(block, Iop_Shl64, emit_register(block, form.index),
                                IRExpr_Const(IRConst_U8(form.shift)));
    IRExpr *address = emit_binary(block, Iop_Add64, emit_register(block, form.base), index);
    address = emit_binary(block, Iop_Add64, address, mkIRExpr_HWord((HWord)form.displacement));
    addStmtToIRSB(block, IRStmt_AbiHint(address, -PREFETCH_MARK, address));
}
