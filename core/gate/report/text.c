/* A comparison for people: as text or Markdown, and the parts that a page shares with them. */
#include "report.h"

#include <inttypes.h>

/* A gated suite with more rows than this lists only those that a reviewer should look at. */
enum { MOST_ROWS_OF_A_SHORT_SUITE = 8 };

static const double least_shown_percent = 0.05;

static void side_cell(pk_table *table, const pk_change *row, int64_t exact, double mean) {
    const pk_value whole = {.event = row->counted, .unit = row->unit};
    if (exact != PK_ABSENT)
        pk_cells(table, pk_steps_text(&whole, exact).text);
    else
        pk_cells(table, isnan(mean) ? "" : pk_quantity(whole.event, row->unit, mean).text);
}

static bool has_collected(const pk_change *row) {
    return row->figures.gc_before > 0 || row->figures.gc_after > 0;
}

static void add_change_row(pk_table *table, const pk_change *row) {
    const papikit_change *change = &row->figures;
    pk_cells(table, change->region, change->event);
    side_cell(table, row, row->exact_before, change->before);
    side_cell(table, row, row->exact_after, change->after);
    pk_cells(table, pk_signed_percent(change->percent).text);
    /* A column that would only repeat its neighbour, or say zero, stays empty and is left out. */
    bool has_interval = change->high - change->low >= 2 * least_shown_percent;
    pk_cell(table, "%s%s%s", pk_signed_percent(has_interval ? change->low : NAN).text,
            has_interval ? " to " : "", pk_signed_percent(has_interval ? change->high : NAN).text);
    bool has_shift = !(fabs(change->shift - change->percent) < least_shown_percent);
    pk_cells(table, pk_signed_percent(has_shift ? change->shift : NAN).text);
    side_cell(table, row, PK_ABSENT, has_collected(row) ? change->gc_before : NAN);
    side_cell(table, row, PK_ABSENT, has_collected(row) ? change->gc_after : NAN);
    pk_cells(table, pk_signed_percent(change->limit).text);
    pk_cell(table, "%s%s", change->failed ? "FAIL: " : "", change->statement);
    if (change->failed || row->is_refused)
        pk_style_cell(table, PK_CELL_BAD);
    else if (change->inconclusive)
        pk_style_cell(table, PK_CELL_DOUBTFUL);
}

static const char *is_or_are(uint64_t changes) {
    return changes == 1 ? "change is" : "changes are";
}

/* A line for each reason to be inconclusive. */
static void write_doubts(pk_output *out, const papikit_comparison *self, pk_line_role bad) {
    int32_t runs_needed = 0;
    uint64_t within_noise = 0;
    PK_EACH (const pk_change, change, self->changes) {
        within_noise += change->figures.runs_needed > 0;
        if (change->figures.runs_needed > runs_needed)
            runs_needed = change->figures.runs_needed;
    }
    if (within_noise)
        pk_write_line(out, bad,
                      "%" PRIu64 " %s inconclusive: measure both sides again with about %d "
                      "runs, or with less noise",
                      within_noise, is_or_are(within_noise), runs_needed);
    if (self->checked_in_part)
        pk_write_line(out, bad, "%" PRIu64 " %s inconclusive: some of the work was not counted",
                      self->checked_in_part, is_or_are(self->checked_in_part));
    if (self->skipped && self->has_limits)
        pk_write_line(
            out, bad, "%" PRIu64 " %s not checked: compare each by itself, or move it out",
            self->skipped,
            self->skipped == 1 ? "skipped file or folder is" : "skipped files or folders are");
}

void pk_write_conclusion(pk_output *out, const papikit_comparison *self, pk_line_role bad) {
    write_doubts(out, self, bad);
    if (self->failures)
        pk_write_line(out, bad, "%" PRIu64 " %s past the limit", self->failures,
                      is_or_are(self->failures));
    if (self->refused)
        pk_write_line(out, bad, "%" PRIu64 " of the baselines could not be compared",
                      self->refused);
    if (self->has_limits && pk_verdict_of(self) == PK_PASSES)
        pk_write_line(out, PK_LINE_PLAIN, "no change is past its limit");
}

static bool is_worth_a_look(const pk_change *row) {
    const papikit_change *change = &row->figures;
    if (change->failed || change->inconclusive || row->is_refused)
        return true;
    if (isnan(change->before) || isnan(change->after))
        return !row->is_secondary;
    return !row->is_secondary && fabs(change->percent) > change->limit;
}

