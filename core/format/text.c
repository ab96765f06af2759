/* A result as a sequence of headings and tables: for a terminal, a notebook or a page. */
#include "../result/cycles.h"
#include "source.h"

#include <stdlib.h>
#include <string.h>

enum {
    MEMBERS_LISTED = 32,
    HOTSPOTS_LISTED = 25,
    LINES_LISTED = 5,
    REGIONS_ON_A_PAGE = 500,
    FUNCTIONS_ON_A_PAGE = 1000
};

typedef struct text_writer {
    pk_text *out;
    int32_t format;
    uint32_t style;
} text_writer;

typedef enum line_role { LINE_NOTE, LINE_HEADING, LINE_GAP } line_role;

/* Writes and frees a line that is already printable. */
static void write_line(const text_writer *self, pk_text *line, line_role role) {
    pk_text *out = self->out;
    const char *text = line->failed ? "" : pk_or_empty(line->bytes);
    bool bold = role == LINE_HEADING && self->style & PAPIKIT_STYLE_COLOR;
    out->failed |= line->failed;
    if (self->format == PAPIKIT_FORMAT_TEXT) {
        pk_text_printf(out, "%s%s%s\n", bold ? "\033[1m" : "", text, bold ? "\033[0m" : "");
    } else if (role == LINE_HEADING) {
        pk_text_add(out, "<p><b>");
        pk_add_html(out, text);
        pk_text_add(out, "</b></p>\n");
    } else {
        pk_text_printf(out, "<p class=\"%s\">", role == LINE_GAP ? "bad" : "note");
        pk_add_html(out, text);
        pk_text_add(out, "</p>\n");
    }
    free(line->bytes);
}

static void write_table(const text_writer *self, pk_table table) {
    pk_write_table(self->out, &table, self->format, self->style, 2);
}

static bool has_any_profile(const pk_node *node) {
    return pk_has_profile(node) || pk_facts_of(node)->other_profiles.count;
}

static void write_title(const text_writer *self, const pk_node *node) {
    pk_text title = {0};
    pk_add_title(&title, node);
    if (self->format != PAPIKIT_FORMAT_HTML) {
        write_line(self, &title, LINE_HEADING);
        return;
    }
    self->out->failed |= title.failed;
    pk_begin_page(self->out, title.failed ? "" : title.bytes, has_any_profile(node));
    pk_text_add(self->out, "<h1>");
    pk_add_html(self->out, title.failed ? "" : title.bytes);
    pk_text_add(self->out, "</h1>\n");
    free(title.bytes);
}

static void write_regions(const text_writer *self, const pk_node *node) {
    if (!node->regions.count)
        return;
    bool terminal = self->format == PAPIKIT_FORMAT_TEXT;
    pk_text_add(self->out, terminal && node->values.count ? "\n" : "");
    size_t omitted = pk_write_region_table(self->out, node, self->format, self->style,
                                           terminal ? SIZE_MAX : REGIONS_ON_A_PAGE);
    if (!omitted)
        return;
    pk_text line = {0};
    pk_text_printf(&line, "%zu more regions are in the saved result", omitted);
    write_line(self, &line, LINE_NOTE);
}

static void write_spread(const text_writer *self, pk_list members, const char *kind) {
    if (members.count < 2 || self->style & PAPIKIT_STYLE_NO_THREADS)
        return;
    pk_text line = {0};
    pk_headcount heads = pk_count_heads(members);
    pk_text_printf(&line, "across %s %s", pk_grouped((int64_t)heads.apart).text, kind);
    if (heads.shared_rows) {
        pk_text_add(&line, "; the sum also has ");
        pk_add_shared_threads(&line, heads);
    }
    write_line(self, &line, LINE_HEADING);
    write_table(self, pk_spread_table(members));
    if (members.count <= MEMBERS_LISTED)
        write_table(self, pk_members_table(members));
}

