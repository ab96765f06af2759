/* A result as a sequence of headings and tables: for a terminal, a notebook or a page. */
#include "report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MEMBERS_LISTED = 32, HOTSPOTS_LISTED = 25, REGIONS_ON_A_PAGE = 500 };

typedef struct writer {
    pk_text *out;
    int32_t format;
    uint32_t style;
    size_t regions_left, regions_omitted;
} writer;

uint32_t papikit_style_for(int32_t descriptor) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(descriptor) && !(no_color && *no_color) ? PAPIKIT_STYLE_COLOR : 0;
}

/* Writes and frees a line that is already printable. */
static void write_line(const writer *self, pk_text *line, int depth, bool heading) {
    pk_text *out = self->out;
    const char *text = line->bytes && !line->failed ? line->bytes : "";
    bool bold = heading && self->style & PAPIKIT_STYLE_COLOR;
    out->failed |= line->failed;
    if (self->format == PAPIKIT_FORMAT_TEXT) {
        pk_text_printf(out, "%*s%s%s%s\n", 2 * depth, "", bold ? "\033[1m" : "", text,
                       bold ? "\033[0m" : "");
    } else {
        pk_text_add(out, heading ? "<p><b>" : "<p class=\"note\">");
        pk_add_html(out, text);
        pk_text_add(out, heading ? "</b></p>\n" : "</p>\n");
    }
    free(line->bytes);
    *line = (pk_text){0};
}

static void write_table(const writer *self, pk_table table, int depth) {
    pk_write_table(self->out, &table, self->format, self->style, 2 * depth);
}

static void write_regions(writer *self, const json_t *node, int depth) {
    bool html = self->format != PAPIKIT_FORMAT_TEXT;
    PK_EACH (region, node, "regions") {
        if (!self->regions_left) {
            self->regions_omitted++;
            write_regions(self, region, depth);
            continue;
        }
        self->regions_left--;
        pk_text line = {0};
        pk_add_title(&line, region);
        pk_text_add(self->out, html ? "<div style=\"margin-left:1.2em\">" : "");
        write_line(self, &line, depth, true);
        if (!pk_is_blank(region))
            write_table(self, pk_counts_table(region, self->style), depth + 1);
        write_regions(self, region, depth + 1);
        pk_text_add(self->out, html ? "</div>\n" : "");
    }
}

static void write_members(const writer *self, const json_t *node, const char *kind) {
    const json_t *members = pk_get(node, kind);
    size_t count = json_array_size(members);
    bool repeats_threads = strcmp(kind, "processes") == 0 && count == pk_length(node, "threads");
    if (count < 2 || repeats_threads || self->style & PAPIKIT_STYLE_NO_THREADS)
        return;
    pk_text line = {0};
    pk_text_printf(&line, "across %s %s", pk_grouped((int64_t)count).text, kind);
    write_line(self, &line, 0, true);
    write_table(self, pk_spread_table(members), 1);
    if (count <= MEMBERS_LISTED && self->format != PAPIKIT_FORMAT_HTML)
        write_table(self, pk_members_table(members, MEMBERS_LISTED), 1);
}

static void write_hotspots(const writer *self, const json_t *node) {
    if (!pk_get(node, "lost_samples"))
        return;
    size_t count = pk_length(node, "hotspots");
    pk_text line = {0};
    pk_text_printf(&line, "hotspots: a sample every %s, %s lost",
                   pk_grouped(pk_integer(node, "period", 0)).text,
                   pk_grouped(pk_integer(node, "lost_samples", 0)).text);
    if (count > HOTSPOTS_LISTED)
        pk_text_printf(&line, "; the hottest %d of %zu functions", HOTSPOTS_LISTED, count);
    write_line(self, &line, 0, true);
    write_table(self, pk_hotspots_table(node, HOTSPOTS_LISTED), 1);
}

static void write_explanations(const writer *self, const json_t *node) {
    json_t *lines = pk_explanations(node);
    self->out->failed |= !lines;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        pk_text line = {0};
        pk_text_add(&line, "note: ");
        pk_text_add_printable(&line, json_string_value(json_array_get(lines, i)));
        write_line(self, &line, 0, false);
    }
    json_decref(lines);
}

void pk_write_text(pk_text *out, const json_t *node, int32_t format, uint32_t style) {
    bool page = format == PAPIKIT_FORMAT_HTML;
    writer self = {out, format, style, format == PAPIKIT_FORMAT_TEXT ? SIZE_MAX : REGIONS_ON_A_PAGE,
                   0};
    pk_text line = {0};
    if (!page) {
        pk_add_title(&line, node);
        write_line(&self, &line, 0, true);
    }
    write_table(&self, pk_counts_table(node, style), 1);
    if (page) {
        write_explanations(&self, node);
        pk_write_charts(out, node);
        if (pk_get(node, "regions") || pk_get(node, "threads") || pk_get(node, "hotspots"))
            pk_text_add(out, "<h2>Figures</h2>\n");
    }
    write_regions(&self, node, 0);
    if (self.regions_omitted) {
        pk_text_printf(&line, "%zu more regions are in the saved result", self.regions_omitted);
        write_line(&self, &line, 0, false);
    }
    write_members(&self, node, "ranks");
    write_members(&self, node, "processes");
    write_members(&self, node, "threads");
    write_hotspots(&self, node);
    write_table(&self, pk_figures_table(node, "rusage"), 1);
    write_table(&self, pk_figures_table(node, "memory"), 1);
    if (!page)
        write_explanations(&self, node);
}

static void add_terse_line(pk_text *out, int64_t count, const char *name, const char *quality) {
    if (count == PAPIKIT_NOT_COUNTED)
        pk_text_add(out, "not-counted ");
    else
        pk_text_printf(out, "%" PRId64 " ", count);
    pk_text_add_printable(out, name);
    bool plain = count == PAPIKIT_NOT_COUNTED || strcmp(quality, "exact") == 0;
    pk_text_printf(out, "%s%s\n", plain ? "" : " ", plain ? "" : quality);
}

void pk_write_terse(pk_text *out, const json_t *node) {
    static const char *const extras[] = {"rusage", "memory"};
    PK_EACH_EVENT (name, entry, node)
        add_terse_line(out, pk_count_in(node, name), name, pk_string(entry, "quality"));
    if (pk_get(node, "elapsed_ns"))
        add_terse_line(out, pk_integer(node, "elapsed_ns", 0), "elapsed_ns", "exact");
    for (size_t i = 0; i < PK_COUNT(extras); i++) {
        const char *name;
        json_t *figure;
        json_object_foreach (pk_get(node, extras[i]), name, figure)
            add_terse_line(out, json_integer_value(figure), name, "exact");
    }
}
