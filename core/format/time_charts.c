/* A page's charts of counts over time, with a line for each rank. */
#include "../result/statistics.h"
#include "../result/units.h"
#include "format.h"

#include <inttypes.h>

enum { SIDE = 1000, RANKS_IN_KEY = 32, CHARTS_UNFOLDED = 3 };

/* An event's rate, or else one of its metrics. */
typedef struct time_chart {
    const char *event, *metric, *unit;
    pk_list lines; /* of pk_node *, each with intervals */
    double top, end_ns;
} time_chart;

/* NaN where there is nothing to draw. */
static double height_in(const time_chart *chart, const pk_node *interval) {
    pk_value value = pk_value_called(interval, chart->event);
    if (!value.event || interval->elapsed_ns <= 0)
        return NAN;
    if (!chart->metric) {
        double amount = pk_amount_of(&value, value.count);
        return value.level > 0 ? amount : amount * 1e9 / (double)interval->elapsed_ns;
    }
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    for (size_t i = pk_event_metrics(interval, &value, metrics); i-- > 0;)
        if (strcmp(metrics[i].name, chart->metric) == 0)
            return metrics[i].value;
    return NAN;
}

static void find_extent(time_chart *chart) {
    PK_EACH_NODE (line, chart->lines) {
        PK_EACH_NODE (interval, pk_facts_of(line)->intervals) {
            chart->top = fmax(chart->top, height_in(chart, interval));
            chart->end_ns = fmax(chart->end_ns, (double)pk_facts_of(interval)->end_ns);
        }
    }
}

static long along_side(double amount, double extent) {
    return extent > 0 ? lround(SIDE * fmin(fmax(amount / extent, 0), 1)) : 0;
}

/* Neighbouring ranks get colours that are far apart. */
static int hue_of(const pk_node *line) {
    return (int)((210 + pk_or(line->rank, 0) * 137) % 360);
}

static void draw_line(pk_output *out, const time_chart *chart, const pk_node *line) {
    pk_print(out, "<path style=\"--hue:%d\" d=\"", hue_of(line));
    bool is_drawing = false;
    PK_EACH_NODE (interval, pk_facts_of(line)->intervals) {
        double height = height_in(chart, interval), end = (double)pk_facts_of(interval)->end_ns;
        long y = SIDE - along_side(height, chart->top), x = along_side(end, chart->end_ns);
        if (!isnan(height) && is_drawing)
            pk_print(out, "V%ldH%ld", y, x);
        else if (!isnan(height))
            pk_print(out, "M%ld %ldH%ld",
                     along_side(end - (double)interval->elapsed_ns, chart->end_ns), y, x);
        is_drawing = !isnan(height);
    }
    pk_write(out, "\">");
    if (line->rank != PK_ABSENT)
        pk_print(out, "<title>rank %" PRId64 "</title>", line->rank);
    pk_write(out, "</path>");
}

static void draw_time_chart(pk_output *out, time_chart chart, size_t *drawn) {
    find_extent(&chart);
    pk_open_chart(out, chart.metric ? chart.metric : chart.event, (*drawn)++ < CHARTS_UNFOLDED);
    pk_print(out,
             "<div class=\"axis\"><span>%s%s%s</span></div><svg class=\"lines\" "
             "viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\" role=\"img\">",
             pk_rounded(chart.top).text, *chart.unit == '%' ? "" : " ", pk_html(out, chart.unit),
             SIDE, SIDE);
    PK_EACH_NODE (line, chart.lines)
        draw_line(out, &chart, line);
    pk_print(out,
             "</svg><div class=\"axis\"><span>0</span><span>%s</span><span>%s</span></div>"
             "</details>\n",
             pk_duration(chart.end_ns / 2).text, pk_duration(chart.end_ns).text);
}

static void draw_event_over_time(pk_output *out, pk_list lines, const pk_node *whole,
                                 const pk_value *value, size_t *drawn) {
    const char *unit = pk_or_empty(value->unit);
    if (value->level <= 0)
        unit = pk_intern_printf(&out->arena, "%s%sper second", unit, *unit ? " " : "");
    papikit_metric metrics[PK_METRICS_AN_EVENT];
    size_t count = pk_metrics_of_kinds(whole, value, PK_METRIC_CORE_SHARE, metrics);
    if (!count || !pk_is_time(value->event))
        draw_time_chart(out, (time_chart){value->event, NULL, unit, lines, 0, 0}, drawn);
    for (const papikit_metric *metric = metrics; metric < metrics + count; metric++)
        draw_time_chart(out, (time_chart){value->event, metric->name, metric->unit, lines, 0, 0},
                        drawn);
}

static void draw_key(pk_output *out, pk_list ranks) {
    pk_write(out, "<p class=\"legend ranks\">");
    for (size_t i = 0; i < ranks.count && ranks.count <= RANKS_IN_KEY; i++) {
        const pk_node *rank = PK_AT(pk_node *, ranks, i);
        pk_print(out, "<span style=\"--hue:%d\">rank %" PRId64 "</span> ", hue_of(rank),
                 pk_or(rank->rank, 0));
    }
    pk_write(out, "Each line is a rank, timed from its own start.</p>\n");
}

void pk_draw_time_charts(pk_output *out, const pk_node *node) {
    pk_list lines = {0};
    PK_EACH_NODE (rank, pk_facts_of(node)->ranks)
        if (pk_facts_of(rank)->intervals.count)
            PK_PUSH(&out->arena, &lines, const pk_node *, rank);
    bool has_ranks = lines.count;
    if (!has_ranks && pk_facts_of(node)->intervals.count)
        PK_PUSH(&out->arena, &lines, const pk_node *, node);
    if (lines.count) {
        const pk_node *first = PK_AT(const pk_node *, lines, 0);
        size_t drawn = 0;
        pk_write(out, "<h2>Over time</h2>\n");
        if (has_ranks)
            draw_key(out, lines);
        PK_EACH_VALUE (value, first)
            if (value.count != PK_ABSENT)
                draw_event_over_time(out, lines, first, &value, &drawn);
    }
}
