/* libdw decodes each instruction's rule, and we apply it. Its own unwinder needs a session for each
 * process, and decodes every frame of every sample afresh. */
#include "unwind.h"

#include <stdlib.h>

/* The DWARF operations that compilers and C libraries use in call frame information. */
enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONSTS = 0x11,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST = 0x23,
    OP_SHL = 0x24,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_LIT31 = 0x4f,
    OP_BREG0 = 0x70,
    OP_BREG31 = 0x8f,
    OP_REGX = 0x90,
    OP_BREGX = 0x92,
    OP_CALL_FRAME_CFA = 0x9c,
    OP_STACK_VALUE = 0x9f
};

/* The loader's _start has no rule, and calls from within this many bytes of its beginning. */
enum { ENTRY_CODE_BYTES = 96 };

typedef struct frame_expression {
    const pk_dwarf_op *ops;
    uint32_t length;
    uint32_t target; /* the register that it recovers */
} frame_expression;

struct pk_unwind_rule {
    bool is_outermost, is_signal_frame;
    uint32_t return_register, saved_count;
    frame_expression frame_address; /* the CFA: the stack pointer before the call */
    frame_expression saved[];
};

/* ---- Reading rules ---- */

static frame_expression copy_expression(pk_arena *arena, const pk_dwarf_op *ops, size_t length,
                                        uint32_t target) {
    pk_dwarf_op *copy = pk_arena_take(arena, length * sizeof *ops);
    if (!copy)
        return (frame_expression){0};
    return (frame_expression){memcpy(copy, ops, length * sizeof *ops), (uint32_t)length, target};
}

/* A register with no rule keeps its value. libdw calls some of those undefined, which matters only
 * for the return address: that is how a thread's first frame is marked. */
static const pk_unwind_rule *copy_rule(pk_arena *arena, Dwarf_Frame *frame) {
    const pk_libdw_functions *dw = pk_libdw();
    pk_unwind_rule rule = {0};
    int return_register = dw->dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
    pk_dwarf_op room[3], *ops;
    size_t length;
    if (return_register < 0 || return_register > PK_PROGRAM_COUNTER ||
        dw->dwarf_frame_cfa(frame, &ops, &length) != 0 || !length)
        return NULL;
    rule.return_register = (uint32_t)return_register;
    rule.frame_address = copy_expression(arena, ops, length, PK_STACK_POINTER);
    frame_expression saved[PK_PROGRAM_COUNTER + 1];
    for (uint32_t number = 0; number <= PK_PROGRAM_COUNTER; number++) {
        if (dw->dwarf_frame_register(frame, (int)number, room, &ops, &length) != 0)
            return NULL;
        if (length)
            saved[rule.saved_count++] = copy_expression(arena, ops, length, number);
        else if (number == rule.return_register)
            rule.is_outermost = ops != NULL;
    }
    pk_unwind_rule *copy = pk_arena_take(arena, sizeof rule + rule.saved_count * sizeof *saved);
    if (!copy)
        return NULL;
    *copy = rule;
    memcpy(copy->saved, saved, rule.saved_count * sizeof *saved);
    return copy;
}

static const pk_unwind_rule *rule_in_table(pk_module *module, Dwarf_CFI *table, uint64_t address) {
    Dwarf_Frame *frame;
    if (!table || pk_libdw()->dwarf_cfi_addrframe(table, address, &frame) != 0)
        return NULL;
    const pk_unwind_rule *rule = copy_rule(&module->owner->arena, frame);
    free(frame);
    return rule;
}

/* Asking libdw for .debug_frame reads and inflates all of the debug information, which would hold
 * up sampling, so we look first. */
static bool has_debug_frame(Elf *elf) {
    const pk_libdw_functions *dw = pk_libdw();
    size_t names;
    if (!elf || dw->elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = dw->elf_nextscn(elf, section));) {
        Elf64_Shdr header;
        const char *name =
            dw->gelf_getshdr(section, &header) ? dw->elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && (strcmp(name, ".debug_frame") == 0 || strcmp(name, ".zdebug_frame") == 0))
            return true;
    }
    return false;
}

