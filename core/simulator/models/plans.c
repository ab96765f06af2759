/* Making a plan of each stretch of a block, from the flow of values through its IR.
 *
 * Valgrind splits an instruction into many operations, so within one the slowest counts, and not
 * their sum. An instruction's writes to registers take effect at its end. */
#include "models.h"

/* A plan ends early rather than run out of room. An instruction can write every register. */
enum { TASKS_IN_RESERVE = 5 * REGISTER_SLOTS };

typedef struct value {
    path inputs;      /* of its instruction */
    uint16_t latency; /* and from there */
    uint16_t instruction, stretch;
    bool is_indexed; /* its instruction made it of two registers */
    bool is_vector;  /* it lies in a vector register */
} value;

static IRSB *block;
static value *temporaries;
static task_list tasks;
static path registers[REGISTER_SLOTS];
static uint16_t instruction_number, stretch_number;

static struct stretch_facts {
    Addr address, slowest;
    access first_fetch;
    ticks longest_latency, extra_ticks, busy[UNITS];
    uint32_t instructions, accesses;
} so_far;

static struct instruction_facts {
    Addr address;
    instruction decoded;
    operation slowest;
    bool has_loaded, has_stored, has_computed, uses_vectors;
    bool loops; /* it is a conditional branch that leads backwards */
    uint32_t first_task;
    path loaded, quotient, condition;
    value stored;
    IRTemp awaits_load;
    uint32_t write_count;
    slot writes[REGISTER_SLOTS];
} current;

static path written[REGISTER_SLOTS]; /* for each of the current instruction's `writes` */

static void begin_stretch(void) {
    so_far = (struct stretch_facts){.address = current.address, .slowest = current.address};
    current.loaded = current.quotient = (path){0};
    tasks.count = current.first_task = 0;
    stretch_number++;
    for (slot each = 0; each < (slot)REGISTER_SLOTS; each++)
        registers[each] = path_from(each);
}

void begin_planning(IRSB *instrumented) {
    block = instrumented;
    SizeT size = (SizeT)block->tyenv->types_used * sizeof *temporaries;
    temporaries = VG_(memset)(LibVEX_Alloc(size), 0, size);
    current = (struct instruction_facts){0};
    instruction_number = stretch_number = 0;
    begin_stretch();
}

/* ---- Values ---- */

static value new_value(path inputs) {
    return (value){inputs, .instruction = instruction_number, .stretch = stretch_number};
}

static value value_of(const IRExpr *atom) {
    if (atom->tag != Iex_RdTmp || temporaries[atom->Iex.RdTmp.tmp].stretch != stretch_number)
        return new_value((path){0});
    value found = temporaries[atom->Iex.RdTmp.tmp];
    if (found.instruction == instruction_number)
        return found;
    value earlier = new_value(delayed(found.inputs, found.latency));
    earlier.is_vector = found.is_vector;
    return earlier;
}

static path path_to(value self) {
    return delayed(self.inputs, self.latency);
}

/* `ignored` has a bit for each operand that is none of the instruction's own. */
static value combined(IRExpr *const *operands, UInt ignored) {
    value sum = new_value((path){0});
    int variables = 0;
    for (; *operands; operands++, ignored >>= 1) {
        if (ignored & 1)
            continue;
        value each = value_of(*operands);
        variables += (*operands)->tag == Iex_RdTmp;
        sum.inputs = joined(&tasks, sum.inputs, each.inputs);
        sum.latency = (uint16_t)later(sum.latency, each.latency);
        sum.is_indexed |= each.is_indexed || variables > 1;
        sum.is_vector |= each.is_vector;
    }
    return sum;
}

#define COMBINED(...) combined((IRExpr *[]){__VA_ARGS__, NULL}, 0)

static value operands_of(const IRExpr *self) {
    switch (self->tag) {
    case Iex_Get: {
        slot source = register_at(self->Iex.Get.offset).slot;
        value found = new_value(registers[source]);
        found.is_vector = source >= FIRST_VECTOR_SLOT;
        return found;
    }
    case Iex_GetI:
        return new_value(registers[X87_SLOT]);
    case Iex_Load:
        return new_value(current.loaded);
    case Iex_Unop:
        return value_of(self->Iex.Unop.arg);
    case Iex_Binop:
        return COMBINED(self->Iex.Binop.arg1, self->Iex.Binop.arg2);
    case Iex_Triop: {
        const IRTriop *three = self->Iex.Triop.details;
        return COMBINED(three->arg1, three->arg2, three->arg3);
    }
    case Iex_Qop: {
        const IRQop *four = self->Iex.Qop.details;
        return COMBINED(four->arg1, four->arg2, four->arg3, four->arg4);
    }
    case Iex_ITE:
        return COMBINED(self->Iex.ITE.cond, self->Iex.ITE.iftrue, self->Iex.ITE.iffalse);
    case Iex_CCall: /* The mask has the old flags that an inc or a rol merely keeps. */
        return combined(self->Iex.CCall.args, self->Iex.CCall.cee->mcx_mask);
    default:
        return value_of(self);
    }
}

