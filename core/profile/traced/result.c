/* A finished trace as a result. */
#include "../../count/out_of_scope.h"
#include "../../result/notes.h"
#include "traced.h"

void pk_add_trace_caveat(pk_trace *self, int64_t threads, const char *reason) {
    reason = pk_intern(&self->names.arena, reason);
    PK_EACH (pk_gap, caveat, self->caveats) {
        if (caveat->reason == reason) {
            caveat->count = pk_capped_sum(caveat->count, threads);
            return;
        }
    }
    PK_PUSH(&self->names.arena, &self->caveats, pk_gap,
            {"thread", PK_TOUCHES_TOTALS, .reason = reason, .count = threads});
}

/* For each stack, whether it or one below it ran. Those of the calibrations did not. */
static bool *stacks_that_ran(pk_arena *scratch, const pk_trace_tree *tree) {
    bool *ran = pk_arena_zeroed(scratch, tree->stacks.count, sizeof *ran);
    for (uint32_t i = tree->stacks.count; ran && --i > PK_EMPTY_STACK;) {
        ran[i] |= pk_traced_stack(tree, i)->visits || pk_traced_stack(tree, i)->count;
        ran[pk_traced_stack(tree, i)->parent] |= ran[i];
    }
    return ran;
}

static uint32_t copy_traced_function(const pk_trace *self, pk_profiler *profiler, size_t position) {
    if (position == self->names.functions.count)
        return pk_function_of(profiler, NULL, NULL, NULL, 0);
    const pk_function *named = &PK_AT(pk_function_draft, self->names.functions, position).function;
    return pk_function_of(profiler, named->name, named->module, named->file, named->line);
}

/* Returns the sum of the counts. */
static int64_t add_traced_stacks(const pk_trace *self, pk_profiler *profiler) {
    const pk_trace_tree *tree = &self->tree;
    size_t named = self->names.functions.count; /* and one more for numbers that name nothing */
    pk_arena scratch = {0};
    const bool *ran = stacks_that_ran(&scratch, tree);
    uint32_t *stacks = pk_arena_zeroed(&scratch, tree->stacks.count, sizeof *stacks);
    uint32_t *functions = pk_arena_zeroed(&scratch, named + 1, sizeof *functions); /* plus one */
    int64_t total = 0;
    for (uint32_t i = 1; !scratch.failed && !profiler->arena.failed && i < tree->stacks.count;
         i++) {
        const pk_stack *stack = pk_traced_stack(tree, i);
        if (!ran[i])
            continue;
        size_t position = pk_traced_function(stack->frame) - 1;
        position = position < named ? position : named;
        if (!functions[position])
            functions[position] = copy_traced_function(self, profiler, position) + 1;
        uint32_t parent = stack->parent == PK_EMPTY_STACK ? PK_NO_STACK : stacks[stack->parent];
        stacks[i] = pk_stack_of(profiler, parent, functions[position] - 1);
        pk_add_calls(profiler, functions[position] - 1, stack->visits);
        pk_add_count(profiler, stacks[i], stack->count);
        total += stack->count;
    }
    pk_arena_end(&scratch, &profiler->arena.failed);
    return total;
}

static void label_subtraction(papikit_value *value, const char *bias) {
    if (value->quality == PAPIKIT_QUALITY_EXACT)
        value->quality = PAPIKIT_QUALITY_ESTIMATED;
    if (!*value->reason)
        value->reason = bias ? bias : "the hook's mean cost was taken off each call";
}

static bool counts_faults(const pk_event *event) {
    return pk_is_software(event) && !pk_is_clock(event) && !pk_is_scheduler_event(event) &&
           !pk_is_allocation_event(event);
}

static void add_trace_caveats(pk_trace *self, pk_node *whole) {
    static const pk_out_of_scope_words words = {"threads that ran no traced function",
                                                "during the trace", "papikit stat --hotspots",
                                                "papikit stat --hotspots"};
    PK_EACH (const pk_gap, caveat, self->caveats) {
        if (caveat->count)
            pk_add_gap(whole, *caveat, 0);
        else
            pk_add_note(whole, PK_NOTE_TRACE_CAVEAT, "%s", caveat->reason);
    }
    /* These come once for each page, so no calibration sees them. */
    if (counts_faults(self->event) && self->value.count)
        pk_add_note(whole, PK_NOTE_TRACE_CAVEAT,
                    "the hook's faults are left out, but not the few that the runtime takes "
                    "in order to call it");
    pk_out_of_scope_note(whole, self->out_of_scope, whole->elapsed_ns, &words);
}

static void describe_trace(pk_trace *self, pk_node *whole) {
    papikit_value *counted = &self->value;
    pk_profiler profiler = {0};
    counted->overhead = pk_subtract_hook(&self->costs, &self->tree);
    counted->count = add_traced_stacks(self, &profiler);
    if (counted->overhead > 0)
        label_subtraction(counted, self->bias);
    pk_value value = pk_value_from(counted, NULL);
    pk_add_value(whole, &value);
    add_trace_caveats(self, whole);
    if (whole->values.count)
        value = pk_value_at(whole, 0);
    pk_finish_profile(&profiler, whole,
                      (pk_profile){value.event, PK_TRACED, value.reason, .quality = value.quality});
}

int32_t pk_trace_result(pk_trace *self, papikit_result **result) {
    if (self->tree.arena.failed || self->names.arena.failed)
        return pk_out_of_memory();
    if (self->value.quality == PAPIKIT_QUALITY_NOT_COUNTED)
        return pk_fail(PAPIKIT_ECLOST, "%s was not counted: %s", self->value.event,
                       self->value.reason);
    int64_t elapsed_ns = papikit_real_ns() - self->began_ns;
    pk_out_of_scope_poll(self->out_of_scope);
    pk_node *whole = pk_begin_result(PAPIKIT_SCOPE_THREAD);
    if (whole) {
        whole->elapsed_ns = elapsed_ns;
        describe_trace(self, whole);
    }
    return pk_finish_result(whole, result);
}
