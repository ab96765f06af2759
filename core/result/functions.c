/* Collecting a profile: finding or adding functions and stacks, and counting at them. */
#include "functions.h"

/* A function's texts are interned, so its name, module, file and line are a key of four words. */
#define FUNCTION_SHAPE PK_SHAPE(pk_function_draft, function.calls)

static pk_function function_called(pk_arena *arena, const char *name, const char *module,
                                   const char *file, int64_t line) {
    return (pk_function){.name = pk_intern(arena, name && *name ? name : "?"),
                         .module = pk_intern(arena, pk_or_empty(module)),
                         .file = pk_intern(arena, file && *file ? file : NULL),
                         .line = line > 0 ? line : PK_ABSENT,
                         .calls = PK_ABSENT,
                         .spread = PK_ABSENT};
}

uint32_t pk_function_of(pk_profiler *self, const char *name, const char *module, const char *file,
                        int64_t line) {
    pk_function_draft wanted = {function_called(&self->arena, name, module, file, line),
                                .own = PK_ABSENT, .with_inlined = PK_ABSENT};
    if (self->functions.count >= PK_MAX_FUNCTIONS - 1 &&
        pk_keyed_find(&self->functions, FUNCTION_SHAPE, &wanted) == PK_NO_ITEM) {
        self->too_many_functions = true;
        wanted.function = function_called(&self->arena, "(other functions)", NULL, NULL, 0);
    }
    uint32_t position = pk_keyed_add(&self->arena, &self->functions, FUNCTION_SHAPE, &wanted);
    return position == PK_NO_ITEM ? 0 : position;
}

uint32_t pk_stack_of(pk_profiler *self, uint32_t parent, uint32_t function) {
    pk_stack_tree *tree = &self->stacks;
    if (parent != PK_NO_STACK && pk_stack_at(tree, parent)->depth == PK_MAX_STACK_DEPTH) {
        self->too_deep = true;
        parent = pk_stack_at(tree, parent)->parent;
    }
    /* Room is kept for every function as an outermost frame. */
    if (parent != PK_NO_STACK && tree->count >= PK_MAX_STACKS - PK_MAX_FUNCTIONS &&
        pk_find_stack(tree, parent, function) == PK_NO_STACK) {
        self->too_many_stacks = true;
        parent = PK_NO_STACK;
    }
    return pk_add_stack(&self->arena, tree, parent, function);
}

void pk_add_count(pk_profiler *self, uint32_t stack, int64_t count) {
    if (stack >= self->stacks.count)
        return;
    int64_t *sum = &pk_stack_at(&self->stacks, stack)->count;
    if (__builtin_add_overflow(*sum, count, sum))
        *sum = count > 0 ? INT64_MAX : 0;
}

void pk_add_calls(pk_profiler *self, uint32_t function, int64_t calls) {
    if (function >= self->functions.count)
        return;
    int64_t *sum = &PK_AT(pk_function_draft, self->functions, function).function.calls;
    *sum = pk_capped_sum(pk_or(*sum, 0), calls);
}

void pk_add_own_count(pk_profiler *self, uint32_t function, int64_t count) {
    if (function >= self->functions.count)
        return;
    int64_t *sum = &PK_AT(pk_function_draft, self->functions, function).own;
    *sum = pk_capped_sum(pk_or(*sum, 0), count);
}

bool pk_has_profile(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    return facts->profile.count || facts->functions.count;
}

pk_profile pk_profile_of(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    pk_profile profile = {.event = node->values.count ? pk_value_at(node, 0).event : "",
                          .method = PK_SAMPLED,
                          .quality = PAPIKIT_QUALITY_ESTIMATED,
                          .period = facts->period,
                          .lost_samples = facts->lost_samples};
    if (facts->profile.count)
        profile = PK_AT(pk_profile, facts->profile, 0);
    else
        PK_EACH (const pk_hotspot, spot, facts->hotspots)
            profile.samples = pk_capped_sum(profile.samples, spot->samples);
    profile.period = pk_or(profile.period, 0);
    profile.samples = pk_or(profile.samples, 0);
    profile.lost_samples = pk_or(profile.lost_samples, 0);
    profile.throttled_samples = pk_or(profile.throttled_samples, 0);
    profile.runs = profile.runs > 1 ? profile.runs : 1;
    return profile;
}

pk_stack_view pk_stacks_of(const pk_node *node) {
    pk_list stacks = pk_facts_of(node)->stacks;
    if (!stacks.count)
        return (pk_stack_view){0};
    const pk_stacks *table = stacks.items;
    return (pk_stack_view){table->parents.count, table->parents.items, table->functions.items,
                           table->counts.items};
}

int64_t pk_profile_total(const pk_node *node) {
    int64_t total = 0;
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions)
        total = pk_capped_sum(total, function->self_count);
    return total;
}

int64_t *pk_stack_totals(pk_arena *arena, pk_stack_view stacks) {
    int64_t *totals = pk_arena_zeroed(arena, stacks.length + 1, sizeof *totals);
    for (size_t i = stacks.length; totals && i-- > 0;) {
        size_t parent = stacks.parents[i] < 0 ? stacks.length : (size_t)stacks.parents[i];
        totals[i] = pk_capped_sum(totals[i], stacks.counts[i]);
        totals[parent] = pk_capped_sum(totals[parent], totals[i]);
    }
    return totals;
}

pk_node *pk_add_other_profile(pk_node *whole) {
    pk_node *other = pk_add_node(whole, &pk_edit_facts(whole)->other_profiles);
    pk_reserve_values(other, 0);
    return other;
}
