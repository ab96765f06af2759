/* Gaps: what should have been counted and was not, and what that does to a result. */
#include "fields.h"
#include "notes.h"

#include <inttypes.h>

void pk_lower_regions(const pk_node *node, int32_t source, const char *reason) {
    PK_EACH_NODE (region, node->regions) {
        pk_lower_quality(region, source, PAPIKIT_QUALITY_ESTIMATED, reason);
        pk_lower_regions(region, source, reason);
    }
}

void pk_record_gap(pk_node *whole, pk_gap gap) {
    pk_gap copy;
    pk_copy_record(pk_arena_of(whole), pk_gap_type(), &copy, &gap);
    PK_PUSH(pk_arena_of(whole), &pk_edit_facts(whole)->gaps, pk_gap, copy);
}

void pk_add_gap(pk_node *whole, pk_gap gap, int32_t source) {
    pk_record_gap(whole, gap);
    bool everything = strcmp(gap.where, PK_TOUCHES_EVERYTHING) == 0;
    if (everything || strcmp(gap.where, PK_TOUCHES_TOTALS) == 0)
        pk_lower_quality(whole, source, PAPIKIT_QUALITY_ESTIMATED, gap.reason);
    if (everything || (strcmp(gap.where, PK_TOUCHES_REGIONS) == 0 && !*pk_or_empty(gap.region)))
        pk_lower_regions(whole, source, gap.reason);
}

const char *pk_gap_line(pk_arena *arena, const pk_gap *gap) {
    pk_text line = {0};
    pk_text_printf(&line, "incomplete: %" PRId64 " %s", gap->count, gap->what);
    if (gap->count != 1)
        pk_text_add(&line, strcmp(gap->what, "process") == 0 ? "es" : "s");
    pk_text_add(&line, gap->count == 1 ? " is missing" : " are missing");
    if (*pk_or_empty(gap->region))
        pk_text_printf(&line, " from region \"%s\"", gap->region);
    else if (strcmp(gap->where, PK_TOUCHES_TOTALS) == 0 ||
             strcmp(gap->where, PK_TOUCHES_REGIONS) == 0)
        pk_text_printf(&line, " from the %s", gap->where);
    if (gap->reason)
        pk_text_printf(&line, ": %s", gap->reason);
    return pk_intern_text(arena, &line);
}

static void join_like_gaps(pk_list *gaps, bool *failed) {
    pk_arena scratch = {0};
    pk_index kinds = {0};
    uint32_t kept = 0;
    PK_EACH (const pk_gap, gap, *gaps) {
        const char *key = pk_intern_printf(&scratch, "%s\n%s\n%s\n%s", gap->what, gap->where,
                                           pk_or_empty(gap->region), pk_or_empty(gap->reason));
        const pk_entry *kind = pk_index_add(&scratch, &kinds, key);
        if (!kind)
            break;
        size_t position = (size_t)(kind - (const pk_entry *)kinds.entries.items);
        pk_gap *sum = &PK_AT(pk_gap, *gaps, position);
        if (position == kept)
            PK_AT(pk_gap, *gaps, kept++) = *gap;
        else
            sum->count = pk_capped_sum(sum->count, gap->count);
    }
    gaps->count = kept;
    pk_arena_end(&scratch, failed);
}

void pk_settle_gaps(pk_node *whole) {
    pk_facts *facts = pk_edit_facts(whole);
    pk_arena *arena = pk_arena_of(whole);
    facts->complete = pk_is_complete(whole);
    if (!facts->gaps.count)
        return;
    join_like_gaps(&facts->gaps, &arena->failed);
    pk_remove_notes(whole, PK_NOTE_GAP);
    PK_EACH (const pk_gap, gap, facts->gaps)
        pk_add_note(whole, PK_NOTE_GAP, "%s", pk_gap_line(arena, gap));
}

void pk_extend_ranges(pk_arena *arena, pk_list *ranges, int64_t number) {
    pk_range *last = ranges->count ? &PK_AT(pk_range, *ranges, ranges->count - 1) : NULL;
    if (last && (number == last->last || number == last->last + 1))
        last->last = number;
    else
        PK_PUSH(arena, ranges, pk_range, {number, number});
}

const char *pk_ranges_text(pk_arena *arena, pk_list ranges) {
    pk_text text = {0};
    PK_EACH (const pk_range, range, ranges) {
        pk_text_printf(&text, "%s%" PRId64, text.length ? ", " : "", range->first);
        if (range->last > range->first)
            pk_text_printf(&text, "-%" PRId64, range->last);
    }
    return pk_intern_text(arena, &text);
}

void pk_add_missing_ranks_gap(pk_node *whole) {
    const pk_facts *facts = pk_facts_of(whole);
    int64_t missing = 0;
    PK_EACH (const pk_range, range, facts->missing_ranks)
        missing += range->last - range->first + 1;
    if (!missing)
        return;
    const char *reason = pk_intern_printf(
        pk_arena_of(whole), "not all of the %" PRId64 " ranks left a result; missing ranks: %s",
        pk_or(facts->job_size, missing), pk_ranges_text(pk_arena_of(whole), facts->missing_ranks));
    pk_add_gap(whole, (pk_gap){"rank", PK_TOUCHES_EVERYTHING, .reason = reason, .count = missing},
               0);
}
