/* The tables and phrases that the text and the HTML of a result share. */
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void text_cell(pk_table *table, pk_text *text) {
    table->cells.failed |= text->failed;
    pk_cell(table, "%s", text->bytes && !text->failed ? text->bytes : "");
    free(text->bytes);
}

static void count_cell(pk_table *table, int64_t count) {
    pk_cell(table, "%s", count == PAPIKIT_NOT_COUNTED ? "" : pk_grouped(count).text);
}

static void spread_cell(pk_table *table, const papikit_statistics *summary) {
    if (summary->runs > 1 && summary->mean != 0)
        pk_cell(table, "%s%%", pk_fixed(100 * summary->stddev / fabs(summary->mean), 1).text);
    else
        pk_cell(table, "%s", "");
}

static void metrics_cell(pk_table *table, const json_t *node, const char *event, uint32_t style) {
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    size_t count = style & PAPIKIT_STYLE_NO_METRICS ? 0 : pk_event_metrics(node, event, metrics);
    pk_text text = {0};
    for (size_t i = 0; i < count; i++)
        pk_text_printf(&text, "%s# %s%s%s", i ? "  " : "", pk_rounded(metrics[i].value).text,
                       *metrics[i].unit == '%' ? "" : " ", metrics[i].unit);
    text_cell(table, &text);
}

static void add_counts_row(pk_table *table, const json_t *node, const char *event,
                           const json_t *entry, uint32_t style) {
    papikit_value value = pk_entry_value(event, entry);
    bool ok = true, counted = value.count != PAPIKIT_NOT_COUNTED;
    papikit_statistics runs = pk_entry_statistics(&ok, entry);
    table->cells.failed |= !ok;
    pk_cell(table, "%s", event);
    pk_cell(table, "%s", pk_grouped(value.count).text);
    count_cell(table, value.self);
    count_cell(table, value.gc);
    count_cell(table, runs.runs > 1 ? runs.min : PAPIKIT_NOT_COUNTED);
    count_cell(table, runs.runs > 1 ? runs.max : PAPIKIT_NOT_COUNTED);
    spread_cell(table, &runs);
    pk_cell(table, "%s", counted ? papikit_source_name(value.source) : "");
    pk_cell(table, "%s", counted ? papikit_domain_name(value.domain) : "");
    if (counted && !isnan(value.share))
        pk_cell(table, "estimated (%s%% of the time)", pk_fixed(100 * value.share, 0).text);
    else
        pk_cell(table, "%s", counted ? papikit_quality_name(value.quality) : "");
    metrics_cell(table, node, event, style);
}

pk_table pk_counts_table(const json_t *node, uint32_t style) {
    pk_table table = {.alignment = "lrrrrrrllll"};
    pk_cells(&table, pk_integer(node, "runs", 1) > 1 ? "event|median" : "event|count");
    pk_cells(&table, "self|collector|min|max|spread|source|domain|quality|");
    PK_EACH_EVENT (name, entry, node)
        add_counts_row(&table, node, name, entry, style);
    return table;
}

/* The events of the first member that has any: those of all of them, as a rule. */
static const json_t *first_with_events(const json_t *nodes) {
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (json_object_size(pk_get(json_array_get(nodes, i), "totals")))
            return json_array_get(nodes, i);
    return NULL;
}

pk_table pk_spread_table(const json_t *nodes) {
    pk_table table = {.alignment = "lrrrrrl"};
    pk_cells(&table, "event|sum|min|max|mean|cv|");
    const json_t *model = first_with_events(nodes);
    PK_EACH_EVENT (name, entry, model) {
        bool ok = true;
        papikit_statistics summary = pk_spread_over(&ok, nodes, name);
        table.cells.failed |= !ok;
        uint64_t sum = 0;
        for (size_t i = 0; i < json_array_size(nodes); i++) {
            int64_t count = pk_count_in(json_array_get(nodes, i), name);
            sum += count == PAPIKIT_NOT_COUNTED ? 0 : (uint64_t)count;
        }
        size_t missing = json_array_size(nodes) - summary.runs;
        pk_cell(&table, "%s", name);
        pk_cell(&table, "%s", pk_grouped(summary.runs ? (int64_t)sum : PAPIKIT_NOT_COUNTED).text);
        count_cell(&table, summary.min);
        count_cell(&table, summary.max);
        pk_cell(&table, "%s", summary.runs ? pk_rounded(summary.mean).text : "");
        spread_cell(&table, &summary);
        if (missing && summary.runs)
            pk_cell(&table, "without %zu that were not counted", missing);
        else
            pk_cell(&table, "%s", "");
    }
    return table;
}

