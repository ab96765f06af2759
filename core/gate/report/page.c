/* A comparison as a page: the verdict and its culprits, the changes, and the functions. */
#include "../../format/source.h"
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FAILURES_NAMED = 3, FAILED_PARTS_NAMED = 20 };
enum { CHANGED_FUNCTIONS_ON_A_PAGE = 1000, GROWN_LINES_OF_A_FUNCTION = 20 };

static uint32_t position_of_function(const pk_profile_change *profile,
                                     const pk_function_change *function) {
    return (uint32_t)(function - (const pk_function_change *)profile->functions.items);
}

/* ---- The verdict ---- */

static void write_failures(pk_output *out, const papikit_comparison *self) {
    size_t named = 0;
    PK_EACH (const pk_change, row, self->changes) {
        const papikit_change *change = &row->figures;
        if (!change->failed || named++ >= FAILURES_NAMED)
            continue;
        pk_print(out, "<p>%s%s%s: %s, against a limit of %s</p>\n", pk_html(out, change->event),
                 *change->region ? " in " : "", pk_html(out, change->region),
                 isnan(change->percent) ? "up from zero" : pk_signed_percent(change->percent).text,
                 pk_signed_percent(change->limit).text);
    }
}

/* The function that moved most in the direction of the whole, or NULL. What failed has grown. */
static const pk_function_change *culprit_of(const papikit_comparison *self) {
    if (!self->profile)
        return NULL;
    double sum = 0;
    PK_EACH (const pk_function_change, function, self->profile->functions)
        sum += (double)function->difference;
    bool has_grown = self->failures || self->inconclusive || sum >= 0;
    PK_EACH (pk_function_change *const, function, self->profile->changed)
        if ((*function)->is_real && ((*function)->difference > 0) == has_grown)
            return *function;
    return NULL;
}

static void add_most_grown_line(pk_output *out, const pk_profile_change *profile,
                                const pk_function_change *function) {
    PK_EACH (const pk_line_change, line, profile->lines) {
        if (line->function != function)
            continue;
        pk_print(out, ", most of all at %s:%s", pk_html(out, pk_last_part(line->file)),
                 pk_grown_range(line).text);
        return;
    }
}

static void write_culprit(pk_output *out, const papikit_comparison *self, size_t section) {
    const pk_function_change *culprit = culprit_of(self);
    if (!culprit)
        return;
    const char *event = self->profile->profiles[PK_NEW].event;
    pk_labeller labeller = pk_labeller_of_changes(&out->arena, self->profile);
    pk_print(out, "<p><a href=\"#functions-%zu\" data-function=\"%" PRIu32 "\">%s</a>", section,
             position_of_function(self->profile, culprit),
             pk_html(out, pk_function_change_label(&labeller, culprit)));
    pk_print(out, " %s most, by %s of %s", culprit->difference > 0 ? "grew" : "fell",
             pk_amount(event, llabs(culprit->difference)).text, pk_html(out, event));
    if (culprit->caller)
        pk_print(out, ", called from %s", pk_html(out, pk_caller_label(&labeller, culprit)));
    else if (culprit->difference > 0)
        add_most_grown_line(out, self->profile, culprit);
    pk_write(out, "</p>\n");
}

static void write_failed_parts(pk_output *out, const papikit_comparison *suite) {
    size_t failed = 0;
    for (size_t i = 0; i < suite->parts.count; i++) {
        const pk_compared_part *part = &PK_AT(pk_compared_part, suite->parts, i);
        if (!part->comparison->failures || failed++ >= FAILED_PARTS_NAMED)
            continue;
        pk_print(out, "<div class=\"part\"><b>%s</b>", pk_html(out, part->name));
        write_failures(out, part->comparison);
        write_culprit(out, part->comparison, i);
        pk_write(out, "</div>\n");
    }
    if (failed > FAILED_PARTS_NAMED)
        pk_print(out, "<p>and %zu more, below</p>\n", failed - FAILED_PARTS_NAMED);
}

static void write_verdict_header(pk_output *out, const papikit_comparison *self) {
    pk_worded_verdict verdict = pk_word_verdict(self);
    pk_print(out, "<header class=\"verdict %s\"><h1>%s</h1>\n", verdict.style, verdict.heading);
    pk_write_conclusion(out, self, PK_LINE_PLAIN);
    if (self->is_of_folders) {
        write_failed_parts(out, self);
    } else {
        write_failures(out, self);
        write_culprit(out, self, 0);
    }
    pk_write(out, "</header>\n");
}

