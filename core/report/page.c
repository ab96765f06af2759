/* A result as one HTML page, with no script and nothing to fetch. */
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LABELLED_BARS = 32, LARGEST_SHOWN = 8, HISTOGRAM_BINS = 40 };

static const char page_style[] =
    ":root{color-scheme:light dark;--ink:#1c2430;--dim:#5d6878;--line:#d9dee6;--bar:#3f7fc4}"
    "@media(prefers-color-scheme:dark){:root{--ink:#e4e8ee;--dim:#9aa5b4;--line:#39414d}}"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);max-width:72em;margin:2em auto;"
    "padding:0 1.5em}h1{font-size:1.35em}h1,p{overflow-wrap:anywhere}"
    "h2{font-size:1.1em;margin-top:1.8em;border-bottom:1px solid var(--line)}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;display:block;overflow-x:"
    "auto}"
    "th{color:var(--dim);font-weight:500}td,th{padding:.15em 1.2em .15em 0}"
    "td{border-top:1px solid var(--line)}p{margin:.8em 0 .2em}.note,.axis{color:var(--dim)}"
    ".bad{color:#d23c32;font-weight:600}summary{cursor:pointer;font-weight:600;margin:.4em 0}"
    ".bars{display:grid;grid-template-columns:fit-content(24em) 1fr auto;gap:.2em .8em;"
    "align-items:center}.bars span,.ice "
    "b{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}"
    ".bars span:nth-child(3n){text-align:right}.bars i{height:1em;background:var(--bar)}"
    "svg{width:100%;height:110px;fill:var(--bar);display:block}"
    ".axis{display:flex;justify-content:space-between;font-size:.85em}"
    ".ice{display:flex}.ice>div{flex:none;min-width:0}.ice b{display:block;font-weight:500;"
    "text-indent:.4em;line-height:1.9;color:#111;box-shadow:inset 0 0 0 1px #fff}";

void pk_begin_page(pk_text *out, const char *title) {
    pk_text_add(out, "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
                     "<meta name=\"viewport\" content=\"width=device-width\">"
                     "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                     "style-src 'unsafe-inline'\"><title>papikit: ");
    pk_add_html(out, title);
    pk_text_printf(out, "</title>\n<style>%s</style>\n<h1>", page_style);
    pk_add_html(out, title);
    pk_text_add(out, "</h1>\n");
}

void pk_write_page(pk_text *out, const json_t *node) {
    pk_text title = {0};
    pk_add_title(&title, node);
    out->failed |= title.failed;
    pk_begin_page(out, title.failed ? "" : title.bytes);
    free(title.bytes);
    pk_write_text(out, node, PAPIKIT_FORMAT_HTML, 0);
}

static void add_name(pk_text *out, const char *name) {
    pk_add_html(out, pk_shown(name).text);
}

static void open_chart(pk_text *out, const char *name, bool unfolded) {
    pk_text_printf(out, "<details%s><summary>", unfolded ? " open" : "");
    add_name(out, name);
    pk_text_add(out, "</summary>\n");
}

/* A count, or for no event the elapsed time. What was not counted draws nothing. */
static double weight_of(const json_t *node, const char *event) {
    int64_t count = event ? pk_count_in(node, event) : pk_integer(node, "elapsed_ns", 0);
    return count > 0 ? (double)count : 0;
}

/* An open region has no count yet, but the finished regions inside it need room. */
static double extent_of(const json_t *region, const char *event);

static double inner_extent(const json_t *node, const char *event) {
    double sum = 0;
    PK_EACH (region, node, "regions")
        sum += extent_of(region, event);
    return sum;
}

static double extent_of(const json_t *region, const char *event) {
    return weight_of(region, event) > 0 ? weight_of(region, event) : inner_extent(region, event);
}

/* The outermost regions fill the width. `share` is the part of it that `node` has. */
static void draw_icicle(pk_text *out, const json_t *node, const char *event, double share) {
    double whole =
        fmax(inner_extent(node, event), pk_get(node, "calls") ? weight_of(node, event) : 0);
    pk_text_add(out, "<div class=\"ice\">");
    PK_EACH (region, node, "regions") {
        double part = extent_of(region, event) / whole;
        const char *name = pk_string(region, "name");
        if (!(part * share >= 0.002))
            continue;
        pk_text_printf(
            out, "<div style=\"width:%s%%\"><b style=\"background:hsl(%u 62%% 76%%)\" title=\"",
            pk_fixed(100 * part, 3).text, (unsigned)(pk_hash(name, strlen(name)) % 360));
        add_name(out, name);
        pk_text_printf(out, ": %s, %s%% of all regions\">",
                       pk_rounded(weight_of(region, event)).text,
                       pk_fixed(100 * part * share, 1).text);
        add_name(out, name);
        pk_text_add(out, "</b>");
        if (pk_length(region, "regions"))
            draw_icicle(out, region, event, part * share);
        pk_text_add(out, "</div>");
    }
    pk_text_add(out, "</div>\n");
}

static void draw_regions(pk_text *out, const json_t *node) {
    const json_t *first = json_array_get(pk_get(node, "regions"), 0);
    if (!first)
        return;
    pk_text_add(out, "<h2>Regions</h2>\n");
    bool timed = inner_extent(node, NULL) > 0, unfolded = true;
    if (timed) {
        open_chart(out, "elapsed time", true);
        draw_icicle(out, node, NULL, 1);
        pk_text_add(out, "</details>\n");
    }
    PK_EACH_EVENT (name, entry, first) {
        open_chart(out, name, unfolded);
        draw_icicle(out, node, name, 1);
        pk_text_add(out, "</details>\n");
        unfolded = false;
    }
}

