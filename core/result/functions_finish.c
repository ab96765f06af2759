/* Finishing a profile: each function's counts from the stacks, and both in their saved order. */
#include "fields.h"
#include "lines.h"
#include "notes.h"

#include <stdlib.h>

#define DRAFT_STACK(position) PK_AT(pk_stack, self->stacks, position)
#define DRAFT_FUNCTION(position) PK_AT(pk_function_draft, self->functions, position)

/* Each stack's count with those of the stacks that it calls. */
static int64_t *draft_totals(pk_profiler *self) {
    int64_t *totals = pk_arena_zeroed(&self->arena, self->stacks.count, sizeof *totals);
    for (size_t i = self->stacks.count; totals && i-- > 0;) {
        uint32_t parent = DRAFT_STACK(i).parent;
        totals[i] = pk_capped_sum(totals[i], DRAFT_STACK(i).count);
        if (parent != PK_NO_STACK)
            totals[parent] = pk_capped_sum(totals[parent], totals[i]);
    }
    return totals;
}

/* ---- Exact own counts ---- */

/* A function's count is shared by the weights of its stacks. */
typedef struct own_share {
    pk_shares as_innermost, as_caller;
} own_share;

/* A function that was never caught running is shared among the stacks in which it was a caller. */
static void share_own_counts(pk_profiler *self) {
    const int64_t *totals = draft_totals(self);
    own_share *shares = pk_arena_zeroed(&self->arena, self->functions.count, sizeof *shares);
    if (!totals || !shares)
        return;
    for (size_t i = 0; i < self->stacks.count; i++) {
        own_share *share = &shares[DRAFT_STACK(i).frame];
        pk_add_weight(&share->as_innermost, DRAFT_STACK(i).count);
        pk_add_weight(&share->as_caller, totals[i]);
    }
    for (size_t i = 0; i < self->stacks.count; i++) {
        pk_stack *stack = &DRAFT_STACK(i);
        own_share *share = &shares[stack->frame];
        int64_t own = pk_or(DRAFT_FUNCTION(stack->frame).own, 0);
        stack->count = share->as_innermost.whole
                           ? pk_next_share(&share->as_innermost, own, stack->count)
                           : pk_next_share(&share->as_caller, own, totals[i]);
    }
    for (uint32_t i = 0; i < self->functions.count; i++)
        if (DRAFT_FUNCTION(i).own > 0 && !shares[i].as_caller.whole)
            pk_add_count(self, pk_stack_of(self, PK_NO_STACK, i), DRAFT_FUNCTION(i).own);
}

static void settle_stack_counts(pk_profiler *self) {
    PK_EACH (pk_stack, stack, self->stacks)
        if (stack->count < 0)
            stack->count = 0;
    bool any_own = false;
    PK_EACH (const pk_function_draft, draft, self->functions)
        any_own |= draft->own != PK_ABSENT;
    if (any_own)
        share_own_counts(self);
}

/* ---- The order of stacks: depth first, and by name under each parent ---- */

typedef struct placed_stack {
    const pk_function *function;
    uint32_t draft;
    uint32_t place, size; /* its position in that order, and the stacks in its subtree */
} placed_stack;

static int functions_by_name(const pk_function *a, const pk_function *b) {
    if (a == b)
        return 0;
    int by_name = strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
    return by_name ?: strcmp(pk_or_empty(a->file), pk_or_empty(b->file)) ?: PK_ORDER(a->line, b->line);
}

static int stacks_by_name(const void *left, const void *right) {
    return functions_by_name((*(placed_stack *const *)left)->function,
                             (*(placed_stack *const *)right)->function);
}

