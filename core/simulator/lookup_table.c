/* A miss in a runtime's table of recent lookups costs a baseline the same as a hit.
 *
 * Such a table is indexed by addresses, so the heap decides whether two keys in one loop evict each
 * other. An optimised runtime inlines the lookup, which leaves no function to price, so it is known
 * by what it does. It masks a hash and loads the entry's tag, and a miss ends by storing a tag.
 *
 * A miss that no table could avoid keeps its real cost: that of a new key, or a key's new tag. */
#include "models/models.h"

static sim_lookup_table declared;

static struct {
    Addr tag;
    sim_thread *record;
    cost_mark began;
} latest;

/* A miss whose key may not be stored yet. It is by the next return. */
static struct {
    Addr entry; /* or 0 */
    sim_thread *record;
    cost_mark began, ended;
} pending;

enum { REMEMBERED = 1 << 15, KEY_OFFSET = 8 };

/* Both are indexed by a hash. What they lose costs one more real miss. */
static struct known_key {
    Addr address;
    uint64_t identity;
} known_keys[REMEMBERED];
static uint64_t known_lookups[REMEMBERED];

enum sim_answer declare_lookup_table(const sim_lookup_table *given) {
    if (!is_readable((Addr)given, sizeof *given) || !given->entry_bytes)
        return SIM_BAD_REQUEST;
    if (given->entries != declared.entries)
        translate_again();
    declared = *given;
    return SIM_OK;
}

static struct known_key *place_of_key(Addr key) {
    return &known_keys[mixed(key) / (~0UL / REMEMBERED + 1)];
}

void forget_key(Addr allocated) {
    if (declared.entries && place_of_key(allocated)->address == allocated)
        place_of_key(allocated)->address = 0;
}

/* Returns whether this tag and key were known already. */
static bool remember_lookup(Addr entry) {
    static uint64_t keys_so_far;
    Addr key =
        declared.entry_bytes < KEY_OFFSET + sizeof key ? entry : *(Addr *)(entry + KEY_OFFSET);
    struct known_key *known = place_of_key(key);
    if (known->address != key)
        *known = (struct known_key){key, ++keys_so_far};
    uint64_t lookup = known->identity << 32 | *(uint32_t *)entry;
    uint64_t *place = &known_lookups[mixed(lookup) / (~0UL / REMEMBERED + 1)];
    bool was_known = *place == lookup;
    *place = lookup;
    return was_known;
}

static void price_miss(void) {
    if (is_readable(pending.entry, declared.entry_bytes) &&
        (remember_lookup(pending.entry) || declared.is_trial))
        add_excess(pending.record, pending.began, pending.ended, declared.price);
    pending.entry = 0;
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
    if (pending.entry)
        price_miss();
    if (running == latest.record) {
        pending.entry = latest.tag;
        pending.record = running;
        pending.began = latest.began;
        pending.ended = mark_within_block(running, unsettled);
    }
    latest.tag = 0;
}

static bool is_mask(const IRExpr *value) {
    if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const)
        return false;
    const IRConst *mask = value->Iex.Binop.arg2->Iex.Const.con;
    return (value->Iex.Binop.op == Iop_And32 && mask->Ico.U32 == declared.entries - 1) ||
           (value->Iex.Binop.op == Iop_And64 && mask->Ico.U64 == declared.entries - 1);
}

void emit_lookup_return(IRSB *block) {
    if (declared.entries)
        EMIT_CALL(
            block, price_miss, mkIRExprVec_0(),
            emit_unequal(block, emit_load(block, Ity_I64, &pending.entry), mkIRExpr_HWord(0)));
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
