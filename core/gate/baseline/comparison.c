/* Comparing a measurement with its baseline, for a test and for two folders alike. */
#include "../../result/notes.h"
#include "baseline.h"

static bool has_split_collector(const pk_node *node) {
    PK_EACH_VALUE (value, node)
        if (value.gc != PK_ABSENT)
            return true;
    return false;
}

static const char *note_of_work_left_out(const pk_node *measured) {
    PK_EACH_NOTE (note, measured)
        if (pk_note_is(&note, PK_NOTE_OTHER_THREADS) ||
            pk_note_is(&note, PK_NOTE_OTHER_PROCESSES) || pk_note_is(&note, PK_NOTE_LAZY_RESULT))
            return note.text;
    return NULL;
}

/* The work that was not counted may have grown by any amount. */
static void make_passes_inconclusive(papikit_comparison *self, const char *reason) {
    PK_EACH (pk_change, row, self->changes) {
        papikit_change *change = &row->figures;
        if (isnan(change->limit) || change->failed || change->inconclusive)
            continue;
        change->inconclusive = true;
        change->statement = pk_intern_printf(
            &self->arena, "inconclusive: checked only in part, since %s (the counted part: %s)",
            pk_shown(reason).text, change->statement);
        self->inconclusive++;
        self->checked_in_part++;
    }
}

int32_t pk_compare_with_baseline(const pk_node *baseline, const pk_node *measured,
                                 const papikit_compare_options *given,
                                 papikit_comparison **comparison) {
    papikit_compare_options options = *given;
    if (!has_split_collector(baseline) && !has_split_collector(measured))
        options.flags &= ~(uint64_t)PAPIKIT_COMPARE_WITHOUT_GC;
    int32_t status = pk_make_comparison(baseline, measured, &options, true, comparison);
    /* Work that only the baseline left out overstates the growth, so such a pass stands. */
    const char *reason = note_of_work_left_out(measured);
    if (status || !reason)
        return status;
    make_passes_inconclusive(*comparison, reason);
    if (!(*comparison)->arena.failed)
        return PAPIKIT_OK;
    papikit_comparison_free(*comparison);
    *comparison = NULL;
    return pk_out_of_memory();
}