const pk_unwind_rule *pk_unwind_rule_at(pk_module *module, uint64_t offset) {
    static const pk_unwind_rule outermost = {.is_outermost = true};
    const pk_libdw_functions *dw = pk_libdw();
    uint64_t address, bias;
    if (!pk_module_address(module, offset, &address))
        return NULL;
    const pk_unwind_rule *rule =
        rule_in_table(module, dw->dwfl_module_eh_cfi(module->handle, &bias), address);
    if (!rule && (has_debug_frame(module->elf) || has_debug_frame(module->symbol_file)) &&
        pk_module_is_intact(module))
        rule = rule_in_table(module, dw->dwfl_module_dwarf_cfi(module->handle, &bias), address);
    if (!rule && module->entry && address - module->entry < ENTRY_CODE_BYTES)
        return &outermost;
    return rule;
}

/* ---- Applying them ---- */

static bool read_stack_word(const pk_stack_copy *copy, uint64_t address, uint64_t *word) {
    uint64_t at = address - copy->registers.of[PK_STACK_POINTER];
    if (at >= copy->stack_size || copy->stack_size - at < sizeof *word)
        return false;
    memcpy(word, copy->stack + at, sizeof *word);
    return true;
}

typedef struct frame_machine {
    const pk_stack_copy *copy;
    const pk_registers *registers;
    uint64_t frame_address;
    uint64_t values[8];
    size_t depth;
} frame_machine;

static bool push_value(frame_machine *self, uint64_t value) {
    if (self->depth == PK_COUNT(self->values))
        return false;
    self->values[self->depth++] = value;
    return true;
}

static bool push_register(frame_machine *self, uint64_t number, uint64_t offset) {
    return number <= PK_PROGRAM_COUNTER && push_value(self, self->registers->of[number] + offset);
}