static void write_rows_left_out(pk_output *out, const papikit_comparison *self) {
    size_t count = 0;
    const papikit_change *largest = NULL;
    PK_EACH (const pk_change, row, self->changes) {
        const papikit_change *change = &row->figures;
        if (is_worth_a_look(row) || row->is_secondary || isnan(change->limit))
            continue;
        count++;
        if (!largest || fabs(change->percent) > fabs(largest->percent))
            largest = change;
    }
    if (largest && fabs(largest->percent) >= least_shown_percent)
        pk_write_line(out, PK_LINE_NOTE, "%zu %s within the limit; the largest is %s of %s in %s",
                      count, is_or_are(count), pk_signed_percent(largest->percent).text,
                      largest->event, largest->region);
    else if (largest)
        pk_write_line(out, PK_LINE_NOTE, "%zu %s within the limit", count, is_or_are(count));
}

void pk_write_changes_table(pk_output *out, const papikit_comparison *self) {
    bool is_brief = self->is_of_folders && self->has_limits && out->format != PAPIKIT_FORMAT_HTML &&
                    self->changes.count > MOST_ROWS_OF_A_SHORT_SUITE;
    bool any_collected = false;
    PK_EACH (const pk_change, change, self->changes)
        any_collected |= (!is_brief || is_worth_a_look(change)) && has_collected(change);
    pk_table table = {.alignment = "llrrrrrrrrl"};
    pk_cells(&table, self->is_of_folders ? "baseline" : "region", "event");
    pk_cells(&table, any_collected ? "old less gc" : "old", any_collected ? "new less gc" : "new",
             "change");
    pk_cell(&table, "%s%% interval", pk_rounded(100 * self->confidence).text);
    pk_cells(&table, "typical run", "old gc", "new gc", "limit", "verdict");
    PK_EACH (const pk_change, change, self->changes)
        if (!is_brief || is_worth_a_look(change))
            add_change_row(&table, change);
    pk_write_table(out, table, 0);
    if (is_brief)
        write_rows_left_out(out, self);
}

pk_worded_verdict pk_word_verdict(const papikit_comparison *self) {
    if (self->failures)
        return (pk_worded_verdict){"Fails", "fails"};
    if (self->refused)
        return (pk_worded_verdict){"Refused", "fails"};
    if (self->inconclusive)
        return (pk_worded_verdict){"Inconclusive", "unsettled"};
    if (self->has_limits)
        return (pk_worded_verdict){"Passes", "passes"};
    return (pk_worded_verdict){"Compared with no limit", ""};
}

static void write_changed_functions(pk_output *out, const pk_profile_change *profile) {
    size_t listed = pk_notable_changes(profile, PK_FUNCTIONS_LISTED);
    pk_write_functions_heading(out, profile, listed);
    pk_write(out, out->format == PAPIKIT_FORMAT_MARKDOWN && listed ? "\n" : "");
    pk_write_table(out, pk_function_changes_table(&out->arena, profile, listed), 2);
    pk_write_grown_lines(out, profile);
}

/* With no limit, any change that a reader would notice counts. */
bool pk_needs_explaining(const papikit_comparison *part) {
    bool has_changed = false;
    PK_EACH (const pk_change, change, part->changes)
        has_changed |= !part->has_limits && fabs(change->figures.percent) >= 1;
    bool may_have_grown = part->inconclusive > part->checked_in_part;
    return part->profile && (part->failures || may_have_grown || has_changed);
}

static void write_parts(pk_output *out, const papikit_comparison *self) {
    PK_EACH (const pk_compared_part, part, self->parts) {
        if (!pk_needs_explaining(part->comparison))
            continue;
        pk_write(out, out->format == PAPIKIT_FORMAT_MARKDOWN ? "\n#### " : "\n");
        (out->format == PAPIKIT_FORMAT_MARKDOWN ? pk_add_markdown : pk_text_add)(
            &out->text, pk_printable(out, part->name));
        pk_write(out, "\n");
        write_changed_functions(out, part->comparison->profile);
    }
}

void pk_write_changes(pk_output *out, const papikit_comparison *self) {
    if (self->is_of_folders && out->format == PAPIKIT_FORMAT_MARKDOWN)
        pk_print(out, "### %s\n\n", pk_word_verdict(self).heading);
    pk_write_changes_table(out, self);
    if (self->profile)
        write_changed_functions(out, self->profile);
    write_parts(out, self);
    PK_EACH (const char *, note, self->notes)
        pk_write_line(out, PK_LINE_NOTE, "%s", *note);
    pk_write_conclusion(out, self, PK_LINE_BAD);
}
