/* A page's charts, in plain HTML and SVG. */
#include "../result/statistics.h"
#include "../result/units.h"
#include "format.h"

enum { LABELLED_BARS = 32, LARGEST_SHOWN = 8, HISTOGRAM_BINS = 40 };

/* A count, or for no event the elapsed time. What was not counted draws nothing. */
static double weight_of(const pk_node *node, const char *event) {
    return fmax(event ? pk_amount_in(node, event) : (double)node->elapsed_ns, 0);
}

static pk_digits weight_text(const pk_node *node, const char *event) {
    return event ? pk_count_text(node, event) : pk_duration(weight_of(node, event));
}

/* An open region has no count yet, but the finished regions inside it need room. */
static double extent_of(const pk_node *region, const char *event);

static double inner_extent(const pk_node *node, const char *event) {
    double sum = 0;
    PK_EACH_NODE (region, node->regions)
        sum += extent_of(region, event);
    return sum;
}

static double extent_of(const pk_node *region, const char *event) {
    return weight_of(region, event) > 0 ? weight_of(region, event) : inner_extent(region, event);
}

/* The outermost regions fill the width. `share` is the part of it that `node` has. */
static void draw_icicle(pk_output *out, const pk_node *node, const char *event, double share) {
    double whole =
        fmax(inner_extent(node, event), node->calls == PK_ABSENT ? 0 : weight_of(node, event));
    pk_write(out, "<div class=\"ice\">");
    PK_EACH_NODE (region, node->regions) {
        double part = extent_of(region, event) / whole;
        const char *name = region->name;
        if (!(part * share >= 0.002))
            continue;
        const char *label = pk_html(out, pk_shown(name).text);
        pk_print(out,
                 "<div style=\"width:%s\"><b style=\"background:hsl(%u 62%% 76%%)\" "
                 "title=\"%s: %s, %s of all regions\">%s</b>",
                 pk_percent(100 * part, 3).text, (unsigned)(pk_hash(name, strlen(name)) % 360),
                 label, pk_html(out, weight_text(region, event).text),
                 pk_percent(100 * part * share, 1).text, label);
        if (region->regions.count)
            draw_icicle(out, region, event, part * share);
        pk_write(out, "</div>");
    }
    pk_write(out, "</div>\n");
}

static void draw_regions(pk_output *out, const pk_node *node) {
    if (!node->regions.count)
        return;
    const pk_node *first = PK_AT(pk_node *, node->regions, 0);
    pk_write(out, "<h2>Regions</h2>\n");
    if (inner_extent(node, NULL) > 0) {
        pk_open_chart(out, "elapsed time", true);
        draw_icicle(out, node, NULL, 1);
        pk_write(out, "</details>\n");
    }
    PK_EACH_VALUE (value, first) {
        pk_open_chart(out, value.event, value_index == 0);
        draw_icicle(out, node, value.event, 1);
        pk_write(out, "</details>\n");
    }
}

static void draw_bar(pk_output *out, const char *label, double share, const char *figure) {
    pk_print(out, "<span>%s</span><i style=\"width:%s\"></i><span>%s</span>\n", pk_html(out, label),
             pk_percent(share > 0 ? 100 * share : 0, 2).text, pk_html(out, figure));
}

/* Any number of columns as one shape, which stays quick to draw. */
static void draw_columns(pk_output *out, const double *heights, size_t count) {
    double tallest = fmax(heights[pk_index_of_largest(heights, count)], 1);
    pk_print(out,
             "<svg viewBox=\"0 0 %zu 1000\" preserveAspectRatio=\"none\" role=\"img\">"
             "<path d=\"",
             10 * count);
    int width = count > 200 ? 10 : 9;
    for (size_t i = 0; i < count; i++)
        pk_print(out, "M%zu 1000v-%.0fh%dV1000z", 10 * i, ceil(1000 * heights[i] / tallest), width);
    pk_write(out, "\"/></svg>\n");
}

