/* Merging the gaps, notes and environments of whole results. */
#include "merge.h"
#include "notes.h"

enum { DIFFERENT_VALUES_KEPT = 8 };

/* Whether a part with this gap may lack whole regions: those of a lost process or rank, or those
 * that it had no room for, whose calls are missing from the totals or from "outer/" and a star. */
static bool may_hide_regions(const pk_gap *gap) {
    const char *region = pk_or_empty(gap->region);
    if (*region)
        return strlen(region) > 2 && strcmp(region + strlen(region) - 2, "/*") == 0;
    if (strcmp(gap->where, PK_TOUCHES_TOTALS) == 0)
        return strcmp(gap->what, "call") == 0;
    return strcmp(gap->where, PK_TOUCHES_NOTHING) != 0;
}

/* A part's own values carry its gaps into the sums, but not into a region that only others have. */
void pk_merge_gaps(pk_node *merged, pk_list parts) {
    const pk_gap *hiding = NULL;
    PK_EACH (const pk_input, part, parts) {
        const pk_node *whole = pk_whole_of(part->node);
        if (!pk_is_complete(whole))
            pk_edit_facts(merged)->complete = 0;
        PK_EACH (const pk_gap, gap, pk_facts_of(whole)->gaps) {
            pk_record_gap(merged, *gap);
            if (!hiding && may_hide_regions(gap))
                hiding = gap;
        }
    }
    if (hiding && parts.count > 1)
        pk_lower_regions(merged, 0, hiding->reason);
}

typedef struct note_of_part {
    pk_note note;
    int64_t part;
} note_of_part;

/* A note may count something, so one that several parts have says how many, or which. */
static void add_merged_note(int32_t how, pk_node *merged, pk_list copies, size_t parts) {
    pk_arena *arena = pk_arena_of(merged);
    pk_list ranges = {0};
    PK_EACH (const note_of_part, copy, copies)
        pk_extend_ranges(arena, &ranges, copy->part);
    pk_note note = PK_AT(note_of_part, copies, 0).note;
    if (how == PAPIKIT_MERGE_RANKS && copies.count > 1)
        note.text = pk_intern_printf(arena, "%s (on each of %u ranks: %s)", note.text, copies.count,
                                     pk_ranges_text(arena, ranges));
    else if (how == PAPIKIT_MERGE_RANKS && parts > 1)
        note.text =
            pk_intern_printf(arena, "%s (on rank %s)", note.text, pk_ranges_text(arena, ranges));
    else if (how == PAPIKIT_MERGE_RUNS && copies.count < parts)
        note.text = pk_intern_printf(arena, "%s (in run%s %s)", note.text,
                                     copies.count > 1 ? "s" : "", pk_ranges_text(arena, ranges));
    else if (how == PAPIKIT_MERGE_SUM && copies.count > 1)
        note.text = pk_intern_printf(arena, "%s (in each of %u parts)", note.text, copies.count);
    pk_copy_note(merged, &note);
    pk_set_note_figure(merged, "parts", copies.count);
}

void pk_merge_notes(int32_t how, pk_node *merged, pk_list parts) {
    pk_arena scratch = {0};
    pk_index notes = {0};
    PK_EACH (const pk_input, part, parts) {
        PK_EACH_NOTE (note, part->node) {
            note_of_part copy = {note, part->number};
            if (!pk_facts_of(part->node)->gaps.count || !pk_note_is(&note, PK_NOTE_GAP))
                pk_index_push(&scratch, &notes, note.text, &copy, sizeof copy);
        }
    }
    PK_EACH (const pk_entry, note, notes.entries)
        if (note->items.count)
            add_merged_note(how, merged, note->items, parts.count);
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}

/* Each distinct value once, as "a | b". */
static const char *joined_values(pk_arena *scratch, pk_list values, bool sometimes_unset) {
    pk_index distinct = {0};
    PK_EACH (const char *, value, values)
        pk_index_add(scratch, &distinct, *value);
    if (sometimes_unset)
        pk_index_add(scratch, &distinct, "(unset)");
    pk_text joined = {0};
    for (uint32_t i = 0; i < distinct.entries.count && i < DIFFERENT_VALUES_KEPT; i++)
        pk_text_printf(&joined, "%s%s", i ? " | " : "", PK_AT(pk_entry, distinct.entries, i).key);
    if (distinct.entries.count > DIFFERENT_VALUES_KEPT)
        pk_text_printf(&joined, " | and %u more", distinct.entries.count - DIFFERENT_VALUES_KEPT);
    return pk_intern_text(scratch, &joined);
}

void pk_merge_environments(pk_node *merged, pk_list parts) {
    pk_arena scratch = {0};
    pk_index names = {0};
    size_t recorded = 0;
    PK_EACH (const pk_input, part, parts) {
        pk_list settings = pk_facts_of(pk_whole_of(part->node))->environment;
        recorded += settings.count > 0;
        PK_EACH (const pk_setting, setting, settings)
            pk_index_push(&scratch, &names, setting->name, &setting->value, sizeof(const char *));
    }
    PK_EACH (const pk_entry, name, names.entries) {
        const char *value = joined_values(&scratch, name->items, name->items.count < recorded);
        PK_PUSH(pk_arena_of(merged), &pk_edit_facts(merged)->environment, pk_setting,
                {pk_name(merged, name->key), pk_name(merged, value)});
    }
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}