static task *add_own_task(task_kind kind, path start) {
    task *added = add_task(&tasks, kind, start);
    added->offset = (uint16_t)(current.address - so_far.address);
    return added;
}

static path divided(path operands, operation kind) {
    if (current.quotient.inputs[0] == ALWAYS_READY) {
        task *added = add_own_task(TASK_DIVIDE, operands);
        added->latency = (uint8_t)(costs_of[kind].latency / TICKS);
        added->busy = costs_of[kind].busy;
        current.quotient = path_from(added->result);
    }
    return current.quotient;
}

static void note_operation(operation kind) {
    if (kind > current.slowest)
        current.slowest = kind;
}

static value computed(const IRExpr *expression, IRType type) {
    value result = operands_of(expression);
    operation kind =
        current.decoded.is_fast_string ? MOVE : operation_of(expression, type, &current.decoded);
    note_operation(kind);
    result.is_vector |= type >= Ity_F16;
    if (costs_of[kind].unit == DIVIDER)
        return new_value(divided(result.inputs, kind));
    /* Valgrind moves a comparison into the instruction that uses its flags, such as a cmov. */
    if (type == Ity_I1 && kind == INTEGER && current.decoded.branch == NO_BRANCH)
        result.inputs = delayed(result.inputs, costs_of[INTEGER].latency);
    result.latency = (uint16_t)later(result.latency, costs_of[kind].latency);
    return result;
}

static void write_register(register_part part, value result) {
    current.has_computed |= result.latency && part.slot != FLAGS_SLOT;
    current.uses_vectors |= part.slot >= FIRST_VECTOR_SLOT;
    uint32_t i = 0;
    while (i < current.write_count && current.writes[i] != part.slot)
        i++;
    if (i == current.write_count) {
        current.writes[current.write_count++] = part.slot;
        written[part.slot] = part.is_lowest ? (path){0} : registers[part.slot];
    }
    written[part.slot] = joined(&tasks, written[part.slot], path_to(result));
}

static void plan_put(register_part part, const IRExpr *data) {
    if (part.slot == ALWAYS_READY || (!part.is_lowest && data->tag == Iex_Const))
        return;
    value result = value_of(data);
    if (result.is_vector && part.slot >= FIRST_INTEGER_SLOT && part.slot < FIRST_VECTOR_SLOT) {
        note_operation(VECTOR_TO_INTEGER);
        result.latency = (uint16_t)later(result.latency, costs_of[VECTOR_TO_INTEGER].latency);
    }
    write_register(part, result);
    /* Valgrind hands later instructions the temporary, in place of the register. */
    if (data->tag == Iex_RdTmp && part.slot >= FIRST_INTEGER_SLOT)
        temporaries[data->Iex.RdTmp.tmp].is_vector = part.slot >= FIRST_VECTOR_SLOT;
}

/* ---- Ending a stretch ---- */

/* Only the rest of an instruction shows whether its accesses were for a vector register. */
static void end_accesses(void) {
    bool is_vector = current.uses_vectors;
    for (task *each = tasks.tasks + current.first_task; each < tasks.tasks + tasks.count; each++)
        if (each->kind == TASK_LOAD && is_vector)
            each->latency = VECTOR_LOAD_EXTRA;
    if (current.decoded.is_fast_string)
        return;
    if (current.has_loaded)
        so_far.busy[LOAD_UNITS] += TICKS / (is_vector ? VECTOR_LOADS_A_CYCLE : LOADS_A_CYCLE);
    if (current.has_stored)
        so_far.busy[STORE_UNITS] += TICKS / (is_vector ? VECTOR_STORES_A_CYCLE : STORES_A_CYCLE);
}

static void end_instruction(void) {
    end_accesses();
    /* Adding up an address takes no integer unit. */
    if (current.slowest == INTEGER && !current.has_computed &&
        current.decoded.branch != CONDITIONAL)
        current.slowest = MOVE;
    for (uint32_t i = 0; i < current.write_count; i++)
        registers[current.writes[i]] = written[current.writes[i]];
    const operation_costs *costs = &costs_of[current.slowest];
    if (costs->unit != DIVIDER)
        so_far.busy[costs->unit] += costs->busy;
    if (costs->unit > MULTIPLIER)
        so_far.busy[VECTOR_UNITS] += costs_of[VECTOR].busy;
    ticks latency = costs->latency + (current.has_loaded ? L1_LATENCY * TICKS : 0);
    if (latency > so_far.longest_latency) {
        so_far.longest_latency = latency;
        so_far.slowest = current.address;
    }
    current.write_count = 0;
    current.slowest = MOVE;
    current.has_loaded = current.has_stored = false;
}