/* For a result that has `hotspots` and no `functions`. */
static void write_bare_hotspots(const text_writer *self, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (facts->lost_samples == PK_ABSENT && !facts->hotspots.count)
        return;
    const char *event = node->values.count ? pk_value_at(node, 0).event : "";
    pk_text line = {0};
    pk_text_add(&line, "hotspots: ");
    if (facts->period != PK_ABSENT)
        pk_text_printf(&line, "a sample every %s, ", pk_amount(event, facts->period).text);
    pk_text_printf(&line, "%s lost", pk_grouped(pk_or(facts->lost_samples, 0)).text);
    if (facts->hotspots.count > HOTSPOTS_LISTED)
        pk_text_printf(&line, "; the hottest %d of %u functions", HOTSPOTS_LISTED,
                       facts->hotspots.count);
    write_line(self, &line, LINE_HEADING);
    write_table(self, pk_hotspots_table(node, HOTSPOTS_LISTED));
}

static void write_functions(const text_writer *self, const pk_node *node) {
    bool page = self->format == PAPIKIT_FORMAT_HTML;
    pk_arena scratch = {0};
    pk_list listed =
        page ? pk_listed_functions(&scratch, node, FUNCTIONS_ON_A_PAGE, FUNCTIONS_ON_A_PAGE)
             : pk_listed_functions(&scratch, node, HOTSPOTS_LISTED, 0);
    uint32_t all = pk_facts_of(node)->functions.count;
    pk_profile profile = pk_profile_of(node);
    pk_text line = {0};
    pk_text_add(&line, page ? "" : "hotspots: ");
    pk_add_profile_heading(&line, &profile);
    if (listed.count < all)
        pk_text_printf(&line, "; %s %s of %s functions", page ? "the table has" : "the hottest",
                       pk_grouped(listed.count).text, pk_grouped(all).text);
    pk_text_add(self->out, page ? "<h2>Hotspots</h2>\n" : "");
    write_line(self, &line, page ? LINE_NOTE : LINE_HEADING);
    if (page)
        pk_write_profile_section(self->out, node, listed);
    else
        write_table(self, pk_functions_table(node, listed));
    pk_arena_end(&scratch, &self->out->failed);
}

static void write_side_by_side(const text_writer *self, const pk_node *node) {
    pk_arena scratch = {0};
    pk_joined_profiles joined = pk_join_profiles(&scratch, node);
    pk_text line = {0};
    pk_text_add(&line, "hotspots: each function's own counts, simulated");
    if (joined.hottest.count > HOTSPOTS_LISTED)
        pk_text_printf(&line, "; the hottest %d of %s functions", HOTSPOTS_LISTED,
                       pk_grouped(joined.hottest.count).text);
    write_line(self, &line, LINE_HEADING);
    write_table(self, pk_joined_functions_table(&joined, HOTSPOTS_LISTED));
    pk_arena_end(&scratch, &self->out->failed);
}

static void write_hottest_lines(const text_writer *self, const pk_node *node) {
    pk_table table = pk_hottest_lines_table(node, LINES_LISTED);
    if (table.count) {
        pk_text line = {0};
        pk_text_add(&line, "the hottest lines; `papikit report --lines` shows their source");
        write_line(self, &line, LINE_HEADING);
    }
    write_table(self, table);
}

static void write_profiles(const text_writer *self, const pk_node *node) {
    const pk_node *joined[PK_MAX_JOINED];
    size_t count = self->format == PAPIKIT_FORMAT_HTML ? 1 : pk_sibling_profiles(node, joined);
    if (count > 1)
        write_side_by_side(self, node);
    else if (pk_has_profile(node))
        write_functions(self, node);
    if (self->format == PAPIKIT_FORMAT_TEXT && pk_facts_of(node)->lines.count)
        write_hottest_lines(self, node);
    size_t next = 1;
    PK_EACH_NODE (other, pk_facts_of(node)->other_profiles) {
        if (next < count && other == joined[next])
            next++;
        else
            write_profiles(self, other);
    }
}

