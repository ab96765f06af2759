/* A miss in a runtime's table of recent lookups costs a baseline the same as a hit.
 *
 * Such a table is indexed by addresses, so the heap decides whether two keys in one loop evict each
 * other. An optimised runtime inlines the lookup, which leaves no function to price, so it is known
 * by what it does. It masks a hash and loads the entry's tag, and a miss ends by storing a tag. */
#include "tool.h"

static sim_lookup_table declared;

static struct {
    Addr tag;
    sim_thread *record;
    cost_mark began;
} latest;

enum sim_answer declare_lookup_table(const sim_lookup_table *given) {
    if (!is_readable((Addr)given, sizeof *given) || !given->entry_bytes)
        return SIM_BAD_REQUEST;
    if (given->entries != declared.entries)
        translate_again();
    declared = *given;
    return SIM_OK;
}

static cost_mark mark_within_block(const sim_thread *running, UWord unsettled) {
    cost_mark mark = mark_costs(running);
    mark.instructions += unsettled;
    return mark;
}

static void begin_lookup(Addr loaded, UWord unsettled) {
    UWord offset = loaded - declared.address;
    if (offset >= declared.entries * declared.entry_bytes)
        return;
    latest.tag = loaded - offset % declared.entry_bytes;
    latest.record = record_of(VG_(get_running_tid)());
    latest.began = mark_within_block(latest.record, unsettled);
}

static void end_miss(UWord unsettled) {
    sim_thread *running = record_of(VG_(get_running_tid)());
    if (running == latest.record)
        add_excess(running, latest.began, mark_within_block(running, unsettled), declared.price);
    latest.tag = 0;
}

static bool is_mask(const IRExpr *value) {
    if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const)
        return false;
    const IRConst *mask = value->Iex.Binop.arg2->Iex.Const.con;
    return (value->Iex.Binop.op == Iop_And32 && mask->Ico.U32 == declared.entries - 1) ||
           (value->Iex.Binop.op == Iop_And64 && mask->Ico.U64 == declared.entries - 1);
}

void emit_lookup_step(IRSB *block, const IRStmt *statement, uint32_t unsettled, bool *has_masked) {
    if (!declared.entries)
        return;
    if (statement->tag == Ist_WrTmp) {
        const IRExpr *value = statement->Ist.WrTmp.data;
        *has_masked |= is_mask(value);
        if (*has_masked && value->tag == Iex_Load && value->Iex.Load.ty == Ity_I32)
            EMIT_CALL(block, begin_lookup,
                      mkIRExprVec_2(value->Iex.Load.addr, mkIRExpr_HWord(unsettled)), NULL);
    } else if (statement->tag == Ist_Store && statement->Ist.Store.data->tag != Iex_Const &&
               typeOfIRExpr(block->tyenv, statement->Ist.Store.data) == Ity_I32) {
        IRExpr *is_tag = IRExpr_Binop(Iop_CmpEQ64, statement->Ist.Store.addr,
                                      emit_load(block, Ity_I64, &latest.tag));
        EMIT_CALL(block, end_miss, mkIRExprVec_1(mkIRExpr_HWord(unsettled)),
                  emit_value(block, Ity_I1, is_tag));
    }
}