static bool combine_values(uint8_t atom, uint64_t *left, uint64_t right) {
    switch (atom) {
    case OP_DROP:
        return true;
    case OP_AND:
        *left &= right;
        return true;
    case OP_MINUS:
        *left -= right;
        return true;
    case OP_MUL:
        *left *= right;
        return true;
    case OP_PLUS:
        *left += right;
        return true;
    case OP_SHL:
        *left <<= right & 63;
        return true;
    case OP_GE:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool run_operation(frame_machine *self, const pk_dwarf_op *op) {
    uint8_t atom = op->atom;
    if (atom == OP_CALL_FRAME_CFA)
        return push_value(self, self->frame_address);
    if (atom == OP_BREGX || atom == OP_REGX)
        return push_register(self, op->number, atom == OP_BREGX ? op->number2 : 0);
    if (atom >= OP_BREG0 && atom <= OP_BREG31)
        return push_register(self, atom - OP_BREG0, op->number);
    if (atom >= OP_LIT0 && atom <= OP_LIT31)
        return push_value(self, atom - OP_LIT0);
    if (atom >= OP_CONST1U && atom <= OP_CONSTS)
        return push_value(self, op->number);
    if (!self->depth)
        return false;
    uint64_t *top = &self->values[self->depth - 1];
    if (atom == OP_PLUS_UCONST)
        return combine_values(OP_PLUS, top, op->number);
    if (atom == OP_DEREF)
        return read_stack_word(self->copy, *top, top);
    if (atom == OP_STACK_VALUE)
        return true;
    return --self->depth && combine_values(atom, top - 1, *top);
}

static bool evaluate_expression(frame_machine *self, const frame_expression *expression,
                                uint64_t *value) {
    self->depth = 0;
    for (uint32_t i = 0; i < expression->length; i++)
        if (!run_operation(self, &expression->ops[i]))
            return false;
    if (!self->depth)
        return false;
    *value = self->values[self->depth - 1];
    return true;
}

/* For a register that cannot be recovered. No stack has this address, so a later rule that needs it
 * fails. Zero would not do: as a return address it marks the outermost frame. */
enum { UNKNOWN_REGISTER = 1 };

static uint64_t recover_register(frame_machine *self, const frame_expression *saved) {
    uint64_t value;
    if (!evaluate_expression(self, saved, &value))
        return UNKNOWN_REGISTER;
    uint8_t last = saved->ops[saved->length - 1].atom;
    if (last == OP_STACK_VALUE || last == OP_REGX)
        return value;
    /* An epilogue has popped it already, and compilers do not always say so. */
    if (value < self->registers->of[PK_STACK_POINTER] && saved->target != PK_PROGRAM_COUNTER)
        return self->registers->of[saved->target];
    return read_stack_word(self->copy, value, &value) ? value : UNKNOWN_REGISTER;
}

static bool apply_rule(const pk_unwind_rule *rule, const pk_stack_copy *copy,
                       const pk_registers *callee, pk_registers *caller) {
    frame_machine machine = {.copy = copy, .registers = callee};
    if (!evaluate_expression(&machine, &rule->frame_address, &machine.frame_address))
        return false;
    caller->of[PK_STACK_POINTER] = machine.frame_address;
    for (uint32_t i = 0; i < rule->saved_count; i++)
        caller->of[rule->saved[i].target] = recover_register(&machine, &rule->saved[i]);
    caller->of[PK_PROGRAM_COUNTER] = caller->of[rule->return_register];
    return true;
}

/* Both processors keep the caller's frame pointer with the return address just above it. */
static bool follow_frame_pointer(const pk_stack_copy *copy, const pk_registers *callee,
                                 pk_registers *caller) {
    uint64_t frame = callee->of[PK_FRAME_POINTER];
    caller->of[PK_STACK_POINTER] = frame + 16;
    return frame % 8 == 0 && frame >= callee->of[PK_STACK_POINTER] &&
           read_stack_word(copy, frame, &caller->of[PK_FRAME_POINTER]) &&
           read_stack_word(copy, frame + 8, &caller->of[PK_PROGRAM_COUNTER]);
}

pk_step pk_unwind_step(const pk_unwind_rule *rule, const pk_stack_copy *copy,
                       pk_registers *registers) {
    if (rule && rule->is_outermost)
        return PK_STEP_OUTERMOST;
    const pk_registers callee = *registers;
    if (!(rule ? apply_rule(rule, copy, &callee, registers)
               : follow_frame_pointer(copy, &callee, registers)))
        return PK_STEP_FAILED;
#if defined(__aarch64__)
    /* Pointer authentication signs a return address in its top bits. */
    registers->of[PK_PROGRAM_COUNTER] &= ((uint64_t)1 << 48) - 1;
#endif
    if (rule && rule->is_signal_frame)
        return PK_STEP_TO_INTERRUPTED;
    if (rule && !registers->of[PK_PROGRAM_COUNTER])
        return PK_STEP_OUTERMOST;
    uint64_t before = callee.of[PK_STACK_POINTER], after = registers->of[PK_STACK_POINTER];
    bool has_moved = after > before || (after == before && registers->of[PK_PROGRAM_COUNTER] !=
                                                               callee.of[PK_PROGRAM_COUNTER]);
    return has_moved ? PK_STEP_TO_CALLER : PK_STEP_FAILED;
}

/* Its frame is two words, and the second is the return address. The first is the caller's frame
 * pointer, but on x86-64 some releases only pad the stack, and leave that register alone. */
pk_step pk_unwind_trampoline(const pk_stack_copy *copy, pk_registers *registers) {
    uint64_t top = registers->of[PK_STACK_POINTER];
    if (registers->of[PK_FRAME_POINTER] == top)
        return pk_unwind_step(NULL, copy, registers);
    registers->of[PK_STACK_POINTER] = top + 16;
    return read_stack_word(copy, top + 8, &registers->of[PK_PROGRAM_COUNTER]) ? PK_STEP_TO_CALLER
                                                                              : PK_STEP_FAILED;
}
