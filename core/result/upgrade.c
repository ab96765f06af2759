/* Brings a result that an earlier release saved up to date, once, as it is loaded. No other file
 * knows what those lack. */
#include "imbalance.h"
#include "notes.h"

#include <fnmatch.h>
#include <stdlib.h>

/* ---- Notes: 1.0 and 1.1 saved only their sentences ---- */

/* Merging may have added to a sentence, so each pattern ends in a star. */
static const struct {
    const char *pattern, *kind;
} old_notes[] = {
    {"incomplete: *", PK_NOTE_GAP},
    {"child processes *is not counted*", PK_NOTE_OTHER_PROCESSES},
    {"*threads *is not counted*", PK_NOTE_OTHER_THREADS},
    {"the function returned *, whose work is not counted*", PK_NOTE_LAZY_RESULT},
    {"processes outlived *", PK_NOTE_OUTLIVED},
    {"* of the runs failed, and are in the statistics*", PK_NOTE_FAILED_RUNS_KEPT},
};

static void give_notes_kinds(pk_node *node) {
    pk_list texts = pk_facts_of(node)->notes;
    if (texts.count == pk_facts_of(node)->note_kinds.count)
        return;
    pk_edit_facts(node)->notes = pk_edit_facts(node)->note_kinds = (pk_list){0};
    PK_EACH (const char *, text, texts) {
        size_t row = 0;
        while (row < PK_COUNT(old_notes) && fnmatch(old_notes[row].pattern, *text, 0) != 0)
            row++;
        const char *kind = row < PK_COUNT(old_notes) ? old_notes[row].kind : PK_NOTE_OTHER;
        pk_add_note(node, kind, "%s", *text);
        if (strcmp(kind, PK_NOTE_FAILED_RUNS_KEPT) == 0)
            pk_set_note_figure(node, "runs", strtoll(*text, NULL, 10));
    }
}

/* ---- Gaps: 1.0 had them only as notes and missing ranks ---- */

/* The N of "the regions and calipers of N of the processes are missing", or 0. */
static int64_t processes_lost_in(const char *note) {
    static const char before[] = "the regions and calipers of ",
                      after[] = " of the processes are missing";
    if (strncmp(note, before, strlen(before)) != 0)
        return 0;
    char *rest;
    int64_t count = strtoll(note + strlen(before), &rest, 10);
    return count > 0 && strncmp(rest, after, strlen(after)) == 0 ? count : 0;
}

static void recover_gaps(pk_node *whole) {
    const pk_facts *facts = pk_facts_of(whole);
    if (facts->gaps.items)
        return;
    int64_t lost = 0;
    PK_EACH (const char *, note, facts->notes)
        lost = pk_capped_sum(lost, processes_lost_in(*note));
    if (lost)
        pk_add_lost_regions_gap(whole, lost);
    pk_add_missing_ranks_gap(whole);
}

/* ---- Command lines: 1.0 and 1.1 saved their secrets, which a report or a comparison would show */

static void mask_command(pk_node *node) {
    pk_list words = pk_facts_of(node)->command;
    if (words.count)
        pk_edit_facts(node)->command =
            pk_masked_command(pk_arena_of(node), words.items, words.count);
    PK_EACH_NODE (rank, pk_facts_of(node)->ranks)
        mask_command(rank);
    PK_EACH_NODE (run, pk_facts_of(node)->failed_runs)
        mask_command(run);
}

void pk_upgrade_result(pk_node *whole) {
    mask_command(whole);
    give_notes_kinds(whole);
    bool is_of_first_release = pk_facts_of(whole)->complete < 0;
    if (is_of_first_release) {
        recover_gaps(whole);
        pk_weigh_by_thread_rows(whole);
    }
}
