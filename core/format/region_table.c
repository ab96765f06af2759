/* Regions as one table: a row each, indented under its parent, with its share of that parent. */
#include "../result/statistics.h"
#include "../result/units.h"
#include "format.h"

/* With more events than FEW_EVENTS, only the first has a share, so that a row fits a line. */
enum { EVENTS_A_TABLE = 12, FEW_EVENTS = 3 };

typedef struct region_table {
    pk_table table;
    const pk_entry *events;
    size_t event_count, shared_count; /* the first `shared_count` events have a share */
    size_t rows_left, omitted;
    pk_output *out;
} region_table;

/* The events that any region counted. The notes say why the others are missing. */
static void collect_events(pk_arena *arena, pk_index *events, const pk_node *node) {
    PK_EACH_NODE (region, node->regions) {
        PK_EACH_VALUE (value, region)
            if (value.count != PK_ABSENT)
                pk_index_add(arena, events, value.event);
        collect_events(arena, events, region);
    }
}

/* A part can be the larger if a call of its parent was lost, or is still open. */
static void share_cell(pk_table *table, double part, double whole) {
    if (part >= 0 && whole > 0 && part <= whole)
        pk_cells(table, pk_percent(100 * part / whole, 1).text);
    else
        pk_cells(table, "");
}

/* A parent's time, or PK_ABSENT if its regions' times are not parts of it: a job's or a program's
 * is the clock's, while regions add up over ranks and threads. */
static int64_t time_to_share(const pk_node *parent) {
    const pk_facts *facts = pk_facts_of(parent);
    int64_t inner = 0, ranks = 0;
    PK_EACH_NODE (rank, facts->ranks)
        ranks = pk_capped_sum(ranks, pk_or(rank->elapsed_ns, 0));
    PK_EACH_NODE (region, parent->regions)
        inner = pk_capped_sum(inner, pk_or(region->elapsed_ns, 0));
    int64_t own = facts->ranks.count ? ranks : parent->elapsed_ns;
    return parent->calls == PK_ABSENT && inner > own ? PK_ABSENT : own;
}

static void event_cells(region_table *self, const pk_node *parent, const pk_node *region,
                        size_t column) {
    const char *event = self->events[column].key;
    pk_value value = pk_is_blank(region) ? (pk_value){.count = PK_ABSENT, .self = PK_ABSENT}
                                         : pk_value_called(region, event);
    pk_cell(&self->table, "%s%s", value.quality == PAPIKIT_QUALITY_ESTIMATED ? "~" : "",
            value.event ? pk_steps_text(&value, value.count).text : "");
    if (value.event && value.count == PK_ABSENT)
        pk_style_cell(&self->table, PK_CELL_BAD);
    if (column < self->shared_count)
        share_cell(&self->table, pk_amount_of(&value, value.count),
                   value.level > 0 ? NAN : pk_amount_in(parent, event));
    bool has_inner = region->regions.count && value.self != PK_ABSENT;
    if (column == 0)
        pk_cells(&self->table, has_inner ? pk_steps_text(&value, value.self).text : "");
}

/* The first metric that relates two counts, such as instructions per cycle. */
static void leading_metric_cell(region_table *self, const pk_node *region) {
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    PK_EACH_VALUE (value, region) {
        if (self->out->style & PAPIKIT_STYLE_NO_METRICS ||
            !pk_metrics_of_kinds(region, &value, 0, metrics))
            continue;
        pk_cell(&self->table, "# %s %s%s%s", value.event, pk_rounded(metrics->value).text,
                *metrics->unit == '%' ? "" : " ", metrics->unit);
        pk_style_cell(&self->table, PK_CELL_DERIVED);
        return;
    }
    pk_cells(&self->table, "");
}

static void remarks_cell(region_table *self, const pk_node *region) {
    pk_arena *arena = &self->out->arena;
    const char *remarks = pk_region_remarks(arena, region);
    bool is_repeated = pk_facts_of(pk_whole_of(region))->runs > 1;
    if (is_repeated && region->calls == 0 && !pk_is_blank(region))
        remarks = pk_intern_printf(arena, "%s, most runs did not enter it", remarks);
    pk_cells(&self->table, *remarks ? remarks + strlen(", ") : "");
}

static void add_region_rows(region_table *self, const pk_node *parent, int depth) {
    int64_t parent_time = time_to_share(parent);
    PK_EACH_NODE (region, parent->regions) {
        if (!self->rows_left) {
            self->omitted++;
            add_region_rows(self, region, depth + 1);
            continue;
        }
        self->rows_left--;
        int64_t elapsed = pk_is_blank(region) ? PK_ABSENT : region->elapsed_ns;
        pk_cell(&self->table, "%*s%s", 2 * depth, "", region->name);
        pk_cells(&self->table, pk_grouped(region->calls).text);
        pk_cells(&self->table, elapsed == PK_ABSENT ? "" : pk_duration((double)elapsed).text);
        share_cell(&self->table, (double)elapsed, (double)parent_time);
        for (size_t column = 0; column < self->event_count; column++)
            event_cells(self, parent, region, column);
        leading_metric_cell(self, region);
        remarks_cell(self, region);
        add_region_rows(self, region, depth + 1);
    }
}

static void add_region_columns(region_table *self) {
    pk_column(&self->table, 'l', "region");
    pk_column(&self->table, 'r', "calls");
    pk_column(&self->table, 'r', "time");
    pk_column(&self->table, 'r', "of parent");
    for (size_t column = 0; column < self->event_count; column++) {
        pk_column(&self->table, 'r', self->events[column].key);
        if (column < self->shared_count)
            pk_column(&self->table, 'r', "of parent");
        if (column == 0)
            pk_column(&self->table, 'r', "self");
    }
    pk_column(&self->table, 'l', "");
    pk_column(&self->table, 'l', "");
}

size_t pk_write_region_table(pk_output *out, const pk_node *node, size_t limit) {
    pk_index events = {0};
    collect_events(&out->arena, &events, node);
    size_t written = 0, omitted = 0;
    do {
        size_t left = events.entries.count - written;
        region_table self = {.events = left ? &PK_AT(pk_entry, events.entries, written) : NULL,
                             .event_count = left < EVENTS_A_TABLE ? left : EVENTS_A_TABLE,
                             .shared_count = left <= FEW_EVENTS ? left : 1,
                             .rows_left = limit,
                             .out = out};
        add_region_columns(&self);
        add_region_rows(&self, node, 0);
        pk_write_table(out, self.table, 2);
        written += self.event_count;
        omitted = self.omitted;
    } while (written < events.entries.count);
    return omitted;
}