/* ---- The functions ---- */

static int grown_lines_in_order(const void *left, const void *right) {
    return PK_ORDER(((const pk_line_change *)left)->line, ((const pk_line_change *)right)->line);
}

/* `lines` are of one function, in one file. */
static void write_grown_source(pk_output *out, pk_lister *lister, const char *event,
                               pk_list lines) {
    const char *path = PK_AT(pk_line_change, lines, 0).file;
    pk_listed_file file = pk_read_listed_file(lister, path);
    pk_list_sort(lines, sizeof(pk_line_change), grown_lines_in_order);
    pk_table table = {.alignment = "rrrl"};
    pk_cells(&table, "old", "new", "line", "the lines that grew");
    PK_EACH (const pk_line_change, line, lines) {
        pk_cells(&table, pk_amount(event, line->before).text, pk_amount(event, line->after).text,
                 pk_grown_range(line).text);
        bool has_text = line->line > 0 && line->line <= file.lines.count;
        pk_source_cell(&table, has_text ? PK_AT(const char *, file.lines, line->line - 1) : "");
    }
    pk_write_file_source(out, path, file.state, table);
}

static void write_grown_sources(pk_output *out, const pk_profile_change *profile) {
    pk_arena scratch = {0};
    pk_lister lister = {&scratch, .sources = profile->sources};
    pk_index *files = pk_arena_zeroed(&scratch, profile->functions.count, sizeof *files);
    PK_EACH (const pk_line_change, line, profile->lines) {
        pk_index *own = files ? &files[position_of_function(profile, line->function)] : NULL;
        pk_entry *file = own ? pk_index_add(&scratch, own, line->file) : NULL;
        if (file && file->items.count < GROWN_LINES_OF_A_FUNCTION)
            pk_list_push(&scratch, &file->items, line, sizeof *line);
    }
    for (size_t i = 0; files && !scratch.failed && i < profile->functions.count; i++) {
        if (!files[i].entries.count)
            continue;
        pk_open_function_source(out, i);
        PK_EACH (const pk_entry, file, files[i].entries)
            write_grown_source(out, &lister, profile->profiles[PK_NEW].event, file->items);
        pk_write(out, "</template>\n");
    }
    pk_arena_end(&scratch, &out->text.failed);
}

static void write_functions_section(pk_output *out, const char *heading,
                                    const pk_profile_change *profile, size_t section) {
    pk_list listed = {0};
    for (size_t i = 0; i < profile->changed.count && i < CHANGED_FUNCTIONS_ON_A_PAGE; i++)
        PK_PUSH(&out->arena, &listed, uint32_t,
                position_of_function(profile, PK_AT(pk_function_change *, profile->changed, i)));
    pk_print(out, "<section class=\"profile\" id=\"functions-%zu\"><h2>%s</h2>\n", section,
             pk_html(out, heading));
    pk_write_functions_heading(out, profile, listed.count);
    pk_draw_function_changes(out, profile, pk_notable_changes(profile, PK_FUNCTIONS_LISTED));
    pk_write_grown_lines(out, profile);
    pk_draw_changed_flame(out, profile);
    write_grown_sources(out, profile);
    pk_write_sortable(out, pk_function_changes_table(&out->arena, profile, listed.count), listed);
    pk_write(out, "</section>\n");
}

void pk_write_comparison_page(pk_output *out, const papikit_comparison *self) {
    bool has_functions = self->profile;
    PK_EACH (const pk_compared_part, part, self->parts)
        has_functions |= pk_needs_explaining(part->comparison);
    pk_begin_page(out, pk_word_verdict(self).heading, has_functions);
    write_verdict_header(out, self);
    pk_write(out, "<h2>Changes</h2>\n");
    pk_draw_changes(out, self);
    pk_write_changes_table(out, self);
    PK_EACH (const char *, note, self->notes)
        pk_write_line(out, PK_LINE_NOTE, "%s", *note);
    if (self->profile)
        write_functions_section(out, "Functions", self->profile, 0);
    for (size_t i = 0; i < self->parts.count; i++) {
        const pk_compared_part *part = &PK_AT(pk_compared_part, self->parts, i);
        if (pk_needs_explaining(part->comparison))
            write_functions_section(out, part->name, part->comparison->profile, i);
    }
    if (has_functions)
        pk_add_page_script(out);
}
