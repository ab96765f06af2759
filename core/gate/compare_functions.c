/* What changed in each function, and whether that is more than noise. */
#include "../result/fields.h"
#include "../result/lines.h"
#include "compare.h"

#include <stdlib.h>

/* The two profiles are laid over each other in one profiler, under their matching names. */
typedef struct profile_overlay {
    pk_profiler profiler;
    pk_index renamed;
    pk_function_key *keys[PK_SIDES];
    pk_function_change *functions; /* by position in the profiler */
    int64_t *counts[PK_SIDES];     /* of its stacks */
    uint32_t *positions[PK_SIDES]; /* of each side's functions */
} profile_overlay;

/* ---- Matching ---- */

static uint32_t overlay_function(profile_overlay *overlay, const pk_function *function,
                                 const pk_function_key *key, int side) {
    pk_profiler *profiler = &overlay->profiler;
    uint32_t at = pk_function_of(profiler, key->name, key->module, key->file, key->order);
    if (profiler->arena.failed)
        return 0;
    pk_function_change *change = &overlay->functions[at];
    if (!change->name) {
        const pk_function *kept = &PK_AT(pk_function_draft, profiler->functions, at).function;
        *change =
            (pk_function_change){kept->name, kept->module, key->lacks_file ? NULL : function->file,
                                 key->lacks_line ? PK_ABSENT : function->line,
                                 .sides = {{.calls = PK_ABSENT}, {.calls = PK_ABSENT}}};
    }
    pk_function_side *figures = &change->sides[side];
    figures->is_present = true;
    figures->self_count = pk_capped_sum(figures->self_count, function->self_count);
    figures->spread = hypot(figures->spread, (double)pk_or(function->spread, 0));
    if (function->calls != PK_ABSENT)
        figures->calls = pk_capped_sum(pk_or(figures->calls, 0), function->calls);
    return at;
}

static void overlay_side(profile_overlay *overlay, const pk_node *node, int side) {
    pk_profiler *profiler = &overlay->profiler;
    pk_list functions = pk_facts_of(node)->functions;
    pk_stack_view stacks = pk_stacks_of(node);
    uint32_t *our_functions = pk_arena_zeroed(&profiler->arena, functions.count, sizeof(uint32_t));
    uint32_t *our_stacks = pk_arena_zeroed(&profiler->arena, stacks.length, sizeof(uint32_t));
    for (size_t i = 0; !profiler->arena.failed && i < functions.count; i++)
        our_functions[i] = overlay_function(overlay, &PK_AT(pk_function, functions, i),
                                            &overlay->keys[side][i], side);
    for (size_t i = 0; !profiler->arena.failed && i < stacks.length; i++) {
        uint32_t parent = stacks.parents[i] < 0 ? PK_NO_STACK : our_stacks[stacks.parents[i]];
        uint32_t at = pk_stack_of(profiler, parent, our_functions[stacks.functions[i]]);
        if (at != PK_NO_STACK)
            overlay->counts[side][at] = pk_capped_sum(overlay->counts[side][at], stacks.counts[i]);
        our_stacks[i] = at;
    }
    overlay->positions[side] = our_functions;
}

/* ---- Noise ---- */

/* A function's samples are a Poisson count, which errs on the wide side for a steady period. */
static double sampling_variance(const pk_profile *profile, int64_t count) {
    if (strcmp(profile->method, PK_SAMPLED) != 0 || profile->period < 2)
        return 0;
    return (double)count * (double)(profile->period - 1) / (double)profile->runs;
}

static bool has_repeats(const pk_profile_change *self) {
    return self->profiles[PK_OLD].runs > 1 && self->profiles[PK_NEW].runs > 1;
}

/* The wider of what sampling and what the spread of the runs allow. */
static double margin_of(const pk_profile_change *self, const pk_function_change *change,
                        double confidence, double z) {
    double variance = 0;
    papikit_statistics runs[PK_SIDES];
    for (int side = 0; side < PK_SIDES; side++) {
        variance += sampling_variance(&self->profiles[side], change->sides[side].self_count);
        runs[side] = (papikit_statistics){.runs = (uint64_t)self->profiles[side].runs,
                                          .stddev = change->sides[side].spread};
    }
    double margin = z * sqrt(variance);
    if (!has_repeats(self))
        return variance > 0 ? margin : NAN;
    return fmax(margin, pk_welch_margin(&runs[PK_OLD], &runs[PK_NEW], confidence));
}

static const char *function_statement(const pk_function_change *change) {
    if (!change->difference)
        return "the same";
    if (!change->is_real)
        return "within noise";
    if (!change->sides[PK_OLD].is_present)
        return "new";
    if (!change->sides[PK_NEW].is_present)
        return "gone";
    return change->difference > 0 ? "more" : "less";
}

