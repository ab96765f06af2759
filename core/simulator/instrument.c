/* Adding the counting to a block as valgrind translates it.
 *
 * Costs that are known now are summed over each stretch of the block, and added where control can
 * leave it. For a profile, the stretch's runs are counted at the same point, so the two agree even
 * if an instruction faults. */
#include "machine/machine.h"
#include "profile/profile.h"

#include <pub_tool_guest.h>
#include <pub_tool_threadstate.h>

typedef struct translation {
    IRSB *block;
    uint32_t models;
    uint32_t costs[SIM_COSTS]; /* of the stretch so far */
    stretch profiled;
    bool has_branched, has_masked;
    Addr fetched_line;
    struct {
        Addr address, next;
        branch_kind branch; /* NO_BRANCH once it has been modelled */
        IRExpr *loaded;     /* the address of its latest load, or NULL */
        bool has_stored, is_marked, cannot_load, cannot_store, is_streaming;
        bool repeats; /* valgrind runs it again for each turn, so it counts as it is left */
    } current;
} translation;

/* Tells the models whose misses and mispredictions they are about to count. */
static void mark_for_models(translation *self) {
    if (!self->current.is_marked)
        emit_modelled_instruction(self->block, self->current.address);
    self->current.is_marked = true;
}

#define CALL_MODEL(self, model, arguments, guard)                                                  \
    (mark_for_models(self), EMIT_CALL((self)->block, model, arguments, guard))

static void settle(translation *self) {
    if (profiled_costs)
        add_step(&self->profiled, self->current.address, self->costs);
    bool branches =
        self->costs[SIM_CONDITIONAL_BRANCHES] || self->costs[SIM_UNCONDITIONAL_BRANCHES];
    emit_costs(self->block, self->costs, !self->has_branched && !checks_for_overflow);
    self->has_branched |= branches;
    /* After the stores above, so that any load that can fault has been done. */
    if (profiled_costs)
        emit_stretch(self->block, &self->profiled);
}

/* Before each exit, once all that led there has been counted. */
static void emit_overflow_check(translation *self) {
    if (checks_for_overflow)
        EMIT_CALL(self->block, check_for_overflow,
                  mkIRExprVec_1(mkIRExpr_HWord(self->current.address)), NULL);
}

static void count_arithmetic(translation *self, instruction decoded) {
    unsigned operations = decoded.arithmetic == SIM_FUSED ? 2 * decoded.lanes : decoded.lanes;
    self->costs[decoded.arithmetic]++;
    self->costs[SIM_DOUBLE_OPERATIONS + decoded.precision] += operations;
    self->costs[SIM_DOUBLE_VECTORS + decoded.precision] += decoded.lanes > 1;
}

/* `happened` is a word that is 0 or 1. */
static void count_if(translation *self, enum sim_cost cost, IRExpr *happened) {
    emit_add(self->block, &slice_costs[cost], happened);
    emit_conditional_cost(self->block, self->current.address, cost, happened);
}

static IRExpr **branch_arguments(const translation *self, IRExpr *outcome) {
    return mkIRExprVec_2(mkIRExpr_HWord(branch_key(self->current.address)), outcome);
}

static IRExpr **access_arguments(IRExpr *address, access what) {
    HWord packed = 0;
    VG_(memcpy)(&packed, &what, sizeof what);
    return mkIRExprVec_2(address, mkIRExpr_HWord(packed));
}

/* `taken` is a word that is 0 or 1. */
static void model_conditional(translation *self, IRExpr *taken) {
    if (self->models & SIM_DIRECTIONS)
        count_if(self, SIM_TAKEN_BRANCHES, taken);
    if (self->models & SIM_TIMING)
        plan_conditional(taken);
    else if (self->models & SIM_PREDICTOR)
        CALL_MODEL(self, mispredicts_direction, branch_arguments(self, taken),
                   emit_branch_matters(self->block, branch_key(self->current.address), taken));
    self->current.branch = NO_BRANCH;
}

/* A conditional branch has no exit if valgrind could tell its direction. */
static void end_instruction(translation *self, IRExpr *next) {
    if (self->current.branch == CONDITIONAL) {
        bool falls_through = eqIRAtom(next, mkIRExpr_HWord(self->current.next));
        model_conditional(self, mkIRExpr_HWord(!falls_through));
    } else if (self->current.branch == INDIRECT && self->models & SIM_TIMING) {
        plan_indirect(next);
    } else if (self->current.branch == INDIRECT && self->models & SIM_PREDICTOR) {
        CALL_MODEL(self, mispredicts_target, branch_arguments(self, next), NULL);
    } else if (self->current.repeats) {
        self->costs[SIM_INSTRUCTIONS] += eqIRAtom(next, mkIRExpr_HWord(self->current.next));
    }
}

