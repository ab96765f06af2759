/* Reading and presenting a comparison. */
#include "report.h"

#include <math.h>
#include <stdio.h>

void papikit_comparison_free(papikit_comparison *comparison) {
    json_decref((json_t *)comparison);
}

int32_t papikit_comparison_size(const papikit_comparison *comparison, uint64_t *changes,
                                uint64_t *failures) {
    if (!comparison || !changes || !failures)
        return pk_null_argument();
    *changes = pk_length((const json_t *)comparison, "changes");
    *failures = (uint64_t)pk_integer((const json_t *)comparison, "failures", 0);
    return PAPIKIT_OK;
}

static papikit_change change_of(const json_t *item) {
    return (papikit_change){.failed = json_is_true(pk_get(item, "failed")),
                            .region = pk_string(item, "region"),
                            .event = pk_string(item, "event"),
                            .statement = pk_string(item, "statement"),
                            .before = pk_real(item, "before"),
                            .after = pk_real(item, "after"),
                            .percent = pk_real(item, "percent"),
                            .low = pk_real(item, "low"),
                            .high = pk_real(item, "high"),
                            .limit = pk_real(item, "limit")};
}

int32_t papikit_comparison_change(const papikit_comparison *comparison, uint64_t index,
                                  papikit_change *change) {
    if (!comparison)
        return pk_null_argument();
    const json_t *changes = pk_get((const json_t *)comparison, "changes");
    if (index >= json_array_size(changes))
        return pk_past_end(index, json_array_size(changes));
    papikit_change ours = change_of(json_array_get(changes, index));
    return pk_struct_out(change, &ours, sizeof ours);
}

static void side_cell(pk_table *table, const json_t *side) {
    pk_cell(table, "%s",
            !side                   ? ""
            : json_is_integer(side) ? pk_grouped(json_integer_value(side)).text
                                    : pk_rounded(json_number_value(side)).text);
}

static pk_digits signed_percent(double percent) {
    pk_digits digits = {""};
    if (!isnan(percent))
        snprintf(digits.text, sizeof digits.text, "%s%.40s%%", percent >= 0.005 ? "+" : "",
                 pk_fixed(percent, 2).text);
    return digits;
}

static void write_changes(pk_text *out, const json_t *document, int32_t format, uint32_t style) {
    pk_table table = {.alignment = "llrrrrrl"};
    pk_cells(&table, "region|event|old|new|change");
    pk_cell(&table, "%s%% interval", pk_rounded(100 * pk_real(document, "confidence")).text);
    pk_cells(&table, "limit|verdict");
    bool gated = false;
    PK_EACH (item, document, "changes") {
        papikit_change change = change_of(item);
        gated |= !isnan(change.limit);
        pk_cell(&table, "%s", change.region);
        pk_cell(&table, "%s", change.event);
        side_cell(&table, pk_get(item, "before"));
        side_cell(&table, pk_get(item, "after"));
        pk_cell(&table, "%s", signed_percent(change.percent).text);
        pk_cell(&table, "%s%s%s", signed_percent(change.low).text, isnan(change.low) ? "" : " to ",
                signed_percent(change.high).text);
        pk_cell(&table, "%s", signed_percent(change.limit).text);
        pk_cell(&table, "%s%s", change.failed ? "FAIL: " : "", change.statement);
    }
    pk_write_table(out, &table, format, style, 0);
    long long failures = pk_integer(document, "failures", 0);
    if (!gated)
        return;
    pk_text_add(out, format == PAPIKIT_FORMAT_MARKDOWN ? "\n"
                     : format == PAPIKIT_FORMAT_TEXT   ? ""
                     : failures                        ? "<p class=\"bad\">"
                                                       : "<p>");
    if (failures)
        pk_text_printf(out, "%lld change%s past the limit\n", failures,
                       failures == 1 ? " is" : "s are");
    else
        pk_text_add(out, "no change is past its limit\n");
}

static int32_t render_comparison(const papikit_comparison *comparison, int32_t format,
                                 uint32_t style, pk_text *out) {
    const json_t *document = (const json_t *)comparison;
    if (!document)
        return pk_fail(PAPIKIT_EINVAL, "the comparison is a null pointer");
    if (format == PAPIKIT_FORMAT_HTML)
        pk_begin_page(out, "comparison");
    if (format == PAPIKIT_FORMAT_JSON)
        pk_write_json(out, document);
    else if (format == PAPIKIT_FORMAT_TEXT || format == PAPIKIT_FORMAT_MARKDOWN ||
             format == PAPIKIT_FORMAT_HTML || format == PAPIKIT_FORMAT_HTML_TABLE)
        write_changes(out, document, format, style);
    else
        return pk_fail(PAPIKIT_EINVAL, "a comparison cannot be written in format %d", format);
    return PAPIKIT_OK;
}

int32_t papikit_comparison_format(const papikit_comparison *comparison, int32_t format,
                                  uint32_t style, char *buffer, uint64_t capacity,
                                  uint64_t *length) {
    pk_text text = {0};
    int32_t status = render_comparison(comparison, format, style, &text);
    return status ? status : pk_text_deliver(&text, buffer, capacity, length);
}

int32_t papikit_comparison_save(const papikit_comparison *comparison, int32_t format,
                                const char *path) {
    pk_text text = {0};
    int32_t status = render_comparison(comparison, format, 0, &text);
    return status ? status : pk_save_text(&text, path);
}
