/* Marking each load before valgrind's optimiser runs, since that removes those whose value cannot
 * matter, as in `and $0, (%rax)` or `ldr xzr, [x0]`. A mark is a hint with a length below zero,
 * which the optimiser keeps and instrument.c removes. */
#include "tool.h"

static IRSB *with_marks(const IRSB *original) {
    IRSB *block = deepCopyIRSBExceptStmts(original);
    for (Int i = 0; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];
        if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
            const IRExpr *load = statement->Ist.WrTmp.data;
            IRExpr *address = load->Iex.Load.addr;
            addStmtToIRSB(block,
                          IRStmt_AbiHint(address, -sizeofIRType(load->Iex.Load.ty), address));
        }
        addStmtToIRSB(block, statement);
        if (statement->tag == Ist_IMark && translated_models() & SIM_CACHES)
            mark_prefetch(block, statement->Ist.IMark.addr, statement->Ist.IMark.len);
    }
    return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
IRSB *__real_do_iropt_BB(IRSB *block, void *specialise, void *needs_precision,
                         VexRegisterUpdates updates, Addr address, VexArch guest);

IRSB *__wrap_do_iropt_BB(IRSB *block, void *specialise, void *needs_precision,
                         VexRegisterUpdates updates, Addr address, VexArch guest) {
    return __real_do_iropt_BB(with_marks(block), specialise, needs_precision, updates, address,
                              guest);
}
/* NOLINTEND(bugprone-reserved-identifier) */