static void begin_instruction(translation *self, Addr address, UInt length) {
    end_instruction(self, mkIRExpr_HWord(address));
    if (profiled_costs)
        add_step(&self->profiled, self->current.address, self->costs);
    /* One that valgrind could not decode has no length. */
    instruction decoded = length ? decode((const UChar *)address) : (instruction){0};
    self->current = (typeof(self->current)){address,
                                            address + length,
                                            .branch = decoded.branch,
                                            .cannot_load = decoded.cannot_load,
                                            .cannot_store = decoded.cannot_store,
                                            .is_streaming = decoded.is_streaming};
    if (!length)
        return;
    if (decoded.trouble)
        EMIT_CALL(self->block, report_trouble, mkIRExprVec_1(mkIRExpr_HWord(decoded.trouble)),
                  NULL);
    self->current.repeats = decoded.repeats;
    self->costs[SIM_INSTRUCTIONS] += !decoded.repeats;
    if (decoded.branch == CONDITIONAL)
        self->costs[SIM_CONDITIONAL_BRANCHES]++;
    else if (decoded.branch != NO_BRANCH)
        self->costs[SIM_UNCONDITIONAL_BRANCHES]++;
    if (decoded.lanes)
        count_arithmetic(self, decoded);
    /* Fetching from the line of the previous instruction changes nothing in the cache. */
    Addr last_line = (address + length - 1) / LINE_BYTES;
    if (self->models & SIM_TIMING)
        plan_instruction(address, length, decoded, last_line != self->fetched_line);
    else if (self->models & SIM_CACHES && last_line != self->fetched_line)
        CALL_MODEL(self, model_fetch,
                   access_arguments(mkIRExpr_HWord(address), (access){length, .kind = FETCH}),
                   emit_fetch_matters(self->block, address, length));
    self->fetched_line = last_line;
}

static void model_data(translation *self, IRExpr *address, Int size, access what, IRExpr *guard) {
    what.size = size < LINE_BYTES ? size : LINE_BYTES;
    bool was_just_loaded =
        what.kind == STORE && self->current.loaded && eqIRAtom(self->current.loaded, address);
    if (self->models & SIM_TIMING)
        plan_access(address, what, guard);
    else if (self->models & SIM_CACHES && what.kind > STORE)
        CALL_MODEL(self, model_hint, access_arguments(address, what), guard);
    else if (self->models & SIM_CACHES && !was_just_loaded)
        CALL_MODEL(self, model_access, access_arguments(address, what), guard);
}

/* An instruction is one load, into however many valgrind has split it. */
static void count_load(translation *self, IRExpr *address, Int size, IRExpr *guard) {
    if (self->current.cannot_load)
        return;
    self->costs[SIM_LOADS] += !self->current.loaded;
    model_data(self, address, size, (access){.kind = LOAD, .is_further = !!self->current.loaded},
               guard);
    self->current.loaded = address;
}

static void count_store(translation *self, IRExpr *address, Int size, IRExpr *guard) {
    if (self->current.cannot_store)
        return;
    self->costs[SIM_STORES] += !self->current.has_stored;
    access what = {.kind = self->current.is_streaming ? STREAMING_STORE : STORE,
                   .is_further = self->current.has_stored};
    model_data(self, address, size, what, guard);
    self->current.has_stored = true;
}

static Int size_of(const translation *self, const IRExpr *value) {
    return sizeofIRType(typeOfIRExpr(self->block->tyenv, value));
}

static void count_guarded_load(translation *self, const IRLoadG *load) {
    IRType widened, loaded;
    typeOfIRLoadGOp(load->cvt, &widened, &loaded);
    count_load(self, load->addr, sizeofIRType(loaded), load->guard);
}

static void count_helper(translation *self, const IRDirty *helper) {
    if (helper->mFx == Ifx_Read || helper->mFx == Ifx_Modify)
        count_load(self, helper->mAddr, helper->mSize, helper->guard);
    if (helper->mFx == Ifx_Write || helper->mFx == Ifx_Modify)
        count_store(self, helper->mAddr, helper->mSize, helper->guard);
}

static void count_swap(translation *self, const IRCAS *swap) {
    Int size = size_of(self, swap->dataLo) * (swap->dataHi ? 2 : 1);
    count_load(self, swap->addr, size, NULL);
    count_store(self, swap->addr, size, NULL);
}

static void count_exclusive(translation *self, const IRStmt *statement) {
    IRExpr *address = statement->Ist.LLSC.addr, *stored = statement->Ist.LLSC.storedata;
    if (stored)
        count_store(self, address, size_of(self, stored), NULL);
    else
        count_load(self, address, size_of(self, IRExpr_RdTmp(statement->Ist.LLSC.result)), NULL);
}