/* Lists the stacks that counted anything, in order. NULL if out of memory. */
static placed_stack **place_stacks(pk_profiler *self, const int64_t *totals, size_t *length) {
    size_t count = self->stacks.count;
    placed_stack *all = pk_arena_zeroed(&self->arena, count, sizeof *all);
    placed_stack **order = pk_arena_zeroed(&self->arena, count, sizeof(placed_stack *));
    uint32_t *filled = pk_arena_zeroed(&self->arena, count + 1, sizeof *filled);
    if (!all || !order || !filled)
        return NULL;
    *length = 0;
    for (uint32_t i = (uint32_t)count; i-- > 0;) {
        if (!totals[i])
            continue;
        all[i].function = &DRAFT_FUNCTION(DRAFT_STACK(i).frame).function;
        all[i].draft = i;
        all[i].size++;
        if (DRAFT_STACK(i).parent != PK_NO_STACK)
            all[DRAFT_STACK(i).parent].size += all[i].size;
        order[(*length)++] = &all[i];
    }
    qsort(order, *length, sizeof(placed_stack *), stacks_by_name);
    /* First each one's place among its parent's descendants, and then among all. */
    for (size_t i = 0; i < *length; i++) {
        uint32_t parent = DRAFT_STACK(order[i]->draft).parent;
        uint32_t *used = &filled[parent == PK_NO_STACK ? count : parent];
        order[i]->place = *used;
        *used += order[i]->size;
    }
    for (size_t i = 0; i < count; i++) {
        if (!totals[i])
            continue;
        if (DRAFT_STACK(i).parent != PK_NO_STACK)
            all[i].place += all[DRAFT_STACK(i).parent].place + 1;
        order[all[i].place] = &all[i];
    }
    return order;
}

/* A recursive call lies within the subtree of the outermost one, which has counted it. */
static void count_functions(pk_profiler *self, placed_stack **order, size_t length,
                            const int64_t *totals) {
    size_t *counted_to = pk_arena_zeroed(&self->arena, self->functions.count, sizeof *counted_to);
    PK_EACH (pk_function_draft, draft, self->functions)
        draft->function.count = draft->callees;
    for (size_t i = 0; counted_to && i < length; i++) {
        const pk_stack *stack = &DRAFT_STACK(order[i]->draft);
        pk_function *function = &DRAFT_FUNCTION(stack->frame).function;
        function->self_count = pk_capped_sum(function->self_count, stack->count);
        if (i < counted_to[stack->frame])
            continue;
        function->count = pk_capped_sum(function->count, totals[order[i]->draft]);
        counted_to[stack->frame] = i + order[i]->size;
    }
}

/* ---- Into the result ---- */

static int hottest_function_first(const void *left, const void *right) {
    const pk_function *a = &(*(pk_function_draft *const *)left)->function;
    const pk_function *b = &(*(pk_function_draft *const *)right)->function;
    int by_count = PK_ORDER(b->self_count, a->self_count) ?: PK_ORDER(b->count, a->count);
    return by_count ?: functions_by_name(a, b);
}

static void copy_fact(pk_node *node, const char *key, pk_facts *facts) {
    pk_copy_field(pk_arena_of(node), pk_field_called(pk_node_type(), key), node,
                  &(pk_node){.facts = facts});
}

/* Gives each draft's position among the node's functions, or NULL. */
static int64_t *store_functions(pk_profiler *self, pk_node *node) {
    size_t count = self->functions.count;
    pk_function_draft **order = pk_arena_zeroed(&self->arena, count, sizeof(pk_function_draft *));
    int64_t *positions = pk_arena_zeroed(&self->arena, count, sizeof *positions);
    pk_facts ours = {0};
    if (!order || !positions ||
        !pk_list_reserve(&self->arena, &ours.functions, count, sizeof(pk_function)))
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = &DRAFT_FUNCTION(i);
    qsort(order, count, sizeof(pk_function_draft *), hottest_function_first);
    for (size_t i = 0; i < count; i++) {
        if (!order[i]->function.count && order[i]->function.calls == PK_ABSENT)
            continue;
        positions[order[i] - &DRAFT_FUNCTION(0)] = ours.functions.count;
        PK_PUSH(&self->arena, &ours.functions, pk_function, order[i]->function);
    }
    copy_fact(node, "functions", &ours);
    return positions;
}

static void store_stacks(pk_profiler *self, pk_node *node, placed_stack **order, size_t length,
                         const int64_t *positions) {
    pk_arena *arena = pk_arena_of(node);
    pk_stacks table = {0};
    pk_list_reserve(arena, &table.parents, length, sizeof(int64_t));
    pk_list_reserve(arena, &table.functions, length, sizeof(int64_t));
    pk_list_reserve(arena, &table.counts, length, sizeof(int64_t));
    for (size_t i = 0; i < length; i++) {
        const pk_stack *stack = &DRAFT_STACK(order[i]->draft);
        const placed_stack *first = order[i] - order[i]->draft;
        PK_PUSH(arena, &table.parents, int64_t,
                stack->parent == PK_NO_STACK ? -1 : (int64_t)first[stack->parent].place);
        PK_PUSH(arena, &table.functions, int64_t, positions[stack->frame]);
        PK_PUSH(arena, &table.counts, int64_t, stack->count);
    }
    pk_edit_facts(node)->stacks = (pk_list){0};
    PK_PUSH(arena, &pk_edit_facts(node)->stacks, pk_stacks, table);
}

