/* A gate passes only what it has checked. Work that the new result lacks may have grown by any
 * amount. Work that only the old one lacks overstates the growth, so such a pass stands. An
 * unclear count may be too high as well, so on either side it can neither pass nor fail. */
#include "../result/notes.h"
#include "compare.h"

static pk_note note_of_work_left_out(const pk_node *node) {
    static const char *const kinds[] = {PK_NOTE_STALE,           PK_NOTE_OTHER_THREADS,
                                        PK_NOTE_OTHER_PROCESSES, PK_NOTE_LAZY_RESULT,
                                        PK_NOTE_TOO_SMALL,       PK_NOTE_ITERATION_UNCLEAR};
    pk_note found = {0};
    for (size_t i = 0; i < PK_COUNT(kinds) && !found.kind; i++)
        found = pk_find_note(node, kinds[i]);
    return found;
}

/* Unlike waiting, and the bytes that a harness reports. */
static bool is_from_iterations(const pk_change *row) {
    return strcmp(row->figures.event, PK_WAITING_COST) != 0 &&
           strcmp(row->figures.event, "ALLOC_BYTES") != 0;
}

void pk_doubt_unchecked_changes(papikit_comparison *self, const pk_node *before,
                                const pk_node *after) {
    const pk_node *whole = pk_is_baseline(after) ? after : pk_whole_of(after);
    pk_note note = note_of_work_left_out(whole);
    pk_note unclear_before = pk_find_note(before, PK_NOTE_ITERATION_UNCLEAR);
    bool is_baselines_doubt = !note.kind && unclear_before.kind;
    if (is_baselines_doubt)
        note = unclear_before;
    /* A command's totals have every thread and child, whatever its regions leave out. */
    if (!note.kind ||
        (!self->is_of_baselines && pk_facts_of(whole)->scope == PAPIKIT_SCOPE_COMMAND))
        return;
    bool is_stale = pk_note_is(&note, PK_NOTE_STALE);
    bool is_unclear = unclear_before.kind || pk_find_note(whole, PK_NOTE_ITERATION_UNCLEAR).kind;
    const char *extent = is_stale             ? "not checked"
                         : is_baselines_doubt ? "it needs a new baseline"
                                              : "checked only in part";
    PK_EACH (pk_change, row, self->changes) {
        papikit_change *change = &row->figures;
        if (change->failed &&
            (is_stale || (is_unclear && !row->is_secondary && is_from_iterations(row)))) {
            change->failed = false;
            self->failures--;
        }
        if (isnan(change->limit) || row->is_secondary || change->failed || change->inconclusive)
            continue;
        change->inconclusive = true;
        change->statement = pk_intern_printf(&self->arena, "inconclusive: %s, since %s", extent,
                                             pk_shown(note.text).text);
        self->inconclusive++;
        self->checked_in_part++;
    }
}
