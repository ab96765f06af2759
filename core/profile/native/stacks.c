/* From copies of stacks to a tree of stacks. Its memory grows with distinct instructions and
 * stacks. */
#include "native.h"

#include <unistd.h>

/* Beyond these a new stack keeps only its innermost frame, and new generated code has no name. */
enum { MAX_NATIVE_STACKS = 1 << 20, MAX_CALLEES = 1 << 19 };

/* Past this many stacks, new ones tell apart only functions and not instructions. Reading debug
 * information for that may take this long for each sample so far, so that the rings do not fill. */
enum { MANY_NATIVE_STACKS = 1 << 16, READING_NS_A_SAMPLE = 100000 };

/* One instruction of a module. */
typedef struct code_site {
    pk_module *module;
    uint64_t offset;
    const pk_unwind_rule *rule;
    uint32_t frame;
    uint32_t shared_frame; /* see frame_of_scope(); 0 until it is known */
    bool is_python_interpreter;
} code_site;

void pk_begin_native_profile(pk_native_profile *self) {
    static const char *const names[] = {[PK_CALLEE_UNKNOWN] = "?",
                                        [PK_CALLEE_CUT_SHORT] = "[cut short]",
                                        [PK_CALLEE_KERNEL] = "[kernel]",
                                        [PK_CALLEE_NOT_SAMPLED] = "[not sampled]",
                                        [PK_CALLEE_NOT_RECORDED] = "[not recorded]"};
    self->symbolized = self->symbolizer ? getpid() : 0;
    for (size_t i = 0; i < PK_COUNT(names); i++)
        pk_frame_of(self, (pk_callee){.address = i, .name = names[i]}, 0);
}

static uint32_t frame_in_callee(pk_native_profile *self, uint64_t callee, uint64_t address) {
    uint32_t found = pk_keyed_add(&self->arena, &self->frames, PK_SHAPE(pk_native_frame, samples),
                                  &(pk_native_frame){callee, .address = address});
    return found == PK_NO_ITEM ? PK_CALLEE_UNKNOWN : found;
}

uint32_t pk_frame_of(pk_native_profile *self, pk_callee callee, uint64_t address) {
    const pk_item_shape shape = PK_SHAPE(pk_callee, name);
    uint32_t found = callee.routine || self->callees.count < MAX_CALLEES
                         ? pk_keyed_add(&self->arena, &self->callees, shape, &callee)
                         : pk_keyed_find(&self->callees, shape, &callee);
    return found == PK_NO_ITEM ? PK_CALLEE_UNKNOWN : frame_in_callee(self, found, address);
}

static pk_callee *callee_of_frame(const pk_native_profile *self, uint32_t frame) {
    return &PK_AT(pk_callee, self->callees, PK_AT(pk_native_frame, self->frames, frame).callee);
}

/* NULL for code that is in no file. It lasts until the next call. */
static code_site *site_at(pk_native_profile *self, const pk_mapping *mapping, uint64_t address) {
    if (!mapping || !mapping->module)
        return NULL;
    pk_module *module = mapping->module;
    code_site site = {module, .offset = address - mapping->start + mapping->offset};
    uint32_t found = pk_keyed_find(&self->sites, PK_SHAPE(code_site, rule), &site);
    if (found == PK_NO_ITEM) {
        uint64_t in_module = 0;
        pk_module_address(module, site.offset, &in_module);
        pk_callee callee = {.routine = pk_routine_at(module, site.offset)};
        site.frame = pk_frame_of(self, callee, in_module);
        site.is_python_interpreter = pk_is_python_interpreter(&callee);
        site.rule = pk_unwind_rule_at(module, site.offset);
        found = pk_keyed_add(&self->arena, &self->sites, PK_SHAPE(code_site, rule), &site);
    }
    return self->arena.failed ? NULL : &PK_AT(code_site, self->sites, found);
}

/* Generated code, and all code if there is a symbolizer, is named by its address in the process. */
static uint32_t frame_at(pk_native_profile *self, pid_t process, const pk_mapping *mapping,
                         const code_site *site, uint64_t address) {
    if (!(mapping && !mapping->module) && process != self->symbolized)
        return site ? site->frame : PK_CALLEE_UNKNOWN;
    pk_callee callee = {site ? callee_of_frame(self, site->frame)->routine : NULL, process,
                        .address = address};
    return pk_frame_of(self, callee,
                       site ? PK_AT(pk_native_frame, self->frames, site->frame).address : 0);
}

uint32_t pk_frame_in_process(pk_native_profile *self, const pk_sampled_process *process,
                             uint64_t address) {
    const pk_mapping *mapping = pk_mapping_at(&process->space, address);
    return frame_at(self, process->id, mapping, site_at(self, mapping, address), address);
}

/* One frame for all the instructions of a function that have the same inlined calls. */
static uint32_t frame_of_scope(pk_native_profile *self, code_site *site) {
    if (site->shared_frame || self->reading_ns > self->samples * READING_NS_A_SAMPLE)
        return site->shared_frame ? site->shared_frame : site->frame;
    pk_native_frame frame = PK_AT(pk_native_frame, self->frames, site->frame);
    int64_t began_ns = papikit_thread_cpu_ns();
    const pk_scope *scope = frame.address ? pk_scope_at(site->module, frame.address) : NULL;
    self->reading_ns += papikit_thread_cpu_ns() - began_ns;
    return site->shared_frame = frame_in_callee(self, frame.callee, scope ? scope->address : 0);
}