static ticks issue_time(ticks lost_slots) {
    ticks slots = so_far.instructions + lost_slots;
    return (slots * TICKS + ISSUE_WIDTH / 2) / ISSUE_WIDTH + so_far.extra_ticks;
}

static void set_ticks(plan *self) {
    static const uint16_t taken_cycles[] = {[CONDITIONAL] = TAKEN_CYCLES,
                                            [DIRECT] = TAKEN_CYCLES,
                                            [INDIRECT] = INDIRECT_CYCLES,
                                            [RETURN] = CALL_CYCLES};
    branch_kind branch = current.decoded.branch;
    bool is_call = branch == DIRECT && block->jumpkind == Ijk_Call;
    /* A string instruction leaves its block once, when it has finished. */
    ticks leaving = current.decoded.is_fast_string ? STRING_START * TICKS : 0;
    self->issue_ticks[0] = capped(issue_time(0));
    self->issue_ticks[1] = capped(issue_time(branch && !current.loops ? TAKEN_SLOTS : 0) + leaving);
    self->fetch_ticks[1] = (is_call ? CALL_CYCLES : taken_cycles[branch]) * TICKS;
    self->unit_ticks = branch == NO_BRANCH ? 0 : TICKS / BRANCHES_A_CYCLE;
    for (int each = NO_UNIT + 1; each < UNITS; each++)
        self->unit_ticks = capped(later(self->unit_ticks, so_far.busy[each]));
}

static void emit_plan(task_kind last, IRExpr *outcome) {
    end_instruction();
    end_tasks(&tasks, registers, last, current.condition);
    tasks.tasks[tasks.count - 1].offset = (uint16_t)(current.address - so_far.address);
    plan heading;
    VG_(memset)(&heading, 0, sizeof heading); /* Plans are compared byte by byte. */
    heading.address = so_far.address;
    heading.slowest = profiled_costs ? location_of(so_far.slowest) : NULL;
    heading.key = (uint32_t)branch_key(current.address);
    heading.first_fetch = so_far.first_fetch;
    heading.instructions = (uint16_t)so_far.instructions;
    set_ticks(&heading);
    IRExpr *kept = mkIRExpr_HWord((HWord)keep_plan(&heading, &tasks));
    EMIT_CALL(block, run_plan, mkIRExprVec_2(kept, outcome), NULL);
    current.condition = (path){0};
    begin_stretch();
}

void plan_conditional(IRExpr *taken) {
    emit_plan(TASK_CONDITIONAL, taken);
}

void plan_indirect(IRExpr *target) {
    current.condition = path_to(value_of(target));
    emit_plan(TASK_INDIRECT, target);
}

void plan_exit(IRExpr *guard) {
    emit_plan(TASK_END, emit_value(block, Ity_I64, IRExpr_Unop(Iop_1Uto64, guard)));
}

void end_planning(IRJumpKind jump) {
    if (jump == Ijk_Sys_syscall || jump == Ijk_ClientReq)
        emit_plan(TASK_DRAIN, mkIRExpr_HWord(0));
    else if (so_far.instructions || tasks.count || so_far.first_fetch.size)
        emit_plan(TASK_END, mkIRExpr_HWord(!current.decoded.is_fast_string));
}

/* ---- Instructions and statements ---- */

void plan_instruction(Addr address, UInt length, instruction decoded, bool is_on_new_line) {
    end_instruction();
    current = (struct instruction_facts){address, decoded, .first_task = tasks.count,
                                         .awaits_load = IRTemp_INVALID};
    instruction_number++;
    bool is_first = !so_far.instructions && !tasks.count && !so_far.first_fetch.size;
    if (is_first)
        so_far.address = so_far.slowest = address;
    bool is_fused = decoded.branch == CONDITIONAL && so_far.instructions;
    so_far.instructions += !is_fused && !decoded.is_fast_string;
    access fetch = {(uint8_t)length, .kind = FETCH};
    if (is_on_new_line && is_first)
        so_far.first_fetch = fetch;
    else if (is_on_new_line)
        add_own_task(TASK_FETCH, (path){0})->what = fetch;
}

/* A lane that is masked off gets the address 0. */
static void emit_address(IRExpr *address, IRExpr *guard) {
    if (guard)
        address = emit_value(block, Ity_I64, IRExpr_ITE(guard, address, mkIRExpr_HWord(0)));
    IRExpr *place = mkIRExpr_HWord((HWord)&accessed[so_far.accesses++]);
    addStmtToIRSB(block, IRStmt_Store(Iend_LE, place, address));
}