static void write_explanations(const text_writer *self, const pk_node *node) {
    pk_arena scratch = {0};
    pk_list lines = pk_explanations(&scratch, node);
    uint32_t gaps = pk_facts_of(pk_whole_of(node))->gaps.count; /* Their lines come first. */
    PK_EACH (const char *, explanation, lines) {
        pk_text line = {0};
        pk_text_add_printable(&line, *explanation);
        bool is_gap = explanation - (const char **)lines.items < gaps;
        write_line(self, &line, is_gap ? LINE_GAP : LINE_NOTE);
    }
    pk_arena_end(&scratch, &self->out->failed);
}

static void write_cycle_shares(const text_writer *self, const pk_node *node) {
    double all = pk_all_cycles(node);
    pk_table table = {.alignment = "lrr"};
    pk_cells(&table, "cycles spent on||");
    PK_EACH (const pk_figure, share, pk_facts_of(node)->cycles) {
        if ((double)share->number <= all / 2000) /* It would show as 0.0%. */
            continue;
        pk_cell(&table, "%s", share->name);
        pk_cell(&table, "%s", pk_grouped(share->number).text);
        pk_cell(&table, "%s%%", pk_fixed(100 * (double)share->number / all, 1).text);
    }
    write_table(self, table);
}

static void write_cycles_summary(const text_writer *self, const pk_node *node) {
    pk_text line = {0};
    pk_add_cycles_summary(&line, node);
    if (line.length || line.failed)
        write_line(self, &line, LINE_NOTE);
}

static void write_details(const text_writer *self, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    write_regions(self, node);
    write_spread(self, facts->ranks, "ranks");
    bool repeats_others = facts->processes.count == facts->threads.count ||
                          facts->processes.count == facts->ranks.count;
    if (!repeats_others)
        write_spread(self, facts->processes, "processes");
    write_spread(self, facts->threads, "threads");
    if (!pk_has_profile(node))
        write_bare_hotspots(self, node);
    if (self->format != PAPIKIT_FORMAT_HTML)
        write_profiles(self, node);
    if (facts->intervals.count && self->format != PAPIKIT_FORMAT_HTML) {
        pk_text line = {0};
        pk_text_printf(&line, "over time: %s interval%s, which JSON and CSV have and a page charts",
                       pk_grouped(facts->intervals.count).text,
                       facts->intervals.count > 1 ? "s" : "");
        write_line(self, &line, LINE_NOTE);
    }
    write_cycle_shares(self, node);
    write_table(self, pk_figures_table("rusage", facts->rusage));
    write_table(self, pk_figures_table("memory", facts->memory));
}

static void write_environment(const text_writer *self, const pk_node *node) {
    pk_list settings = pk_facts_of(pk_whole_of(node))->environment;
    pk_table table = {.alignment = "ll"};
    pk_cells(&table, "setting|value");
    PK_EACH (const pk_setting, setting, settings) {
        pk_cell(&table, "%s", setting->name);
        pk_cell(&table, "%s", setting->value);
    }
    pk_text_add(self->out, settings.count ? "<h2>Environment</h2>\n" : "");
    write_table(self, table);
}

void pk_write_text(pk_text *out, const pk_node *node, int32_t format, uint32_t style) {
    const text_writer self = {out, format, style};
    const pk_facts *facts = pk_facts_of(node);
    write_title(&self, node);
    write_table(&self, pk_counts_table(node, style));
    if (format != PAPIKIT_FORMAT_HTML) {
        write_details(&self, node);
        write_explanations(&self, node);
        write_cycles_summary(&self, node);
        return;
    }
    write_explanations(&self, node);
    write_cycles_summary(&self, node);
    write_profiles(&self, node);
    pk_write_charts(out, node);
    bool has_bare_hotspots = facts->hotspots.count && !pk_has_profile(node);
    if (node->regions.count || facts->threads.count || facts->processes.count > 1 ||
        has_bare_hotspots || facts->cycles.count)
        pk_text_add(out, "<h2>Figures</h2>\n");
    write_details(&self, node);
    write_environment(&self, node);
    if (has_any_profile(node))
        pk_add_page_script(out);
}