void pk_add_member_label(pk_text *out, const json_t *member) {
    if (!pk_get(member, "tid") && !pk_get(member, "name")) {
        pk_text_printf(out, "rank %" PRId64 " on ", pk_integer(member, "rank", 0));
        pk_text_add_printable(out, pk_string(member, "host"));
        return;
    }
    if (pk_integer(member, "rank", 0))
        pk_text_printf(out, "rank %" PRId64 ": ", pk_integer(member, "rank", 0));
    pk_text_add_printable(out, pk_string(member, "name"));
    if (pk_integer(member, "tid", 0))
        pk_text_printf(out, " %" PRId64 "/%" PRId64, pk_integer(member, "pid", 0),
                       pk_integer(member, "tid", 0));
    else if (!pk_get(member, "tid"))
        pk_text_printf(out, " %" PRId64, pk_integer(member, "pid", 0));
}

pk_table pk_members_table(const json_t *nodes, size_t limit) {
    static const char alignment[] = "rrrrrrrrrrrr"; /* as many events as a line has room for */
    const json_t *model = first_with_events(nodes);
    size_t events = json_object_size(pk_get(model, "totals")), column = 0;
    events = events < sizeof alignment - 2 ? events : sizeof alignment - 2;
    pk_table table = {.alignment = alignment + sizeof alignment - 2 - events};
    pk_cell(&table, "%s", "");
    PK_EACH_EVENT (name, entry, model)
        if (column++ < events)
            pk_cell(&table, "%s", name);
    for (size_t i = 0; i < json_array_size(nodes) && i < limit; i++) {
        pk_text label = {0};
        pk_add_member_label(&label, json_array_get(nodes, i));
        text_cell(&table, &label);
        column = 0;
        PK_EACH_EVENT (name, entry, model)
            if (column++ < events)
                pk_cell(&table, "%s", pk_grouped(pk_count_in(json_array_get(nodes, i), name)).text);
    }
    return table;
}

pk_table pk_hotspots_table(const json_t *node, size_t limit) {
    pk_table table = {.alignment = "rrll"};
    pk_cells(&table, "share|samples|function|module");
    PK_EACH (spot, node, "hotspots") {
        if (spot_index == limit)
            break;
        const char *module = pk_string(spot, "module"), *slash = strrchr(module, '/');
        pk_cell(&table, "%s%%", pk_fixed(100 * pk_real(spot, "share"), 1).text);
        count_cell(&table, pk_integer(spot, "samples", 0));
        pk_cell(&table, "%s", pk_string(spot, "function"));
        pk_cell(&table, "%s", slash ? slash + 1 : module);
    }
    return table;
}

pk_table pk_figures_table(const json_t *node, const char *key) {
    pk_table table = {.alignment = "lr"};
    pk_cell(&table, "%s", key);
    pk_cell(&table, "%s", "");
    const char *name;
    json_t *figure;
    json_object_foreach (pk_get(node, key), name, figure) {
        pk_cell(&table, "%s", name);
        count_cell(&table, json_integer_value(figure));
    }
    return table;
}

static void add_duration(pk_text *out, int64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double amount = (double)nanoseconds;
    size_t unit = 0;
    for (; amount >= 1000 && unit + 1 < PK_COUNT(units); unit++)
        amount /= 1000;
    pk_text_printf(out, "%s %s", (unit ? pk_rounded(amount) : pk_grouped(nanoseconds)).text,
                   units[unit]);
}

