/* Merging profiles. Those of one event and method add up, and of repeats give their mean. The first
 * kind is the result's own, and each other kind goes into `other_profiles`. */
#include "lines.h"
#include "merge.h"
#include "notes.h"

#include <math.h>

static void merge_hotspots(pk_node *merged, pk_node *whole, pk_list profiled) {
    pk_arena scratch = {0};
    pk_list all = {0};
    pk_facts *facts = pk_edit_facts(merged);
    bool any_period = false, one_period = true;
    facts->lost_samples = facts->period = PK_ABSENT;
    PK_EACH_NODE (part, profiled) {
        const pk_facts *own = pk_facts_of(part);
        PK_EACH (const pk_hotspot, spot, own->hotspots) {
            pk_hotspot weighted = *spot;
            weighted.share = (double)spot->samples * (own->period > 0 ? (double)own->period : 1);
            PK_PUSH(&scratch, &all, pk_hotspot, weighted);
            any_period |= own->period > 0;
        }
        if (own->lost_samples != PK_ABSENT)
            facts->lost_samples = pk_capped_sum(pk_or(facts->lost_samples, 0), own->lost_samples);
        one_period &= own->period == pk_facts_of(PK_AT(pk_node *, profiled, 0))->period;
        facts->period = one_period ? own->period : PK_ABSENT;
    }
    pk_set_hotspots(merged, all);
    if (any_period && !one_period)
        pk_add_note(whole, PK_NOTE_MIXED_PERIODS,
                    "the parts were not all sampled at one period, so each hotspot's share "
                    "weighs its samples by their period");
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}

static uint32_t add_stored_function(pk_profiler *self, const pk_function *function,
                                    bool has_stacks) {
    uint32_t position =
        pk_function_of(self, function->name, function->module, function->file, function->line);
    if (self->arena.failed)
        return 0;
    pk_add_own_count(self, position, function->self_count);
    if (function->calls != PK_ABSENT)
        pk_add_calls(self, position, function->calls);
    pk_function_draft *draft = &PK_AT(pk_function_draft, self->functions, position);
    if (!has_stacks)
        draft->callees = pk_capped_sum(draft->callees, function->count - function->self_count);
    if (!draft->function.unknown.count)
        draft->function.unknown = function->unknown;
    return position;
}

void pk_add_profile(pk_profiler *self, const pk_node *node) {
    pk_list functions = pk_facts_of(node)->functions;
    pk_stack_view stacks = pk_stacks_of(node);
    pk_arena scratch = {0};
    uint32_t *our_functions = pk_arena_zeroed(&scratch, functions.count, sizeof(uint32_t));
    uint32_t *our_stacks = pk_arena_zeroed(&scratch, stacks.length, sizeof(uint32_t));
    for (size_t i = 0; !scratch.failed && i < functions.count; i++)
        our_functions[i] =
            add_stored_function(self, &PK_AT(pk_function, functions, i), stacks.length > 0);
    for (size_t i = 0; !scratch.failed && i < stacks.length; i++) {
        uint32_t parent = stacks.parents[i] < 0 ? PK_NO_STACK : our_stacks[stacks.parents[i]];
        our_stacks[i] = pk_stack_of(self, parent, our_functions[stacks.functions[i]]);
        pk_add_count(self, our_stacks[i], stacks.counts[i]);
    }
    if (!scratch.failed && !self->arena.failed)
        pk_add_stored_lines(self, node, our_functions);
    pk_arena_end(&scratch, &self->arena.failed);
}

/* A part from release 1.0 has no stacks and no functions. */
static void add_bare_hotspots(pk_profiler *profiler, const pk_node *part) {
    const pk_facts *facts = pk_facts_of(part);
    PK_EACH (const pk_hotspot, spot, facts->hotspots) {
        int64_t count;
        if (__builtin_mul_overflow(spot->samples, facts->period > 0 ? facts->period : 1, &count))
            count = INT64_MAX;
        uint32_t function = pk_function_of(profiler, spot->function, spot->module, NULL, 0);
        pk_add_own_count(profiler, function, count);
        pk_add_count(profiler, pk_stack_of(profiler, PK_NO_STACK, function), count);
    }
}

typedef struct deviations {
    double squares;
    int64_t parts; /* that have the function */
} deviations;

/* Over repeats, a function's spread is that of its own counts. Parts of a run add their spreads. */
static void find_spreads(pk_profiler *profiler, pk_list profiled, bool repeats) {
    size_t count = profiler->functions.count;
    deviations *all = pk_arena_zeroed(&profiler->arena, count, sizeof *all);
    double runs = profiled.count;
    PK_EACH_NODE (part, profiled) {
        PK_EACH (const pk_function, own, pk_facts_of(part)->functions) {
            uint32_t at = pk_function_of(profiler, own->name, own->module, own->file, own->line);
            if (!all || profiler->arena.failed)
                return;
            double mean = (double)PK_AT(pk_function_draft, profiler->functions, at).own / runs;
            double off = repeats ? (double)own->self_count - mean : (double)pk_or(own->spread, 0);
            all[at].squares += off * off;
            all[at].parts++;
        }
    }
    for (size_t i = 0; all && i < count; i++) {
        pk_function_draft *draft = &PK_AT(pk_function_draft, profiler->functions, i);
        double mean = (double)draft->own / runs, variance = all[i].squares;
        if (repeats)
            variance = (variance + fmax(runs - (double)all[i].parts, 0) * mean * mean) / (runs - 1);
        draft->function.spread = (int64_t)fmin(sqrt(variance) + 0.5, 0x1p62);
    }
}

/* Carries each remainder on to the next function, so that the means add up to the mean total. */
static void take_means(pk_profiler *profiler, int64_t runs) {
    int64_t carried = runs / 2;
    PK_EACH (pk_function_draft, draft, profiler->functions) {
        draft->summed = draft->own;
        carried += draft->own % runs;
        draft->own = draft->own / runs + carried / runs;
        carried %= runs;
        draft->callees /= runs;
        if (draft->function.calls != PK_ABSENT)
            draft->function.calls = pk_capped_sum(draft->function.calls, runs / 2) / runs;
    }
}

static pk_profile merged_description(pk_list profiled, bool repeats) {
    pk_profile merged = pk_profile_of(PK_AT(pk_node *, profiled, 0));
    double events = (double)merged.samples * (double)merged.period;
    bool one_period = true;
    for (size_t i = 1; i < profiled.count; i++) {
        pk_profile part = pk_profile_of(PK_AT(pk_node *, profiled, i));
        merged.samples = pk_capped_sum(merged.samples, part.samples);
        merged.lost_samples = pk_capped_sum(merged.lost_samples, part.lost_samples);
        merged.throttled_samples = pk_capped_sum(merged.throttled_samples, part.throttled_samples);
        events += (double)part.samples * (double)part.period;
        one_period &= part.period == merged.period;
        if (part.runs < merged.runs)
            merged.runs = part.runs;
        if (part.quality != PAPIKIT_QUALITY_EXACT && merged.quality != PAPIKIT_QUALITY_ESTIMATED) {
            merged.quality = part.quality;
            merged.reason = part.reason;
        }
    }
    if (!one_period && merged.samples)
        merged.period = (int64_t)fmin(events / (double)merged.samples, 0x1p62);
    if (repeats)
        merged.runs = profiled.count;
    return merged;
}

static void merge_functions(pk_node *merged, pk_list profiled, bool repeats) {
    bool any = false;
    PK_EACH_NODE (part, profiled)
        any |= pk_has_profile(part);
    if (!any)
        return;
    pk_profiler profiler = {0};
    PK_EACH_NODE (part, profiled) {
        if (pk_has_profile(part))
            pk_add_profile(&profiler, part);
        else
            add_bare_hotspots(&profiler, part);
    }
    pk_profile profile = merged_description(profiled, repeats);
    if (profile.runs > 1)
        find_spreads(&profiler, profiled, repeats);
    if (repeats && !profiler.arena.failed)
        take_means(&profiler, profiled.count);
    pk_store_profile(&profiler, merged, profile);
}

static void sort_profile_by_kind(pk_arena *scratch, pk_index *kinds, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (!pk_has_profile(node) && !facts->hotspots.count && facts->lost_samples == PK_ABSENT)
        return;
    pk_profile profile = pk_profile_of(node);
    const char *kind = pk_intern_printf(scratch, "%s, %s", profile.event, profile.method);
    pk_index_push(scratch, kinds, kind, &node, sizeof(pk_node *));
}

static pk_node *add_other_profile(pk_node *merged, const pk_entry *kind) {
    pk_node *other = pk_add_other_profile(merged);
    pk_profiler empty = {0};
    pk_store_profile(&empty, other, merged_description(kind->items, false));
    bool was_apart = true;
    PK_EACH_NODE (part, kind->items)
        was_apart &= part != pk_whole_of(part);
    if (!was_apart)
        pk_add_note(merged, PK_NOTE_PROFILE_APART, "a profile of another kind (%s) is kept apart",
                    kind->key);
    return other;
}

void pk_merge_profiles(int32_t how, pk_node *merged, pk_list parts) {
    pk_arena scratch = {0};
    pk_index kinds = {0};
    PK_EACH (const pk_input, part, parts) {
        sort_profile_by_kind(&scratch, &kinds, part->node);
        PK_EACH_NODE (other, pk_facts_of(part->node)->other_profiles)
            sort_profile_by_kind(&scratch, &kinds, other);
    }
    for (size_t i = 0; i < kinds.entries.count && !scratch.failed; i++) {
        const pk_entry *kind = &PK_AT(pk_entry, kinds.entries, i);
        pk_node *home = i ? add_other_profile(merged, kind) : merged;
        merge_hotspots(home, merged, kind->items);
        merge_functions(home, kind->items, how == PAPIKIT_MERGE_RUNS && kind->items.count > 1);
        if (how == PAPIKIT_MERGE_RANKS && kind->items.count < parts.count) {
            pk_add_note(merged, PK_NOTE_PROFILE_PARTIAL,
                        "the profile (%s) covers only %u of the %u ranks", kind->key,
                        kind->items.count, parts.count);
            pk_set_note_figure(merged, "ranks", kind->items.count);
        }
    }
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}
