/* A comparison as text, Markdown, HTML or JSON. */
#include "../result/compare.h"
#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- For people ---- */

static void side_cell(pk_table *table, const char *event, int64_t exact, double mean) {
    if (exact != PK_ABSENT)
        pk_cell(table, "%s", pk_amount(event, exact).text);
    else
        pk_cell(table, "%s", isnan(mean) ? "" : pk_mean_amount(event, mean).text);
}

static pk_digits signed_percent(double percent) {
    pk_digits digits = {""};
    if (!isnan(percent))
        snprintf(digits.text, sizeof digits.text, "%s%.40s%%", percent >= 0.005 ? "+" : "",
                 pk_fixed(percent, 2).text);
    return digits;
}

static void add_change_row(pk_table *table, const pk_change *row) {
    const papikit_change *change = &row->figures;
    pk_cell(table, "%s", change->region);
    pk_cell(table, "%s", change->event);
    side_cell(table, change->event, row->exact_before, change->before);
    side_cell(table, change->event, row->exact_after, change->after);
    pk_cell(table, "%s", signed_percent(change->percent).text);
    pk_cell(table, "%s%s%s", signed_percent(change->low).text, isnan(change->low) ? "" : " to ",
            signed_percent(change->high).text);
    pk_cell(table, "%s", signed_percent(change->shift).text);
    side_cell(table, change->event, PK_ABSENT, change->gc_before);
    side_cell(table, change->event, PK_ABSENT, change->gc_after);
    pk_cell(table, "%s", signed_percent(change->limit).text);
    pk_cell(table, "%s%s", change->failed ? "FAIL: " : "", change->statement);
}

static void write_paragraph(pk_text *out, int32_t format, const char *text, const char *style) {
    pk_text printable = {0};
    pk_text_add_printable(&printable, text);
    out->failed |= printable.failed;
    text = printable.failed ? "" : printable.bytes;
    if (format == PAPIKIT_FORMAT_TEXT) {
        pk_text_add(out, text);
    } else if (format == PAPIKIT_FORMAT_MARKDOWN) {
        pk_text_add(out, "\n");
        pk_add_markdown(out, text);
    } else {
        pk_text_printf(out, "<p class=\"%s\">", style);
        pk_add_html(out, text);
        pk_text_add(out, "</p>");
    }
    pk_text_add(out, "\n");
    free(printable.bytes);
}

static const char *is_or_are(uint64_t changes) {
    return changes == 1 ? "change is" : "changes are";
}

static void write_conclusion(pk_text *out, const papikit_comparison *self, int32_t format) {
    char line[200];
    int32_t runs_needed = 0;
    PK_EACH (const pk_change, change, self->changes)
        if (change->figures.runs_needed > runs_needed)
            runs_needed = change->figures.runs_needed;
    if (self->inconclusive) {
        snprintf(line, sizeof line,
                 "%" PRIu64 " %s inconclusive: measure both sides again with about %d runs, or "
                 "with less noise",
                 self->inconclusive, is_or_are(self->inconclusive), runs_needed);
        write_paragraph(out, format, line, "bad");
    }
    if (self->failures) {
        snprintf(line, sizeof line, "%" PRIu64 " %s past the limit", self->failures,
                 is_or_are(self->failures));
        write_paragraph(out, format, line, "bad");
    }
    if (self->limits.count && !self->failures && !self->inconclusive)
        write_paragraph(out, format, "no change is past its limit", "");
}

static void write_changes(pk_text *out, const papikit_comparison *self, int32_t format,
                          uint32_t style) {
    pk_table table = {.alignment = "llrrrrrrrrl"};
    pk_cells(&table, "region|event");
    pk_cells(&table, self->without_gc ? "old less gc|new less gc|change" : "old|new|change");
    pk_cell(&table, "%s%% interval", pk_rounded(100 * self->confidence).text);
    pk_cells(&table, "typical run|old gc|new gc|limit|verdict");
    PK_EACH (const pk_change, change, self->changes)
        add_change_row(&table, change);
    pk_write_table(out, &table, format, style, 0);
    PK_EACH (const char *, note, self->notes)
        write_paragraph(out, format, *note, "note");
    write_conclusion(out, self, format);
}