/* Recursion through two calls makes ever new chains of instructions, but few of functions. */
static uint32_t frame_for_stack(pk_native_profile *self, code_site *site, uint32_t frame) {
    if (!site || site->frame != frame)
        return frame;
    pk_callee *callee = callee_of_frame(self, frame);
    bool is_recursive = callee->latest_sample == self->samples;
    callee->latest_sample = self->samples;
    return is_recursive || self->stacks.count >= MANY_NATIVE_STACKS ? frame_of_scope(self, site)
                                                                    : frame;
}

/* The frames are innermost first. */
static void add_frames_as_stack(pk_native_profile *self, const uint32_t *frames, size_t depth,
                                pk_sample sample) {
    pk_stack_tree *tree = &self->stacks;
    uint32_t stack = PK_NO_STACK;
    do {
        uint32_t frame = frames[--depth];
        stack = tree->count < MAX_NATIVE_STACKS ? pk_add_stack(&self->arena, tree, stack, frame)
                                                : pk_find_stack(tree, stack, frame);
    } while (depth && stack != PK_NO_STACK);
    if (stack == PK_NO_STACK) {
        stack = pk_add_stack(&self->arena, tree, PK_NO_STACK, PK_CALLEE_CUT_SHORT);
        stack = pk_add_stack(&self->arena, tree, stack, frames[0]);
    }
    self->count += sample.count;
    if (stack == PK_NO_STACK)
        return;
    pk_stack_at(tree, stack)->count += sample.count;
    pk_stack_at(tree, stack)->visits++;
    pk_stack_at(tree, stack)->passes += sample.is_second;
}

void pk_add_lone_frame(pk_native_profile *self, uint32_t frame, int64_t count) {
    add_frames_as_stack(self, &frame, 1, (pk_sample){.count = count});
    pk_count_at_frame(self, frame, 0, count);
}

void pk_add_return_addresses(pk_native_profile *self, const pk_sampled_process *process,
                             const uint64_t *addresses, size_t depth, int64_t count) {
    uint32_t frames[PK_MAX_STACK_DEPTH];
    depth = depth < PK_COUNT(frames) ? depth : PK_COUNT(frames);
    if (!depth)
        return;
    self->samples++;
    for (size_t i = 0; i < depth; i++)
        frames[i] = pk_frame_in_process(self, process, addresses[i] - 1);
    add_frames_as_stack(self, frames, depth, (pk_sample){.count = count});
    pk_count_at_frame(self, frames[0], 1, count);
}

/* makecontext() gives a coroutine's first function a return address that no call made: the start of
 * another function, with only padding before it. */
static bool is_planted_return(pk_native_profile *self, const pk_mapping *mapping,
                              uint64_t address) {
    const code_site *site = site_at(self, mapping, address);
    return site && site->rule;
}

/* A frame pointer is trusted only in a process that generates code, since those runtimes keep one.
 * Elsewhere the register may hold anything, or lead to a caller's caller. */
bool pk_add_stack_copy(pk_native_profile *self, const pk_sampled_process *process,
                       const pk_stack_copy *copy, pk_sample sample) {
    uint32_t frames[PK_MAX_STACK_DEPTH], innermost = PK_CALLEE_KERNEL;
    size_t depth = 0;
    if (sample.in_kernel)
        frames[depth++] = PK_CALLEE_KERNEL;
    self->samples++;
    pk_registers registers = copy->registers;
    pk_step step = PK_STEP_TO_INTERRUPTED;
    bool is_known = true, was_interpreter = false;
    while (step < PK_STEP_OUTERMOST && depth < PK_COUNT(frames) - 1) {
        /* A call may be its function's last instruction, so look just before a return address. */
        uint64_t address = registers.of[PK_PROGRAM_COUNTER] - (step == PK_STEP_TO_CALLER);
        const pk_mapping *mapping = pk_mapping_at(&process->space, address);
        is_known = mapping != NULL;
        if (!is_known && depth)
            break;
        code_site *site = site_at(self, mapping, address);
        if (site && !site->rule && step == PK_STEP_TO_CALLER) {
            if (is_planted_return(self, mapping, address + 1)) {
                step = PK_STEP_OUTERMOST;
                break;
            }
            site = site_at(self, mapping, address); /* The list may have moved. */
        }
        uint32_t frame = frame_at(self, process->id, mapping, site, address);
        innermost = depth ? innermost : frame;
        frames[depth++] = frame_for_stack(self, site, frame);
        const pk_unwind_rule *rule = site ? site->rule : NULL;
        if (!is_known || !(rule || process->space.has_anonymous_code))
            break;
        bool is_trampoline = was_interpreter && !site;
        step = is_trampoline ? pk_unwind_trampoline(copy, &registers)
                             : pk_unwind_step(rule, copy, &registers);
        was_interpreter = site && site->is_python_interpreter;
    }
    /* During exec the kernel works for a program that has no frames yet. */
    if (step != PK_STEP_OUTERMOST && !(sample.in_kernel && depth == 1))
        frames[depth++] = PK_CALLEE_CUT_SHORT;
    add_frames_as_stack(self, frames, depth, sample);
    pk_count_at_frame(self, innermost, 1, sample.count);
    return is_known;
}