static void plan_load(access what, value address) {
    task *added = add_own_task(TASK_LOAD, address.inputs);
    added->what = what;
    added->latency = address.is_indexed * INDEXED_LOAD_EXTRA;
    current.loaded = path_from(added->result);
    if (current.awaits_load != IRTemp_INVALID)
        temporaries[current.awaits_load] = new_value(current.loaded);
    if (current.decoded.gathers)
        so_far.busy[LOAD_UNITS] += GATHERED_CYCLES * TICKS;
    current.has_loaded = true;
}

static void plan_store(access what, value address) {
    task_kind kind = current.stored.is_vector ? TASK_VECTOR_STORE : TASK_STORE;
    task *added = add_own_task(what.kind == STORE ? kind : TASK_HINT, path_to(current.stored));
    bool is_renamed = !address.is_indexed && !current.stored.is_vector && what.size >= 4;
    added->what = what;
    added->latency = is_renamed ? RENAMED_LATENCY : FORWARDED_LATENCY;
    if (current.decoded.is_fast_string)
        so_far.extra_ticks += what.size * TICKS / STRING_BYTES;
    current.has_computed |= current.stored.latency > 0;
    current.uses_vectors |= current.stored.is_vector;
    current.has_stored = true;
}

/* Adding up an address is part of a load's latency, so only the registers' times count. */
void plan_access(IRExpr *address, access what, IRExpr *guard) {
    emit_address(address, guard);
    if (what.kind == LOAD)
        plan_load(what, value_of(address));
    else if (what.kind == PREFETCH)
        add_own_task(TASK_HINT, value_of(address).inputs)->what = what;
    else
        plan_store(what, value_of(address));
}

/* The register that a helper uses in place, other than as `unless`; or ALWAYS_READY. */
static register_part helpers_register(const IRDirty *helper, Int index, IREffect unless) {
    return helper->fxState[index].fx == unless ? (register_part){.slot = ALWAYS_READY}
                                               : register_at(helper->fxState[index].offset);
}

/* Of the instructions that need such a helper, those that take time in practice are AES's. */
static void plan_helper(const IRDirty *helper) {
    value result = combined(helper->args, 0);
    for (Int i = 0; i < helper->nFxState; i++)
        result.inputs =
            joined(&tasks, result.inputs, registers[helpers_register(helper, i, Ifx_Write).slot]);
    note_operation(CIPHER_ROUND);
    result.latency = costs_of[CIPHER_ROUND].latency;
    for (Int i = 0; i < helper->nFxState; i++)
        if (helpers_register(helper, i, Ifx_Read).slot != ALWAYS_READY)
            write_register(helpers_register(helper, i, Ifx_Read), result);
    current.awaits_load = helper->tmp;
    if (helper->tmp != IRTemp_INVALID)
        temporaries[helper->tmp] = result;
}

/* Valgrind may have swapped a branch's two ways, so either can be its target. */
static void plan_condition(const IRExpr *guard, const IRConst *one_way) {
    Addr other_way = block->next->tag == Iex_Const ? block->next->Iex.Const.con->Ico.U64 : ~0UL;
    current.condition = path_to(value_of(guard));
    current.loops = earlier(one_way->Ico.U64, other_way) <= current.address;
}

void plan_statement(const IRStmt *statement) {
    if (tasks.count > MOST_TASKS - TASKS_IN_RESERVE)
        emit_plan(TASK_END, mkIRExpr_HWord(0));
    current.awaits_load = IRTemp_INVALID;
    current.stored = (value){0};
    switch (statement->tag) {
    case Ist_WrTmp: {
        IRTemp target = statement->Ist.WrTmp.tmp;
        temporaries[target] = computed(statement->Ist.WrTmp.data, block->tyenv->types[target]);
        break;
    }
    case Ist_Put:
        plan_put(register_at(statement->Ist.Put.offset), statement->Ist.Put.data);
        break;
    case Ist_PutI:
        if (statement->Ist.PutI.details->descr->elemTy == Ity_F64)
            plan_put((register_part){X87_SLOT, true}, statement->Ist.PutI.details->data);
        break;
    case Ist_Store:
        current.stored = value_of(statement->Ist.Store.data);
        break;
    case Ist_StoreG:
        current.stored = value_of(statement->Ist.StoreG.details->data);
        break;
    case Ist_LoadG:
        current.awaits_load = statement->Ist.LoadG.details->dst;
        break;
    case Ist_Dirty:
        plan_helper(statement->Ist.Dirty.details);
        break;
    case Ist_CAS:
        current.awaits_load = statement->Ist.CAS.details->oldLo;
        so_far.extra_ticks += ATOMIC_CYCLES * TICKS;
        break;
    case Ist_MBE:
        so_far.extra_ticks += ATOMIC_CYCLES * TICKS;
        break;
    case Ist_Exit:
        if (current.decoded.branch == CONDITIONAL)
            plan_condition(statement->Ist.Exit.guard, statement->Ist.Exit.dst);
        break;
    default:
        break;
    }
}
