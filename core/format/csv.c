/* A result as CSV: its rows, with their statistics, then its functions, and then its intervals. */
#include "../result/statistics.h"
#include "json.h"

#include <stdlib.h>

/* Programs read these by position, so new columns go at the end. */
static const char csv_head[] =
    "rank,pid,tid,thread,region,calls,elapsed_ns,event,value,self,gc,source,domain,quality,share,"
    "runs,min,max,mean,stddev,reason,function,module,samples,overhead,complete,"
    "file,line,self_count,count,function_event,unit,end_ns,metric,metric_value\n";

static void csv_text(pk_text *out, const char *text) {
    const char *start = text + strspn(text, " \t\r\n");
    bool formula = *start && strchr("=+-@", *start);
    if (!formula && !strpbrk(text, ",;\"\t\r\n")) {
        pk_text_printf(out, "%s,", text);
        return;
    }
    /* A leading apostrophe keeps a spreadsheet from running the text as a formula. */
    pk_text_add(out, formula ? "\"'" : "\"");
    for (; *text; text++)
        pk_text_append(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    pk_text_add(out, "\",");
}

static void csv_amount(pk_text *out, const pk_value *value, int64_t steps) {
    if (steps != PK_ABSENT)
        pk_add_amount(out, value, steps);
    pk_text_add(out, ",");
}

static void csv_count(pk_text *out, int64_t count) {
    csv_amount(out, NULL, count);
}

static void csv_real(pk_text *out, double value, int decimals) {
    pk_text_printf(out, "%s,", isnan(value) ? "" : pk_fixed(value, decimals).text);
}

static void csv_mean(pk_text *out, const pk_value *value, double steps) {
    if (value->scale)
        csv_amount(out, value, pk_nearest_count(steps));
    else
        csv_real(out, steps, 3);
}

static void csv_place(pk_text *out, const pk_node *top, const pk_row *row) {
    const pk_node *owner = row->member ? row->member : top;
    csv_count(out, owner->rank);
    csv_count(out, owner->pid);
    csv_count(out, owner->tid);
    csv_text(out, owner->tid == PK_ABSENT ? "" : pk_or_empty(owner->name));
    /* A region that is written alone heads its own paths. */
    const char *head = owner->calls == PK_ABSENT ? "" : pk_or_empty(owner->name);
    pk_text path = {0};
    pk_extend_path(&path, 0, head);
    pk_text_printf(&path, "%s%s", *head && *row->path ? "/" : "", row->path);
    out->failed |= path.failed;
    csv_text(out, path.failed ? "" : path.bytes);
    free(path.bytes);
    csv_count(out, row->node->calls);
    csv_count(out, row->node->elapsed_ns);
}

static void csv_value(pk_text *out, const pk_value *value) {
    papikit_statistics runs = pk_value_statistics(value, &out->failed);
    csv_text(out, value->event);
    csv_amount(out, value, value->count);
    csv_amount(out, value, value->self);
    csv_amount(out, value, value->gc);
    csv_text(out, papikit_source_name(value->source));
    csv_text(out, papikit_domain_name(value->domain));
    csv_text(out, papikit_quality_name(value->quality));
    csv_real(out, value->share, 4);
    csv_count(out, (int64_t)runs.runs);
    csv_amount(out, value, runs.min);
    csv_amount(out, value, runs.max);
    csv_mean(out, value, runs.runs > 1 ? runs.mean : NAN);
    csv_mean(out, value, runs.stddev);
    csv_text(out, pk_or_empty(value->reason));
}

/* The columns from `overhead` on. Any of the last three arguments may be NULL. */
static void csv_end_row(pk_output *output, const pk_node *node, const pk_value *value,
                        const pk_function *function, const papikit_metric *metric) {
    pk_text *out = &output->text;
    csv_amount(out, value, value ? value->overhead : PK_ABSENT);
    pk_text_add(out, pk_is_complete(node) ? "true," : "false,");
    if (function) {
        csv_text(out, pk_or_empty(function->file));
        csv_count(out, function->line);
        csv_count(out, function->self_count);
        csv_count(out, function->count);
        csv_text(out, pk_profile_of(node).event);
    } else {
        pk_text_add(out, ",,,,,");
    }
    csv_text(out, value ? pk_or_empty(value->unit) : "");
    csv_count(out, pk_facts_of(node)->end_ns);
    bool has_metric = metric && isfinite(metric->value);
    csv_text(out, has_metric ? metric->name : "");
    if (has_metric)
        pk_add_json(out, json_real(metric->value));
    pk_text_add(out, "\n");
    pk_drain(output);
}

/* An event's row has its first metric. Any other has a row with no event. */
static void csv_interval_value(pk_output *output, const pk_row *row, const pk_node *top) {
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    size_t count = pk_event_metrics(row->node, &row->value, metrics);
    for (size_t i = 0; i == 0 || i < count; i++) {
        csv_place(&output->text, top, row);
        if (i == 0)
            csv_value(&output->text, &row->value);
        pk_text_add(&output->text, i == 0 ? ",,," : ",,,,,,,,,,,,,,,,,");
        csv_end_row(output, row->node, i == 0 ? &row->value : NULL, NULL,
                    count ? &metrics[i] : NULL);
    }
}

static void csv_intervals(pk_output *output, const pk_node *node) {
    PK_EACH_NODE (interval, pk_facts_of(node)->intervals)
        PK_EACH_VALUE (value, interval)
            csv_interval_value(output, &(pk_row){NULL, interval, "", value}, node);
    PK_EACH_NODE (rank, pk_facts_of(node)->ranks)
        csv_intervals(output, rank);
}

static void csv_hotspot(pk_text *out, const pk_hotspot *spot, int64_t calls) {
    pk_text_add(out, ",,,,,");
    csv_count(out, calls);
    pk_text_add(out, ",,,,,,,,,,,,,,,");
    csv_text(out, spot->function);
    csv_text(out, pk_or_empty(spot->module));
    csv_count(out, spot->samples);
}

/* Programs add up `samples`, so a hotspot's go to the first function of its name alone. */
static void csv_functions(pk_output *output, const pk_node *node) {
    pk_arena *arena = &output->arena;
    pk_index hotspots = {0};
    PK_EACH (const pk_hotspot, spot, pk_facts_of(node)->hotspots) {
        const char *key =
            pk_intern_printf(arena, "%s\n%s", pk_or_empty(spot->module), spot->function);
        pk_index_push(arena, &hotspots, key, &spot->samples, sizeof spot->samples);
    }
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions) {
        pk_entry *entry = pk_index_find(
            &hotspots, pk_intern_printf(arena, "%s\n%s", function->module, function->name));
        pk_hotspot spot = {.function = function->name, .module = function->module};
        if (entry && entry->items.count)
            spot.samples = PK_AT(int64_t, entry->items, --entry->items.count);
        csv_hotspot(&output->text, &spot, function->calls);
        csv_end_row(output, node, NULL, function, NULL);
    }
}

void pk_write_csv(pk_output *output, const pk_node *node) {
    pk_text *out = &output->text;
    papikit_rows *rows;
    uint64_t count;
    if (papikit_result_rows(node, &rows, &count)) {
        out->failed = true;
        return;
    }
    pk_text_add(out, csv_head);
    for (pk_row row; pk_next_row(rows, &row);) {
        csv_place(out, node, &row);
        csv_value(out, &row.value);
        pk_text_add(out, ",,,");
        csv_end_row(output, node, &row.value, NULL, NULL);
    }
    papikit_rows_free(rows);
    csv_functions(output, node);
    PK_EACH_NODE (other, pk_facts_of(node)->other_profiles)
        csv_functions(output, other);
    pk_list bare_hotspots = pk_has_profile(node) ? (pk_list){0} : pk_facts_of(node)->hotspots;
    PK_EACH (const pk_hotspot, spot, bare_hotspots) {
        csv_hotspot(out, spot, PK_ABSENT);
        csv_end_row(output, node, NULL, NULL, NULL);
    }
    csv_intervals(output, node);
}
