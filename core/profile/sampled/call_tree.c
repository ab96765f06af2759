/* From copies of stacks to a tree of stacks. Its memory grows with distinct instructions and
 * stacks. */
#include "call_tree.h"

#include <unistd.h>

/* Beyond these a new stack keeps only its innermost frame, and new generated code has no name. */
enum { MAX_CALLS = 1 << 20, MAX_CALLEES = 1 << 19 };

/* One instruction of a module. */
typedef struct code_site {
    const pk_unwind_rule *rule;
    uint32_t callee;
} code_site;

void pk_call_tree_begin(pk_call_tree *self) {
    static const char *const names[] = {[PK_CALLEE_UNKNOWN] = "?",
                                        [PK_CALLEE_CUT_SHORT] = "[cut short]",
                                        [PK_CALLEE_KERNEL] = "[kernel]",
                                        [PK_CALLEE_NOT_SAMPLED] = "[not sampled]"};
    self->symbolized = self->symbolizer ? getpid() : 0;
    for (size_t i = 0; i < PK_COUNT(names); i++) {
        PK_PUSH(&self->arena, &self->callees, pk_callee, {.name = names[i]});
        pk_add_pair(&self->arena, &self->callee_index, UINT64_MAX, i);
    }
}

/* A routine's address is even. */
static uint64_t callee_key(const pk_callee *callee) {
    return callee->routine ? (uintptr_t)callee->routine : (uint64_t)callee->process << 1 | 1;
}

uint32_t pk_find_callee(pk_call_tree *self, pk_callee callee) {
    uint32_t found = pk_find_pair(&self->callee_index, callee_key(&callee), callee.address);
    if (found != PK_NO_PAIR)
        return found;
    if (!callee.routine && self->callees.count >= MAX_CALLEES)
        return PK_CALLEE_UNKNOWN;
    PK_PUSH(&self->arena, &self->callees, pk_callee, callee);
    found = pk_add_pair(&self->arena, &self->callee_index, callee_key(&callee), callee.address);
    return found == PK_NO_PAIR ? PK_CALLEE_UNKNOWN : found;
}

static code_site site_in_module(pk_call_tree *self, pk_module *module, uint64_t offset) {
    uint32_t found = pk_find_pair(&self->site_index, (uintptr_t)module, offset);
    if (found != PK_NO_PAIR)
        return PK_AT(code_site, self->sites, found);
    code_site site = {
        .callee = pk_find_callee(self, (pk_callee){.routine = pk_routine_at(module, offset)})};
    site.rule = pk_unwind_rule_at(module, offset);
    PK_PUSH(&self->arena, &self->sites, code_site, site);
    pk_add_pair(&self->arena, &self->site_index, (uintptr_t)module, offset);
    return site;
}

/* `mapping` may be NULL. */
static code_site site_at(pk_call_tree *self, pid_t process, const pk_mapping *mapping,
                         uint64_t address) {
    code_site site = {NULL, PK_CALLEE_UNKNOWN};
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

uint32_t pk_callee_at(pk_call_tree *self, const pk_sampled_process *process, uint64_t address) {
    return site_at(self, process->id, pk_mapping_at(&process->space, address), address).callee;
}

uint32_t pk_find_call(pk_call_tree *self, uint32_t parent, uint32_t callee, bool may_refuse) {
    uint32_t found = pk_find_pair(&self->call_index, parent, callee);
    if (found != PK_NO_PAIR || (may_refuse && self->calls.count >= MAX_CALLS))
        return found;
    PK_PUSH(&self->arena, &self->calls, pk_call, {.parent = parent, .callee = callee});
    return pk_add_pair(&self->arena, &self->call_index, parent, callee);
}

void pk_add_stack(pk_call_tree *self, const uint32_t *callees, size_t depth, int64_t samples,
                  int64_t count) {
    bool is_cut_short = callees[depth - 1] == PK_CALLEE_CUT_SHORT;
    uint32_t call = PK_NO_STACK;
    do
        call = pk_find_call(self, call, callees[--depth], true);
    while (depth && call != PK_NO_PAIR);
    if (call == PK_NO_PAIR) {
        call = pk_find_call(self, PK_NO_STACK, PK_CALLEE_CUT_SHORT, false);
        call = pk_find_call(self, call, callees[0], false);
        is_cut_short = true;
    }
    if (self->arena.failed)
        return;
    PK_AT(pk_call, self->calls, call).samples += samples;
    PK_AT(pk_call, self->calls, call).count += count;
    self->samples += samples;
    self->count += count;
    self->cut_short += is_cut_short ? samples : 0;
}

/* A frame pointer is trusted only in a process that generates code, since those runtimes keep one.
 * Elsewhere the register may hold anything, or lead to a caller's caller. */
bool pk_add_stack_copy(pk_call_tree *self, const pk_sampled_process *process,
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
    pk_add_stack(self, callees, depth, 1, count);
    if (!self->arena.failed)
        PK_AT(pk_callee, self->callees, callees[0]).samples++;
    return is_known;
}