static void draw_members_of(pk_output *out, pk_list members, const char *event) {
    size_t count = members.count;
    double *heights = pk_arena_zeroed(&out->arena, count, sizeof *heights);
    if (!heights)
        return;
    for (size_t i = 0; i < count; i++)
        heights[i] = weight_of(PK_AT(pk_node *, members, i), event);
    double largest = heights[pk_index_of_largest(heights, count)];
    bool many = count > LABELLED_BARS;
    if (many) {
        draw_columns(out, heights, count);
        pk_print(out,
                 "<div class=\"axis\"><span>first</span><span>all %zu in order; the "
                 "largest %d are below</span><span>last</span></div>\n",
                 count, LARGEST_SHOWN);
    }
    pk_write(out, "<div class=\"bars\">");
    for (size_t i = 0; i < (many ? LARGEST_SHOWN : count); i++) {
        size_t chosen = many ? pk_index_of_largest(heights, count) : i;
        const pk_node *member = PK_AT(pk_node *, members, chosen);
        draw_bar(out, pk_member_label(&out->arena, member), heights[chosen] / largest,
                 pk_count_text(member, event).text);
        heights[chosen] = -1;
    }
    pk_write(out, "</div>");
}

static void draw_members(pk_output *out, const pk_node *node, pk_list members,
                         const char *heading) {
    pk_headcount heads = pk_count_heads(members);
    if (!heads.apart)
        return;
    pk_print(out, "<h2>%s</h2>\n", heading);
    if (heads.shared_rows)
        pk_write_line(out, PK_LINE_NOTE, "Not drawn: %s.",
                      pk_shared_threads_text(&out->arena, heads));
    pk_list apart = {0};
    PK_EACH_NODE (member, members)
        if (!pk_is_shared_row(member))
            PK_PUSH(&out->arena, &apart, pk_node *, member);
    size_t drawn = 0;
    PK_EACH_VALUE (value, node) {
        if (value.count == PK_ABSENT || !apart.count ||
            (value.whole_machine > 0 &&
             pk_position_of(PK_AT(pk_node *, apart, 0), value.event) < 0))
            continue;
        pk_open_chart(out, value.event, drawn++ < 2);
        draw_members_of(out, apart, value.event);
        pk_write(out, "</details>\n");
    }
}

static void draw_samples(pk_output *out, const pk_node *node) {
    size_t drawn = 0;
    PK_EACH_VALUE (value, node) {
        papikit_statistics runs = pk_value_statistics(&value, &out->text.failed);
        if (runs.runs < 2)
            continue;
        pk_write(out, drawn++ ? "" : "<h2>Spread of the runs</h2>\n");
        double bins[HISTOGRAM_BINS] = {0}, range = (double)runs.max - (double)runs.min;
        PK_EACH (const int64_t, sample, value.samples) {
            double place = range > 0 ? ((double)*sample - (double)runs.min) / range : 0.5;
            bins[(size_t)fmin(place * HISTOGRAM_BINS, HISTOGRAM_BINS - 1)]++;
        }
        pk_open_chart(out, value.event, true);
        draw_columns(out, bins, HISTOGRAM_BINS);
        pk_print(out,
                 "<div class=\"axis\"><span>%s</span><span>%s runs, with a median of "
                 "%s</span><span>%s</span></div></details>\n",
                 pk_html(out, pk_steps_text(&value, runs.min).text),
                 pk_grouped((int64_t)runs.runs).text,
                 pk_html(out, pk_steps_text(&value, value.count).text),
                 pk_html(out, pk_steps_text(&value, runs.max).text));
    }
}

static void draw_hotspots(pk_output *out, pk_list hotspots) {
    if (!hotspots.count)
        return;
    pk_write(out, "<h2>Hotspots</h2>\n<div class=\"bars\">");
    for (size_t i = 0; i < hotspots.count && i < LABELLED_BARS; i++) {
        const pk_hotspot *spot = &PK_AT(const pk_hotspot, hotspots, i);
        draw_bar(out, spot->function, spot->share, pk_percent(100 * spot->share, 1).text);
    }
    pk_write(out, "</div>\n");
}

void pk_write_charts(pk_output *out, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    pk_draw_time_charts(out, node);
    draw_samples(out, node);
    draw_regions(out, node);
    draw_members(out, node, facts->ranks, "Ranks");
    draw_members(out, node, facts->threads, "Threads");
    if (!pk_has_profile(node))
        draw_hotspots(out, facts->hotspots);
}
