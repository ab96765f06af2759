/* From copies of stacks to a tree of stacks. Its memory grows with distinct instructions and
 * stacks. */
#include "native.h"

#include <unistd.h>

/* Beyond these a new stack keeps only its innermost frame, and new generated code has no name. */
enum { MAX_NATIVE_STACKS = 1 << 20, MAX_CALLEES = 1 << 19 };

/* One instruction of a module. */
typedef struct code_site {
    const pk_module *module;
    uint64_t offset;
    const pk_unwind_rule *rule;
    uint32_t callee;
} code_site;

void pk_begin_native_profile(pk_native_profile *self) {
    static const char *const names[] = {[PK_CALLEE_UNKNOWN] = "?",
                                        [PK_CALLEE_CUT_SHORT] = "[cut short]",
                                        [PK_CALLEE_KERNEL] = "[kernel]",
                                        [PK_CALLEE_NOT_SAMPLED] = "[not sampled]"};
    self->symbolized = self->symbolizer ? getpid() : 0;
    for (size_t i = 0; i < PK_COUNT(names); i++)
        pk_find_callee(self, (pk_callee){.address = i, .name = names[i]});
}

uint32_t pk_find_callee(pk_native_profile *self, pk_callee callee) {
    const pk_item_shape shape = PK_SHAPE(pk_callee, name);
    uint32_t found = callee.routine || self->callees.count < MAX_CALLEES
                         ? pk_keyed_add(&self->arena, &self->callees, shape, &callee)
                         : pk_keyed_find(&self->callees, shape, &callee);
    return found == PK_NO_ITEM ? PK_CALLEE_UNKNOWN : found;
}

static code_site site_in_module(pk_native_profile *self, pk_module *module, uint64_t offset) {
    code_site site = {module, .offset = offset};
    uint32_t found = pk_keyed_find(&self->sites, PK_SHAPE(code_site, rule), &site);
    if (found != PK_NO_ITEM)
        return PK_AT(code_site, self->sites, found);
    site.callee = pk_find_callee(self, (pk_callee){.routine = pk_routine_at(module, offset)});
    site.rule = pk_unwind_rule_at(module, offset);
    pk_keyed_add(&self->arena, &self->sites, PK_SHAPE(code_site, rule), &site);
    return site;
}

/* `mapping` may be NULL. */
static code_site site_at(pk_native_profile *self, pid_t process, const pk_mapping *mapping,
                         uint64_t address) {
    code_site site = {.callee = PK_CALLEE_UNKNOWN};
    if (mapping && mapping->module)
        site = site_in_module(self, mapping->module, address - mapping->start + mapping->offset);
    bool is_generated = mapping && !mapping->module;
    if (self->arena.failed || !(is_generated || process == self->symbolized))
        return site;
    pk_routine *routine = PK_AT(pk_callee, self->callees, site.callee).routine;
    site.callee = pk_find_callee(
        self, (pk_callee){.routine = routine, .process = process, .address = address});
    return site;
}

uint32_t pk_callee_at(pk_native_profile *self, const pk_sampled_process *process,
                      uint64_t address) {
    return site_at(self, process->id, pk_mapping_at(&process->space, address), address).callee;
}

void pk_add_callees(pk_native_profile *self, const uint32_t *callees, size_t depth, int64_t samples,
                    int64_t count) {
    pk_stack_tree *tree = &self->stacks;
    bool is_cut_short = callees[depth - 1] == PK_CALLEE_CUT_SHORT;
    uint32_t stack = PK_NO_STACK;
    do {
        uint32_t callee = callees[--depth];
        stack = tree->count < MAX_NATIVE_STACKS ? pk_add_stack(&self->arena, tree, stack, callee)
                                                : pk_find_stack(tree, stack, callee);
    } while (depth && stack != PK_NO_STACK);
    if (stack == PK_NO_STACK) {
        stack = pk_add_stack(&self->arena, tree, PK_NO_STACK, PK_CALLEE_CUT_SHORT);
        stack = pk_add_stack(&self->arena, tree, stack, callees[0]);
        is_cut_short = true;
    }
    if (self->arena.failed)
        return;
    pk_stack_at(tree, stack)->visits += samples;
    pk_stack_at(tree, stack)->count += count;
    self->samples += samples;
    self->count += count;
    self->cut_short += is_cut_short ? samples : 0;
}

/* A frame pointer is trusted only in a process that generates code, since those runtimes keep one.
 * Elsewhere the register may hold anything, or lead to a caller's caller. */
bool pk_add_stack_copy(pk_native_profile *self, const pk_sampled_process *process,
                       const pk_stack_copy *copy, bool in_kernel, int64_t count) {
    uint32_t callees[PK_MAX_STACK_DEPTH];
    size_t depth = 0;
    if (in_kernel)
        callees[depth++] = PK_CALLEE_KERNEL;
    pk_registers registers = copy->registers;
    pk_step step = PK_STEP_TO_INTERRUPTED;
    bool is_known = true;
    while (step < PK_STEP_OUTERMOST && depth < PK_COUNT(callees) - 1) {
        /* A call may be its function's last instruction, so look just before a return address. */
        uint64_t address = registers.of[PK_PROGRAM_COUNTER] - (step == PK_STEP_TO_CALLER);
        const pk_mapping *mapping = pk_mapping_at(&process->space, address);
        is_known = mapping != NULL;
        if (!is_known && depth)
            break;
        code_site site = site_at(self, process->id, mapping, address);
        callees[depth++] = site.callee;
        if (!is_known || !(site.rule || process->space.has_anonymous_code))
            break;
        step = pk_unwind_step(site.rule, copy, &registers);
    }
    /* During exec the kernel works for a program that has no frames yet. */
    if (step != PK_STEP_OUTERMOST && !(in_kernel && depth == 1))
        callees[depth++] = PK_CALLEE_CUT_SHORT;
    pk_add_callees(self, callees, depth, 1, count);
    if (!self->arena.failed)
        PK_AT(pk_callee, self->callees, callees[0]).samples++;
    return is_known;
}