static void draw_bar(pk_text *out, const char *label, double share, const char *figure) {
    pk_text_add(out, "<span>");
    add_name(out, label);
    pk_text_printf(out, "</span><i style=\"width:%s%%\"></i><span>%s</span>\n",
                   pk_fixed(share > 0 ? 100 * share : 0, 2).text, figure);
}

/* Any number of columns as one shape, which stays quick to draw. */
static void draw_columns(pk_text *out, const double *heights, size_t count) {
    double tallest = 1;
    for (size_t i = 0; i < count; i++)
        tallest = fmax(tallest, heights[i]);
    pk_text_printf(out,
                   "<svg viewBox=\"0 0 %zu 1000\" preserveAspectRatio=\"none\" role=\"img\">"
                   "<path d=\"",
                   10 * count);
    int width = count > 200 ? 10 : 9;
    for (size_t i = 0; i < count; i++)
        pk_text_printf(out, "M%zu 1000v-%.0fh%dV1000z", 10 * i, ceil(1000 * heights[i] / tallest),
                       width);
    pk_text_add(out, "\"/></svg>\n");
}

static void draw_member(pk_text *out, const json_t *member, const char *event, double largest) {
    pk_text label = {0};
    pk_add_member_label(&label, member);
    out->failed |= label.failed;
    draw_bar(out, label.bytes && !label.failed ? label.bytes : "",
             weight_of(member, event) / largest, pk_grouped(pk_count_in(member, event)).text);
    free(label.bytes);
}

static size_t tallest_of(const double *heights, size_t count) {
    size_t tallest = 0;
    for (size_t i = 1; i < count; i++)
        tallest = heights[i] > heights[tallest] ? i : tallest;
    return tallest;
}

static void draw_members_of(pk_text *out, const json_t *members, const char *event) {
    size_t count = json_array_size(members);
    double *heights = calloc(count, sizeof *heights);
    out->failed |= !heights;
    if (!heights)
        return;
    for (size_t i = 0; i < count; i++)
        heights[i] = weight_of(json_array_get(members, i), event);
    double largest = heights[tallest_of(heights, count)];
    bool many = count > LABELLED_BARS;
    if (many) {
        draw_columns(out, heights, count);
        pk_text_printf(out,
                       "<div class=\"axis\"><span>first</span><span>all %zu in order; the "
                       "largest %d are below</span><span>last</span></div>\n",
                       count, LARGEST_SHOWN);
    }
    pk_text_add(out, "<div class=\"bars\">");
    for (size_t i = 0; i < (many ? LARGEST_SHOWN : count); i++) {
        size_t chosen = many ? tallest_of(heights, count) : i;
        draw_member(out, json_array_get(members, chosen), event, largest);
        heights[chosen] = -1;
    }
    pk_text_add(out, "</div>");
    free(heights);
}

static void draw_members(pk_text *out, const json_t *node, const char *key, const char *heading) {
    const json_t *members = pk_get(node, key);
    if (!json_array_size(members))
        return;
    pk_text_printf(out, "<h2>%s</h2>\n", heading);
    size_t drawn = 0;
    PK_EACH_EVENT (name, entry, node) {
        if (!pk_entry_runs(entry))
            continue;
        open_chart(out, name, drawn++ < 2);
        draw_members_of(out, members, name);
        pk_text_add(out, "</details>\n");
    }
}

static void draw_samples(pk_text *out, const json_t *node) {
    size_t drawn = 0;
    PK_EACH_EVENT (name, entry, node) {
        bool ok = true;
        papikit_statistics runs = pk_entry_statistics(&ok, entry);
        out->failed |= !ok;
        if (runs.runs < 2)
            continue;
        pk_text_add(out, drawn++ ? "" : "<h2>Spread of the runs</h2>\n");
        double bins[HISTOGRAM_BINS] = {0}, range = (double)runs.max - (double)runs.min;
        PK_EACH (sample, entry, "samples") {
            double place = range > 0 ? (json_number_value(sample) - (double)runs.min) / range : 0.5;
            bins[(size_t)fmin(place * HISTOGRAM_BINS, HISTOGRAM_BINS - 1)]++;
        }
        open_chart(out, name, true);
        draw_columns(out, bins, HISTOGRAM_BINS);
        pk_text_printf(out,
                       "<div class=\"axis\"><span>%s</span><span>%s runs, with a median of "
                       "%s</span><span>%s</span></div></details>\n",
                       pk_grouped(runs.min).text, pk_grouped((int64_t)runs.runs).text,
                       pk_grouped(pk_count_in(node, name)).text, pk_grouped(runs.max).text);
    }
}

static void draw_hotspots(pk_text *out, const json_t *node) {
    if (!pk_length(node, "hotspots"))
        return;
    pk_text_add(out, "<h2>Hotspots</h2>\n<div class=\"bars\">");
    PK_EACH (spot, node, "hotspots") {
        pk_digits percent = pk_fixed(100 * pk_real(spot, "share"), 1);
        memcpy(percent.text + strlen(percent.text), "%", 2);
        if (spot_index < LABELLED_BARS)
            draw_bar(out, pk_string(spot, "function"), pk_real(spot, "share"), percent.text);
    }
    pk_text_add(out, "</div>\n");
}

void pk_write_charts(pk_text *out, const json_t *node) {
    draw_samples(out, node);
    draw_regions(out, node);
    draw_members(out, node, "ranks", "Ranks");
    draw_members(out, node, "threads", "Threads");
    draw_hotspots(out, node);
}