static int most_changed_first(const void *left, const void *right) {
    const pk_function_change *a = *(pk_function_change *const *)left;
    const pk_function_change *b = *(pk_function_change *const *)right;
    int by_size = PK_ORDER(llabs(b->difference), llabs(a->difference));
    int growth_first = PK_ORDER(b->difference, a->difference);
    return PK_ORDER(b->is_real, a->is_real) ?: by_size ?: growth_first ?: PK_ORDER(a, b);
}

/* Of many functions some will stray by chance, so the confidence is shared among them all
 * (Bonferroni's correction). */
static void judge_functions(papikit_comparison *comparison, pk_profile_change *self) {
    double tested = 0;
    PK_EACH (const pk_function_change, change, self->functions)
        tested += change->sides[PK_OLD].self_count || change->sides[PK_NEW].self_count;
    double confidence = 1 - (1 - comparison->confidence) / fmax(tested, 1);
    double z = pk_normal_quantile(confidence);
    PK_EACH (pk_function_change, change, self->functions) {
        change->difference = change->sides[PK_NEW].self_count - change->sides[PK_OLD].self_count;
        change->margin = change->difference ? margin_of(self, change, confidence, z) : NAN;
        change->is_real =
            change->difference && !((double)llabs(change->difference) <= change->margin);
        change->statement = function_statement(change);
        if (change->difference)
            PK_PUSH(&comparison->arena, &self->changed, pk_function_change *, change);
    }
    pk_list_sort(self->changed, sizeof(pk_function_change *), most_changed_first);
}

static void note_unknown_noise(papikit_comparison *self, const pk_profile_change *change) {
    const pk_profile *profile = &change->profiles[PK_NEW];
    bool is_exact =
        strcmp(profile->method, PK_SIMULATED) == 0 && profile->quality != PAPIKIT_QUALITY_ESTIMATED;
    if (has_repeats(change) || !change->changed.count || is_exact)
        return;
    pk_add_comparison_note(self, "%s",
                           strcmp(profile->method, PK_SAMPLED) == 0
                               ? "note: the functions' noise is that of sampling alone; repeat "
                                 "both sides to include how much runs differ"
                               : "note: the functions are of one run, so their noise is unknown");
}

/* A traced call is not the one that was counted, and under a hook it may cost much more. */
static void note_traced_total(papikit_comparison *self, const pk_profile_change *change) {
    enum { LEAST_PERCENT = 5 };
    const pk_profile *profile = &change->profiles[PK_NEW];
    const papikit_change *counted = pk_total_change(self, profile->event);
    if (!counted || strcmp(profile->method, PK_TRACED) != 0)
        return;
    double traced = 0;
    PK_EACH (const pk_function_change, function, change->functions)
        traced += (double)function->sides[PK_NEW].self_count;
    double percent = 100 * (traced / counted->after - 1);
    if (isfinite(percent) && fabs(percent) >= LEAST_PERCENT)
        pk_add_comparison_note(self,
                               "note: the functions add up to %.0f%% %s than the count, since "
                               "they are of a separate, traced call%s%s",
                               fabs(percent), percent > 0 ? "more" : "less",
                               *pk_or_empty(profile->reason) ? ": " : "",
                               pk_or_empty(profile->reason));
}

/* ---- The whole ---- */

/* The comparison outlives both results, so it copies what it keeps. */
static void keep_overlay(papikit_comparison *comparison, pk_profile_change *self,
                         const profile_overlay *overlay) {
    pk_arena *arena = &comparison->arena;
    const pk_profiler *profiler = &overlay->profiler;
    pk_list_reserve(arena, &self->functions, profiler->functions.count, sizeof(pk_function_change));
    for (size_t i = 0; i < profiler->functions.count; i++) {
        pk_function_change change = overlay->functions[i];
        change.name = pk_intern(arena, change.name);
        change.module = pk_intern(arena, change.module);
        change.file = pk_intern(arena, change.file);
        PK_PUSH(arena, &self->functions, pk_function_change, change);
    }
    size_t length = profiler->stacks.count;
    int64_t *columns = pk_arena_zeroed(arena, 4 * length, sizeof *columns);
    if (!columns)
        return;
    int64_t *parents = columns, *functions = columns + length;
    for (size_t i = 0; i < length; i++) {
        const pk_stack *stack = &PK_AT(pk_stack, profiler->stacks, i);
        parents[i] = stack->parent == PK_NO_STACK ? -1 : (int64_t)stack->parent;
        functions[i] = stack->frame;
    }
    for (size_t side = 0; side < PK_SIDES; side++) {
        int64_t *counts = columns + (2 + side) * length;
        memcpy(counts, overlay->counts[side], length * sizeof *counts);
        self->stacks[side] = (pk_stack_view){length, parents, functions, counts};
    }
    PK_EACH (const pk_entry, module, overlay->renamed.entries)
        pk_add_comparison_note(comparison,
                               "note: %s has the functions of the old %s, and is "
                               "compared with it",
                               (const char *)module->value, module->key);
}