static void count_exit(translation *self, const IRStmt *side_exit) {
    /* Many vector instructions check their alignment, and all but never leave here. */
    if (side_exit->Ist.Exit.jk == Ijk_SigSEGV || side_exit->Ist.Exit.jk == Ijk_SigBUS)
        return;
    settle(self);
    IRExpr *taken = side_exit->Ist.Exit.guard;
    bool leads_to_next = side_exit->Ist.Exit.dst->Ico.U64 == self->current.next;
    if (self->current.repeats && leads_to_next)
        count_if(self, SIM_INSTRUCTIONS,
                 emit_value(self->block, Ity_I64, IRExpr_Unop(Iop_1Uto64, taken)));
    if (self->current.branch != CONDITIONAL) {
        if (self->models & SIM_TIMING)
            plan_exit(side_exit->Ist.Exit.guard);
        return;
    }
    if (leads_to_next)
        taken = emit_value(self->block, Ity_I1, IRExpr_Unop(Iop_Not1, taken));
    model_conditional(self, emit_value(self->block, Ity_I64, IRExpr_Unop(Iop_1Uto64, taken)));
}

static void count_statement(translation *self, const IRStmt *statement) {
    if (self->models & SIM_TIMING)
        plan_statement(statement);
    emit_lookup_step(self->block, statement, self->costs[SIM_INSTRUCTIONS], &self->has_masked);
    switch (statement->tag) {
    case Ist_IMark:
        begin_instruction(self, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        break;
    case Ist_AbiHint:
        if (marked_load_size(statement) == PREFETCH_MARK)
            model_data(self, statement->Ist.AbiHint.base, 1, (access){.kind = PREFETCH}, NULL);
        else if (marked_load_size(statement))
            count_load(self, statement->Ist.AbiHint.base, marked_load_size(statement), NULL);
        break;
    case Ist_Store:
        count_store(self, statement->Ist.Store.addr, size_of(self, statement->Ist.Store.data),
                    NULL);
        break;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        count_store(self, store->addr, size_of(self, store->data), store->guard);
        break;
    }
    case Ist_LoadG:
        count_guarded_load(self, statement->Ist.LoadG.details);
        break;
    case Ist_Dirty:
        if (redirect_counter(statement->Ist.Dirty.details))
            settle(self);
        count_helper(self, statement->Ist.Dirty.details);
        break;
    case Ist_CAS:
        count_swap(self, statement->Ist.CAS.details);
        break;
    case Ist_LLSC:
        count_exclusive(self, statement);
        break;
    case Ist_Exit:
        count_exit(self, statement);
        break;
    default:
        break;
    }
}

static void note_undecoded(Addr address) {
    report_trouble(trouble_with((const UChar *)address));
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word) {
    translation self = {.block = deepCopyIRSBExceptStmts(original)};
    self.models = emit_timing_switch(self.block, closure->nraddr);
    remove_dead_writes(original, layout);
    IRExpr *stack_pointer =
        profiled_costs ? emit_before_transfer(self.block, original, layout) : NULL;
    if (self.models & SIM_TIMING)
        begin_planning(self.block);
    for (Int i = 0; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];
        if (!self.current.address && statement->tag == Ist_IMark)
            emit_allocator_entry(self.block, layout, statement->Ist.IMark.addr);
        /* What comes before the first instruction is valgrind's own. */
        if (self.current.address || statement->tag == Ist_IMark)
            count_statement(&self, statement);
        if (self.current.address && statement->tag == Ist_Exit)
            emit_overflow_check(&self);
        if (statement->tag != Ist_NoOp && !marked_load_size(statement))
            addStmtToIRSB(self.block, statement);
    }
    end_instruction(&self, original->next);
    if (self.models & SIM_TIMING)
        end_planning(original->jumpkind);
    settle(&self);
    emit_overflow_check(&self);
    if (profiled_costs)
        emit_transfer(self.block, layout, stack_pointer, self.current.address, self.current.next);
    if (original->jumpkind == Ijk_Yield)
        emit_add(self.block, &pauses, mkIRExpr_HWord(1));
    if (original->jumpkind == Ijk_Ret) {
        emit_lookup_return(self.block);
        emit_allocator_return(self.block, layout);
    }
    if (original->jumpkind == Ijk_NoDecode)
        EMIT_CALL(self.block, note_undecoded, mkIRExprVec_1(mkIRExpr_HWord(self.current.address)),
                  NULL);
    else
        list_for_parent(closure->nraddr);
    return self.block;
}

#if defined(VGA_amd64)
/* The linker sends each whole translation here. NOLINTBEGIN(bugprone-reserved-identifier) */
VexTranslateResult __real_LibVEX_Translate(VexTranslateArgs *arguments);

VexTranslateResult __wrap_LibVEX_Translate(VexTranslateArgs *arguments) {
    VexTranslateArgs ours = *arguments;
    check_writable_code(&ours);
    VexTranslateResult result = __real_LibVEX_Translate(&ours);
    finish_splices(ours.host_bytes, ours.host_bytes_used, ours.host_bytes_size);
    return result;
}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif
