/* Merging the values of one node of each result. */
#include "merge.h"
#include "units.h"

#include <math.h>

static void blend_origin(pk_value *merged, const pk_value *part) {
    if (merged->quality == PAPIKIT_QUALITY_NOT_COUNTED)
        return;
    if (merged->quality < 0 || part->quality == PAPIKIT_QUALITY_NOT_COUNTED) {
        merged->source = part->source;
        merged->domain = part->domain;
        merged->quality = part->quality;
        merged->reason = part->reason;
    }
    if (part->source != merged->source)
        merged->source = PAPIKIT_SOURCE_MIXED;
    if (part->domain != merged->domain) {
        merged->domain |= part->domain;
        merged->quality = PAPIKIT_QUALITY_ESTIMATED;
        merged->reason = "its parts were counted in different domains";
    }
    if (part->quality != PAPIKIT_QUALITY_EXACT && merged->quality != PAPIKIT_QUALITY_ESTIMATED) {
        merged->quality = part->quality;
        merged->reason = part->reason;
    }
    merged->share = fmin(merged->share, part->share);
}

static void give_up_counting(pk_value *value, const char *reason) {
    if (value->quality != PAPIKIT_QUALITY_NOT_COUNTED)
        value->reason = reason;
    value->quality = PAPIKIT_QUALITY_NOT_COUNTED;
    value->count = value->self = value->gc = value->overhead = PK_ABSENT;
    value->share = NAN;
    value->cores = (pk_list){0};
}

static void take_samples(pk_arena *scratch, pk_value *merged, pk_list values) {
    bool all_have_gc = merged->gc != PK_ABSENT;
    PK_EACH (const pk_value *, run, values) {
        PK_PUSH(scratch, &merged->samples, int64_t, *run ? (*run)->count : 0);
        PK_PUSH(scratch, &merged->gc_samples, int64_t, *run ? (*run)->gc : 0);
        all_have_gc &= !*run || (*run)->gc != PK_ABSENT;
    }
    if (all_have_gc)
        return;
    merged->gc_samples = (pk_list){0};
    merged->gc = PK_ABSENT;
}

/* Adds up the parts' series run by run, as far as the shortest goes. `offset` picks the series.
 * With fewer than two runs, or past 64 bits, there is none. */
static pk_list summed_runs(pk_arena *scratch, pk_list values, size_t offset) {
    pk_list sums = {0};
    for (size_t run = 0; !scratch->failed; run++) {
        int64_t sum = 0;
        PK_EACH (const pk_value *, part, values) {
            const pk_list *series = (const void *)((const char *)*part + offset);
            if (run == series->count)
                return run > 1 ? sums : (pk_list){0};
            if (__builtin_add_overflow(sum, PK_AT(int64_t, *series, run), &sum) || sum == PK_ABSENT)
                return (pk_list){0};
        }
        PK_PUSH(scratch, &sums, int64_t, sum);
    }
    return sums;
}

static void sum_samples(pk_arena *scratch, pk_value *merged, pk_list values) {
    merged->samples = summed_runs(scratch, values, offsetof(pk_value, samples));
    merged->gc_samples = summed_runs(scratch, values, offsetof(pk_value, gc_samples));
}

/* The event's value in each part that has counts. False if one of them lacks the event. */
static bool gather_values(pk_field_merge *self, pk_list parts, const char *event) {
    pk_value *values = pk_arena_take(self->scratch, parts.count * sizeof *values);
    bool everywhere = true, is_level = false;
    PK_EACH (const pk_node *, part, parts) {
        int position = *part && values ? pk_position_of(*part, event) : -1;
        everywhere &= !*part || position >= 0;
        if (position >= 0) {
            *values = pk_value_at(*part, (size_t)position);
            is_level |= values->level > 0;
            PK_PUSH(self->scratch, &self->records, const void *, values++);
        } else if (!*part) {
            PK_PUSH(self->scratch, &self->records, const void *, NULL);
        }
    }
    /* A run that never entered a region counted nothing there, but it read no level of zero. */
    uint32_t kept = 0;
    PK_EACH (const void *, record, self->records)
        if (*record || !is_level)
            PK_AT(const void *, self->records, kept++) = *record;
    self->records.count = kept;
    return everywhere;
}

static const char *host_of(const pk_node *part) {
    return pk_or_empty(pk_facts_of(pk_whole_of(part))->host);
}

/* Whether nearly all of a rank's time lies within another's, as far as is known. */
static bool ran_within(const pk_node *rank, const pk_node *other) {
    if (pk_facts_of(rank)->began_ns == PK_ABSENT || pk_facts_of(other)->began_ns == PK_ABSENT)
        return true;
    double lead = (double)pk_facts_of(other)->began_ns - (double)pk_facts_of(rank)->began_ns;
    double length = (double)pk_or(other->elapsed_ns, 0);
    double lag = (double)pk_or(rank->elapsed_ns, 0) - lead - length;
    return fmax(lead, 0) + fmax(lag, 0) <= 0.05 * length;
}

/* Each rank has counted all of its host, so only the largest count of each host stands. That is
 * `all_of_it` if the host's other ranks ran meanwhile. */
static pk_list once_a_host(pk_arena *scratch, pk_list parts, const char *event, bool *all_of_it) {
    pk_index hosts = {0};
    pk_list kept = {0};
    PK_EACH (const pk_node *, part, parts) {
        pk_entry *host = pk_index_add(scratch, &hosts, host_of(*part));
        if (host && (!host->value || isnan(pk_amount_in(host->value, event)) ||
                     pk_amount_in(*part, event) > pk_amount_in(host->value, event)))
            host->value = *part;
    }
    *all_of_it = true;
    PK_EACH (const pk_node *, part, parts) {
        const pk_entry *host = pk_index_find(&hosts, host_of(*part));
        *all_of_it &= host && (*part)->calls == PK_ABSENT && ran_within(*part, host->value);
    }
    PK_EACH (const pk_entry, host, hosts.entries)
        PK_PUSH(scratch, &kept, const pk_node *, host->value);
    return kept;
}

static bool counts_whole_machine(pk_list parts, const char *event) {
    PK_EACH (const pk_node *, part, parts) {
        pk_value value = *part ? pk_value_called(*part, event) : (pk_value){0};
        if (value.event)
            return value.whole_machine > 0;
    }
    return false;
}

/* Takes the scale of the parts. False if their units differ. */
static bool align_parts(const pk_field_merge *self, pk_value *merged) {
    pk_align_scales(self->scratch, self->records.items, self->records.count);
    const pk_value *first = NULL;
    PK_EACH (const pk_value *, part, self->records) {
        if (!*part || !(*part)->quality)
            continue;
        first = first ? first : *part;
        merged->scale = first->scale;
        if (!pk_same_unit(first, *part))
            return false;
    }
    return true;
}

static void merge_event(int32_t how, pk_node *merged, pk_list parts, const char *event) {
    pk_arena scratch = {0};
    bool repeats = how == PAPIKIT_MERGE_RUNS;
    const char *doubt = NULL;
    if (!repeats && counts_whole_machine(parts, event)) {
        bool all_of_it;
        pk_list hosts = once_a_host(&scratch, parts, event, &all_of_it);
        if (hosts.count < parts.count && how == PAPIKIT_MERGE_SUM)
            doubt = PK_COUNTED_TWICE;
        else if (hosts.count < parts.count && !all_of_it)
            doubt = "each host's is that of its rank with the most, whose time may not cover the "
                    "others'";
        if (how == PAPIKIT_MERGE_RANKS)
            parts = hosts;
    }
    pk_field_merge self = {repeats, &scratch, merged, NULL, {0}};
    bool everywhere = gather_values(&self, parts, event);
    pk_value value;
    pk_clear_record(pk_value_type(), &value);
    value.event = event;
    bool has_one_unit = align_parts(&self, &value);
    pk_merge_fields(self, pk_value_type(), &value);
    PK_EACH (const pk_value *, part, self.records)
        if (*part)
            blend_origin(&value, *part);
    if (doubt)
        pk_doubt(&value, doubt);
    if (!everywhere)
        give_up_counting(&value, "only some of the parts counted it");
    else if (!has_one_unit)
        give_up_counting(&value, "its parts are in different units");
    else if (value.count == PK_ABSENT || value.quality == PAPIKIT_QUALITY_NOT_COUNTED)
        give_up_counting(&value, "its sum is past 64 bits");
    else if (repeats)
        take_samples(&scratch, &value, self.records);
    else
        sum_samples(&scratch, &value, self.records);
    pk_add_value(merged, &value);
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}

/* The parts that have counts to merge, or if none has, all of them. */
static pk_list counting_parts(pk_arena *scratch, pk_list parts) {
    pk_list counting = {0}, existing = {0};
    bool any = false;
    PK_EACH (const pk_input, part, parts) {
        bool counts = part->node && part->node->values.count && !pk_is_blank(part->node);
        any |= counts;
        if (counts || !part->node)
            PK_PUSH(scratch, &counting, const pk_node *, part->node);
        if (part->node && part->node->values.count)
            PK_PUSH(scratch, &existing, const pk_node *, part->node);
    }
    return any ? counting : existing;
}

void pk_merge_values(pk_merger *merger, pk_arena *scratch, pk_node *merged, pk_list parts) {
    pk_list counting = counting_parts(scratch, parts);
    pk_index events = {0};
    PK_EACH (const pk_node *, part, counting)
        for (size_t i = 0; *part && i < (*part)->values.count; i++)
            pk_index_add(scratch, &events, pk_value_at(*part, i).event);
    merger->too_many_events |= events.entries.count > PK_MAX_EVENTS_A_NODE;
    if (merger->too_many_events)
        return;
    pk_reserve_values(merged, events.entries.count);
    PK_EACH (const pk_entry, event, events.entries)
        merge_event(merger->how, merged, counting, event->key);
    PK_EACH (const pk_input, part, parts) {
        if (part->node && part->node->discarded > 0 && pk_is_blank(part->node)) {
            pk_lower_quality(merged, 0, PAPIKIT_QUALITY_ESTIMATED,
                             "in one of its parts, every call was discarded");
            return;
        }
    }
}