void pk_add_region_facts(pk_text *out, const json_t *region) {
    int64_t calls = pk_integer(region, "calls", 0);
    pk_text_printf(out, "%s call%s", pk_grouped(calls).text, calls == 1 ? "" : "s");
    if (!calls && !pk_integer(region, "discarded", 0))
        pk_text_add(out, " (it was still open)");
    if (pk_integer(region, "discarded", 0))
        pk_text_printf(out, " (%s more discarded)",
                       pk_grouped(pk_integer(region, "discarded", 0)).text);
    if (pk_integer(region, "elapsed_ns", 0)) {
        pk_text_add(out, ", ");
        add_duration(out, pk_integer(region, "elapsed_ns", 0));
    }
    const json_t *imbalance = pk_get(region, "imbalance");
    if (imbalance)
        pk_text_printf(out, ", imbalance %s (slowest: rank %" PRId64 ")",
                       pk_fixed(pk_real(imbalance, "ratio"), 2).text,
                       pk_integer(imbalance, "slowest_rank", 0));
}

void pk_add_title(pk_text *out, const json_t *node) {
    if (pk_get(node, "calls")) {
        pk_text_add(out, "region ");
        pk_text_add_printable(out, pk_string(node, "name"));
        pk_text_add(out, ": ");
        pk_add_region_facts(out, node);
        return;
    }
    pk_text command = {0};
    PK_EACH (word, node, "command")
        pk_text_printf(&command, "%s%s", word_index ? " " : "", json_string_value(word));
    out->failed |= command.failed;
    if (command.length)
        pk_text_add(out, pk_shown(command.bytes).text);
    else if (pk_get(node, "name"))
        pk_add_member_label(out, node);
    else if (pk_get(node, "pid"))
        pk_text_printf(out, "pid %" PRId64, pk_integer(node, "pid", 0));
    else
        pk_text_printf(out, "%s",
                       pk_get(node, "threads") && pk_get(node, "regions") ? "regions" : "counts");
    free(command.bytes);
    if (pk_get(node, "scope") && !command.length)
        pk_text_printf(out, " in %s scope", pk_string(node, "scope"));
    if (pk_get(node, "ranks"))
        pk_text_printf(out, ", %zu ranks", pk_length(node, "ranks"));
    else if (pk_get(node, "job_size"))
        pk_text_printf(out, ", rank %" PRId64 " of %" PRId64, pk_integer(node, "rank", 0),
                       pk_integer(node, "job_size", 0));
    int64_t runs = pk_integer(node, "runs", 1);
    if (runs > 1)
        pk_text_printf(out, ", %s runs", pk_grouped(runs).text);
    if (pk_get(node, "elapsed_ns")) {
        pk_text_add(out, ": ");
        add_duration(out, pk_integer(node, "elapsed_ns", 0));
        /* Regions' own totals add up the threads' times. */
        bool summed = strcmp(pk_string(node, "scope"), "thread") == 0 && !pk_get(node, "ranks") &&
                      pk_length(node, "threads") > 1;
        pk_text_add(out, summed     ? " summed over the threads, so rates are those of one"
                         : runs > 1 ? " elapsed a run"
                                    : " elapsed");
    }
}

static void collect_reasons(bool *ok, json_t *events_by_reason, const json_t *node) {
    PK_EACH_EVENT (name, entry, node) {
        const char *reason = pk_string(entry, "reason");
        if (!*reason || pk_is_blank(node))
            continue;
        json_t *events = pk_get(events_by_reason, reason);
        pk_put(ok, events ? events : pk_put(ok, events_by_reason, reason, json_object()), name,
               json_true());
    }
    PK_EACH (region, node, "regions")
        collect_reasons(ok, events_by_reason, region);
    PK_EACH (thread, node, "threads")
        collect_reasons(ok, events_by_reason, thread);
}

json_t *pk_explanations(const json_t *node) {
    json_t *lines = json_array(), *events_by_reason = json_object(), *events, *unused;
    bool ok = lines && events_by_reason;
    collect_reasons(&ok, events_by_reason, node);
    const char *reason, *name;
    json_object_foreach (events_by_reason, reason, events) {
        pk_text line = {0};
        json_object_foreach (events, name, unused)
            pk_text_printf(&line, "%s%s", line.length ? ", " : "", name);
        pk_text_printf(&line, ": %s", reason);
        ok &= !line.failed && json_array_append_new(lines, json_string(line.bytes)) == 0;
        free(line.bytes);
    }
    ok &= !pk_get(node, "notes") || json_array_extend(lines, pk_get(node, "notes")) == 0;
    json_decref(events_by_reason);
    if (!ok)
        json_decref(lines);
    return ok ? lines : NULL;
}