/* ---- For programs ---- */

static void put_number(bool *failed, json_t *object, const char *key, int64_t exact,
                       double number) {
    if (exact != PK_ABSENT)
        pk_put(failed, object, key, json_integer(exact));
    else if (isfinite(number))
        pk_put(failed, object, key, json_real(number));
}

static json_t *change_json(bool *failed, const pk_change *row) {
    const papikit_change *change = &row->figures;
    const struct {
        const char *key;
        double number;
    } figures[] = {{"limit", change->limit},
                   {"percent", change->percent},
                   {"low", change->low},
                   {"high", change->high},
                   {"shift", change->shift},
                   {"p_value", change->p_value},
                   {"gc_before", change->gc_before},
                   {"gc_after", change->gc_after}};
    json_t *object = json_object();
    pk_put(failed, object, "region", json_string(change->region));
    pk_put(failed, object, "event", json_string(change->event));
    put_number(failed, object, "before", row->exact_before, change->before);
    put_number(failed, object, "after", row->exact_after, change->after);
    for (size_t i = 0; i < PK_COUNT(figures); i++)
        put_number(failed, object, figures[i].key, PK_ABSENT, figures[i].number);
    pk_put(failed, object, "failed", json_boolean(change->failed));
    pk_put(failed, object, "inconclusive", json_boolean(change->inconclusive));
    if (change->inconclusive)
        pk_put(failed, object, "runs_needed", json_integer(change->runs_needed));
    pk_put(failed, object, "statement", json_string(change->statement));
    return object;
}

static void write_comparison_json(pk_text *out, const papikit_comparison *self) {
    bool *failed = &out->failed;
    json_t *document =
        json_pack("{ss si sf sb s[] sI sI s[] s[]}", "format", "papikit-comparison", "version", 1,
                  "confidence", self->confidence, "without_gc", self->without_gc, "changes",
                  "failures", (json_int_t)self->failures, "inconclusive",
                  (json_int_t)self->inconclusive, "differences", "notes");
    PK_EACH (const pk_change, change, self->changes)
        pk_push(failed, document, "changes", change_json(failed, change));
    PK_EACH (const pk_difference, difference, self->differences)
        pk_push(failed, document, "differences",
                json_pack("{ss ss? ss?}", "name", difference->name, "before", difference->before,
                          "after", difference->after));
    PK_EACH (const char *, note, self->notes)
        pk_push(failed, document, "notes", json_string(*note));
    pk_write_document(out, document);
    json_decref(document);
}

static int32_t render_comparison(pk_output *output, const void *comparison, int32_t format,
                                 uint32_t style) {
    if (format == PAPIKIT_FORMAT_HTML)
        pk_begin_page(&output->text, "comparison");
    if (format == PAPIKIT_FORMAT_JSON)
        write_comparison_json(&output->text, comparison);
    else if (format == PAPIKIT_FORMAT_TEXT || format == PAPIKIT_FORMAT_MARKDOWN ||
             format == PAPIKIT_FORMAT_HTML || format == PAPIKIT_FORMAT_HTML_TABLE)
        write_changes(&output->text, comparison, format, style);
    else
        return pk_fail(PAPIKIT_EINVAL, "a comparison can be text, JSON, Markdown or HTML");
    return PAPIKIT_OK;
}

int32_t papikit_comparison_format(const papikit_comparison *comparison, int32_t format,
                                  uint32_t style, char *buffer, uint64_t capacity,
                                  uint64_t *length) {
    if (!comparison)
        return pk_null_argument();
    return pk_render_to_buffer(render_comparison, comparison, format, style, buffer, capacity,
                               length);
}

int32_t papikit_comparison_save(const papikit_comparison *comparison, int32_t format,
                                const char *path) {
    if (!comparison)
        return pk_null_argument();
    return pk_render_to_file(render_comparison, comparison, format, 0, path);
}