static void compare_profiles(papikit_comparison *comparison, const pk_node *before,
                             const pk_node *after) {
    pk_profile_change *self = pk_arena_zeroed(&comparison->arena, 1, sizeof *self);
    if (!self)
        return;
    profile_overlay overlay = {0};
    pk_arena *scratch = &overlay.profiler.arena;
    size_t functions = pk_facts_of(before)->functions.count + pk_facts_of(after)->functions.count;
    size_t stacks = pk_stacks_of(before).length + pk_stacks_of(after).length;
    overlay.renamed = pk_renamed_modules(scratch, before, after);
    pk_key_functions(scratch, (const pk_node *[]){before, after}, &overlay.renamed, overlay.keys);
    overlay.functions = pk_arena_zeroed(scratch, functions, sizeof *overlay.functions);
    for (int side = 0; side < PK_SIDES; side++) {
        pk_profile profile = pk_profile_of(side == PK_OLD ? before : after);
        pk_copy_record(&comparison->arena, pk_profile_type(), &self->profiles[side], &profile);
        overlay.counts[side] = pk_arena_zeroed(scratch, stacks, sizeof(int64_t));
    }
    /* The new side goes first, so that its files, lines and order of stacks are the ones shown. */
    overlay_side(&overlay, after, PK_NEW);
    overlay_side(&overlay, before, PK_OLD);
    if (!scratch->failed)
        keep_overlay(comparison, self, &overlay);
    judge_functions(comparison, self);
    if (!scratch->failed && !comparison->arena.failed) {
        pk_find_library_callers(comparison, self);
        pk_compare_lines(comparison, self, (const pk_node *[]){before, after}, overlay.positions);
    }
    PK_EACH (const pk_setting, source, pk_sources_of(after))
        PK_PUSH(&comparison->arena, &self->sources, pk_setting,
                {pk_intern(&comparison->arena, source->name),
                 pk_intern(&comparison->arena, source->value)});
    pk_arena_end(scratch, &comparison->arena.failed);
    note_unknown_noise(comparison, self);
    note_traced_total(comparison, self);
    comparison->profile = self;
}

/* The result's own profile, or one that a merge kept apart, if it is of the same kind. */
static const pk_node *profile_like(const pk_node *whole, const pk_node *model) {
    pk_profile wanted = pk_profile_of(model), own = pk_profile_of(whole);
    if (pk_has_profile(whole) && strcmp(own.event, wanted.event) == 0 &&
        strcmp(own.method, wanted.method) == 0)
        return whole;
    PK_EACH_NODE (other, pk_facts_of(whole)->other_profiles)
        if (profile_like(other, model))
            return other;
    return NULL;
}

/* Of a run's several profiles, that of the first event that failed, or else the first. */
static const pk_node *profile_to_explain(const papikit_comparison *self, const pk_node *whole) {
    PK_EACH (const pk_change, change, self->changes) {
        if (!change->figures.failed)
            continue;
        if (strcmp(change->figures.event, pk_profile_of(whole).event) == 0)
            break;
        PK_EACH_NODE (other, pk_facts_of(whole)->other_profiles)
            if (strcmp(change->figures.event, pk_profile_of(other).event) == 0)
                return other;
    }
    return whole;
}

void pk_compare_functions(papikit_comparison *self, const pk_node *before, const pk_node *after) {
    if (!pk_has_profile(before) && !pk_has_profile(after))
        return;
    if (!pk_has_profile(before) || !pk_has_profile(after)) {
        pk_add_comparison_note(self,
                               "note: only the %s result has functions, so they are not compared",
                               pk_has_profile(before) ? "old" : "new");
        return;
    }
    const pk_node *wanted = profile_to_explain(self, after);
    const pk_node *old = profile_like(before, wanted), *new = profile_like(after, before);
    if (old || new) {
        compare_profiles(self, old ? old : before, old ? wanted : new);
        return;
    }
    pk_profile first = pk_profile_of(before), second = pk_profile_of(after);
    pk_add_comparison_note(self,
                           "note: the functions are not compared, since the "
                           "old profile is of %s, %s, and the new of %s, %s",
                           first.event, first.method, second.event, second.method);
}