static void note_profile_limits(const pk_profiler *self, pk_node *node) {
    if (self->too_many_functions)
        pk_add_note(node, PK_NOTE_TOO_MANY_FUNCTIONS,
                    "the profile has over %d functions, so the rest share one row",
                    PK_MAX_FUNCTIONS - 1);
    if (self->too_many_stacks)
        pk_add_note(node, PK_NOTE_TOO_MANY_STACKS,
                    "the profile has over %d stacks, so the rest lost their callers, whose counts "
                    "with callees are too low",
                    PK_MAX_STACKS - PK_MAX_FUNCTIONS);
    if (self->too_deep)
        pk_add_note(node, PK_NOTE_STACKS_TOO_DEEP,
                    "some stacks are over %d deep, and keep only the innermost of their further "
                    "frames: a function among the others has too low a count with callees",
                    PK_MAX_STACK_DEPTH);
}

static void store_tables(pk_profiler *self, pk_node *node, const char *event) {
    settle_stack_counts(self);
    size_t length = 0;
    const int64_t *totals = draft_totals(self);
    placed_stack **order = totals ? place_stacks(self, totals, &length) : NULL;
    if (!order)
        return;
    count_functions(self, order, length, totals);
    const int64_t *positions = store_functions(self, node);
    if (!positions)
        return;
    store_stacks(self, node, order, length, positions);
    pk_store_lines(self, node, event, positions);
    note_profile_limits(self, node);
}

/* Numbers that do not apply are left out of the file. */
static void store_description(pk_profiler *self, pk_node *node, pk_profile profile) {
    bool sampled = strcmp(profile.method, PK_SAMPLED) == 0;
    if (!profile.period)
        profile.period = PK_ABSENT;
    if (!sampled && !profile.samples)
        profile.samples = PK_ABSENT;
    if (!sampled && !profile.lost_samples && !profile.throttled_samples)
        profile.lost_samples = profile.throttled_samples = PK_ABSENT;
    if (profile.runs <= 1)
        profile.runs = PK_ABSENT;
    if (profile.reason && !*profile.reason)
        profile.reason = NULL;
    copy_fact(node, "profile", &(pk_facts){.profile = {&profile, 1, 1}});
    pk_arena_of(node)->failed |= self->arena.failed;
    pk_discard_profile(self);
}

void pk_store_profile(pk_profiler *self, pk_node *node, pk_profile profile) {
    store_tables(self, node, profile.event);
    store_description(self, node, profile);
}

/* In a profile that is not sampled, a hotspot's `samples` is its count, and the period is 1. */
void pk_finish_profile(pk_profiler *self, pk_node *node, pk_profile profile) {
    store_tables(self, node, profile.event);
    bool sampled = strcmp(profile.method, PK_SAMPLED) == 0;
    pk_list hotspots = {0};
    int64_t total = 0;
    profile.samples = 0;
    profile.runs = 1;
    PK_EACH (const pk_function_draft, draft, self->functions) {
        const pk_function *function = &draft->function;
        total = pk_capped_sum(total, function->self_count);
        profile.samples += draft->samples;
        int64_t count = pk_or(draft->with_inlined, function->self_count);
        if (count)
            PK_PUSH(&self->arena, &hotspots, pk_hotspot,
                    {function->name, function->module, sampled ? draft->samples : count,
                     (double)count, .unknown = {0}});
    }
    if (sampled && !profile.period && profile.samples)
        profile.period = total / profile.samples;
    pk_set_hotspots(node, hotspots);
    pk_edit_facts(node)->period = sampled && profile.period ? profile.period : 1;
    pk_edit_facts(node)->lost_samples = profile.lost_samples;
    store_description(self, node, profile);
}
