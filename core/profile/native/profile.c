/* Naming stacks of machine code, to make a profile. */
#include "../../result/notes.h"
#include "native.h"

/* A distribution's debug files are compressed, and the C library's takes 60 ms to inflate. Every
 * stack passes through it, so its lines are read only if this much of the profile is in it. */
enum { LEAST_PERCENT_FOR_SYSTEM_LINES = 5 };

static bool wants_source(const pk_module *module, int64_t all_samples) {
    return !module->has_system_debug_file ||
           module->samples * 100 >= all_samples * LEAST_PERCENT_FOR_SYSTEM_LINES;
}

static uint32_t function_of_callee(pk_profiler *profiler, const pk_callee *callee,
                                   int64_t all_samples) {
    if (callee->name || !callee->routine)
        return pk_function_of(profiler, callee->name ? callee->name : "?", callee->module, NULL, 0);
    pk_symbol symbol =
        pk_describe_routine(callee->routine, wants_source(callee->routine->module, all_samples));
    return pk_function_of(profiler, symbol.name, symbol.module, symbol.file, symbol.line);
}

/* Returns the samples of all callees. */
static int64_t tally_modules(const pk_native_profile *self) {
    int64_t all = 0;
    PK_EACH (const pk_callee, callee, self->callees)
        if (callee->routine)
            callee->routine->module->samples = 0;
    PK_EACH (const pk_callee, callee, self->callees) {
        all += callee->samples;
        if (callee->routine)
            callee->routine->module->samples += callee->samples;
    }
    return all;
}

static void note_what_stacks_lack(const pk_native_profile *self, pk_node *whole) {
    const char *first_lost = NULL;
    size_t lost = 0;
    PK_EACH (const pk_callee, callee, self->callees) {
        if (!callee->routine || callee->address || !callee->routine->module->is_lost)
            continue;
        first_lost = lost++ ? first_lost : callee->routine->module->identity.path;
    }
    if (lost)
        pk_add_note(whole, PK_NOTE_NO_NAMES,
                    "code in %s%s has no names: it was deleted, replaced or unreadable",
                    pk_shown(first_lost).text, lost > 1 ? " and other files" : "");
    if (pk_why_no_symbols())
        pk_add_note(whole, PK_NOTE_NO_NAMES, "%s", pk_why_no_symbols());
    else if (self->cut_short && self->cut_short * 20 >= self->samples) {
        pk_add_note(whole, PK_NOTE_STACKS_CUT_SHORT,
                    "%lld%% of the stacks begin at [cut short]: they are deeper than the part that "
                    "is copied, or pass through code with no unwind tables",
                    (long long)(self->cut_short * 100 / self->samples));
        pk_set_note_figure(whole, "percent", (int64_t)(self->cut_short * 100 / self->samples));
    }
}

/* Gives each function all of its samples, to share among the stacks that were seen to end in it.
 * `stack_of` has one of those for each function, plus one. */
static void add_own_samples(const pk_native_profile *self, int64_t each_sample,
                            pk_profiler *profiler, const uint32_t *functions, uint32_t *stack_of) {
    for (uint32_t i = 0; i < self->callees.count; i++) {
        int64_t samples = PK_AT(pk_callee, self->callees, i).samples;
        if (!samples)
            continue;
        if (!stack_of[functions[i]]) {
            uint32_t root = pk_stack_of(profiler, PK_NO_STACK, functions[PK_CALLEE_CUT_SHORT]);
            stack_of[functions[i]] = pk_stack_of(profiler, root, functions[i]) + 1;
            pk_add_count(profiler, stack_of[functions[i]] - 1, 1);
        }
        pk_add_samples(profiler, stack_of[functions[i]] - 1, samples, 0);
        pk_add_own_count(profiler, functions[i], samples * each_sample);
    }
}

static uint32_t *zeroed_numbers(pk_arena *arena, size_t count) {
    uint32_t *numbers = pk_arena_take(arena, count * sizeof *numbers);
    return numbers ? memset(numbers, 0, count * sizeof *numbers) : NULL;
}

void pk_add_native_profile(pk_native_profile *self, int64_t each_sample, pk_profiler *profiler,
                           pk_node *whole) {
    uint32_t *functions = zeroed_numbers(&self->arena, self->callees.count);
    uint32_t *stack_of = zeroed_numbers(&self->arena, self->callees.count + 1);
    uint32_t *stacks = zeroed_numbers(&self->arena, self->stacks.count);
    if (!functions || !stack_of || !stacks)
        return;
    int64_t all_samples = tally_modules(self);
    for (uint32_t i = 0; i < self->callees.count; i++)
        functions[i] =
            function_of_callee(profiler, &PK_AT(pk_callee, self->callees, i), all_samples);
    for (uint32_t i = 0; i < self->stacks.count; i++) {
        const pk_stack *call = pk_stack_at(&self->stacks, i);
        uint32_t parent = call->parent == PK_NO_STACK ? PK_NO_STACK : stacks[call->parent];
        stacks[i] = pk_stack_of(profiler, parent, functions[call->frame]);
        pk_add_samples(profiler, stacks[i], each_sample ? 0 : call->visits, call->count);
        if (call->count)
            stack_of[functions[call->frame]] = stacks[i] + 1;
    }
    if (each_sample)
        add_own_samples(self, each_sample, profiler, functions, stack_of);
    note_what_stacks_lack(self, whole);
}
