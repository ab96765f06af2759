/* The tables that the text and the HTML of a result share. */
#include "../result/statistics.h"
#include "format.h"

enum { MEMBER_EVENTS_SHOWN = 11 };

static void count_cell(pk_table *table, const pk_value *value, int64_t steps) {
    pk_cells(table, pk_steps_text(value, steps).text);
    if (steps == PK_ABSENT)
        pk_style_cell(table, PK_CELL_BAD);
}

static void amount_cell(pk_table *table, const pk_value *value, int64_t steps) {
    pk_cells(table, steps == PK_ABSENT ? "" : pk_steps_text(value, steps).text);
}

static void spread_cell(pk_table *table, const papikit_statistics *summary) {
    if (summary->runs > 1 && summary->mean != 0)
        pk_cells(table, pk_percent(100 * summary->stddev / fabs(summary->mean), 1).text);
    else
        pk_cells(table, "");
}

static void metrics_cell(pk_table *table, const pk_node *node, const pk_value *value,
                         uint32_t style) {
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    size_t count = style & PAPIKIT_STYLE_NO_METRICS ? 0 : pk_event_metrics(node, value, metrics);
    pk_text text = {0};
    for (size_t i = 0; i < count; i++)
        pk_text_printf(&text, "%s# %s%s%s", i ? "  " : "", pk_rounded(metrics[i].value).text,
                       *metrics[i].unit == '%' ? "" : " ", metrics[i].unit);
    pk_text_cell(table, &text);
    pk_style_cell(table, PK_CELL_DERIVED);
}

static void origin_cells(pk_table *table, const pk_value *value) {
    if (value->count == PK_ABSENT) {
        pk_cells(table, "", "", "");
        return;
    }
    pk_cells(table, papikit_source_name(value->source), papikit_domain_name(value->domain));
    if (isnan(value->share))
        pk_cells(table, papikit_quality_name(value->quality));
    else
        pk_cell(table, "estimated (%s%% of the time)", pk_fixed(100 * value->share, 0).text);
    if (value->quality != PAPIKIT_QUALITY_EXACT)
        pk_style_cell(table, PK_CELL_DOUBTFUL);
}

pk_table pk_counts_table(const pk_node *node, uint32_t style) {
    pk_table table = {.alignment = "lrrrrrrllll"};
    pk_cells(&table, "event", pk_facts_of(node)->runs > 1 ? "median" : "count");
    pk_cells(&table, "self", "collector", "min", "max", "spread", "source", "domain", "quality",
             "");
    PK_EACH_VALUE (value, node) {
        papikit_statistics runs = pk_value_statistics(&value, &table.cells.failed);
        pk_cells(&table, value.event);
        count_cell(&table, &value, value.count);
        amount_cell(&table, &value, value.self);
        amount_cell(&table, &value, value.gc);
        amount_cell(&table, &value, runs.runs > 1 ? runs.min : PK_ABSENT);
        amount_cell(&table, &value, runs.runs > 1 ? runs.max : PK_ABSENT);
        spread_cell(&table, &runs);
        origin_cells(&table, &value);
        metrics_cell(&table, node, &value, style);
    }
    return table;
}

/* The first member that has events stands for them all. There is at least one member. */
static const pk_node *first_with_events(pk_list members) {
    PK_EACH_NODE (member, members)
        if (member->values.count)
            return member;
    return PK_AT(pk_node *, members, 0);
}

pk_table pk_spread_table(pk_list members) {
    pk_table table = {.alignment = "lrrrrrl"};
    pk_cells(&table, "event", "sum", "min", "max", "mean", "cv", "");
    const pk_node *model = first_with_events(members);
    size_t apart = pk_count_heads(members).apart;
    PK_EACH_VALUE (value, model) {
        pk_arena scratch = {0};
        pk_value over = pk_value_over(&scratch, members, &value);
        papikit_statistics summary = pk_statistics_of(over.samples.items, over.samples.count);
        pk_arena_end(&scratch, &table.cells.failed);
        bool is_shared =
            value.whole_machine > 0 || (value.whole_process > 0 && model->tid != PK_ABSENT);
        double mean = pk_scaled(summary.mean, over.scale);
        pk_cells(&table, value.event);
        if (is_shared)
            pk_cells(&table, "");
        else
            count_cell(&table, &over, over.count);
        amount_cell(&table, &over, summary.min);
        amount_cell(&table, &over, summary.max);
        pk_cells(&table, summary.runs ? pk_quantity(value.event, value.unit, mean).text : "");
        spread_cell(&table, &summary);
        size_t missing = apart - summary.runs;
        if (missing && summary.runs)
            pk_cell(&table, "without %zu that were not counted", missing);
        else
            pk_cells(&table, "");
    }
    return table;
}

pk_table pk_members_table(pk_arena *arena, pk_list members) {
    const pk_node *model = first_with_events(members);
    pk_table table = {0};
    pk_column(&table, 'r', "");
    PK_EACH_VALUE (value, model)
        if (value_index < MEMBER_EVENTS_SHOWN)
            pk_column(&table, 'r', value.event);
    PK_EACH_NODE (member, members) {
        pk_cells(&table, pk_member_label(arena, member));
        PK_EACH_VALUE (value, model) {
            if (value_index == MEMBER_EVENTS_SHOWN)
                break;
            pk_value own = pk_value_called(member, value.event);
            count_cell(&table, &own, own.count);
        }
    }
    return table;
}

pk_table pk_hotspots_table(const pk_node *node, size_t limit) {
    pk_table table = {.alignment = "rrll"};
    pk_cells(&table, "share", "samples", "function", "module");
    PK_EACH (const pk_hotspot, spot, pk_facts_of(node)->hotspots) {
        if (!limit--)
            break;
        pk_cells(&table, pk_percent(100 * spot->share, 1).text, pk_grouped(spot->samples).text,
                 spot->function, pk_last_part(pk_or_empty(spot->module)));
    }
    return table;
}

pk_table pk_figures_table(const char *heading, pk_list figures) {
    pk_table table = {.alignment = "lr"};
    pk_cells(&table, heading, "");
    PK_EACH (const pk_figure, figure, figures)
        pk_cells(&table, figure->name, pk_grouped(figure->number).text);
    return table;
}
