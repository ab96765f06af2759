/* A result as a sequence of headings and tables: for a terminal, a notebook or a page. */
#include "../result/cycles.h"
#include "source.h"

enum {
    MEMBERS_LISTED = 32,
    HOTSPOTS_LISTED = 25,
    LINES_LISTED = 5,
    REGIONS_ON_A_PAGE = 500,
    FUNCTIONS_ON_A_PAGE = 1000
};

static void write_table(pk_output *out, pk_table table) {
    pk_write_table(out, table, 2);
}

static bool is_page(const pk_output *out) {
    return out->format == PAPIKIT_FORMAT_HTML;
}

static void write_regions(pk_output *out, const pk_node *node) {
    if (!node->regions.count)
        return;
    bool terminal = out->format == PAPIKIT_FORMAT_TEXT;
    pk_write(out, terminal && node->values.count ? "\n" : "");
    size_t omitted = pk_write_region_table(out, node, terminal ? SIZE_MAX : REGIONS_ON_A_PAGE);
    if (omitted)
        pk_write_line(out, PK_LINE_NOTE, "%zu more regions are in the saved result", omitted);
}

static void write_spread(pk_output *out, pk_list members, const char *kind) {
    if (members.count < 2 || out->style & PAPIKIT_STYLE_NO_THREADS)
        return;
    pk_headcount heads = pk_count_heads(members);
    pk_write_line(out, PK_LINE_HEADING, "across %s %s%s%s", pk_grouped((int64_t)heads.apart).text,
                  kind, heads.shared_rows ? "; the sum also has " : "",
                  heads.shared_rows ? pk_shared_threads_text(&out->arena, heads) : "");
    write_table(out, pk_spread_table(members));
    if (members.count <= MEMBERS_LISTED)
        write_table(out, pk_members_table(&out->arena, members));
}

/* For a result that has `hotspots` and no `functions`. */
static void write_bare_hotspots(pk_output *out, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (facts->lost_samples == PK_ABSENT && !facts->hotspots.count)
        return;
    pk_text line = {0};
    if (facts->period != PK_ABSENT)
        pk_text_printf(&line, "a sample every %s, ",
                       pk_amount(pk_profile_of(node).event, facts->period).text);
    pk_text_printf(&line, "%s lost", pk_grouped(pk_or(facts->lost_samples, 0)).text);
    if (facts->hotspots.count > HOTSPOTS_LISTED)
        pk_text_printf(&line, "; the hottest %d of %u functions", HOTSPOTS_LISTED,
                       facts->hotspots.count);
    pk_write_line(out, PK_LINE_HEADING, "hotspots: %s", pk_intern_text(&out->arena, &line));
    write_table(out, pk_hotspots_table(node, HOTSPOTS_LISTED));
}

/* The end of the heading of a table that has only some of the functions. */
static const char *how_many_are_listed(pk_output *out, size_t listed, uint32_t all) {
    if (listed >= all)
        return "";
    return pk_intern_printf(&out->arena, "; %s %s of %s functions",
                            is_page(out) ? "the table has" : "the hottest",
                            pk_grouped((int64_t)listed).text, pk_grouped(all).text);
}

static void write_functions(pk_output *out, const pk_node *node) {
    pk_list listed = is_page(out) ? pk_listed_functions(&out->arena, node, FUNCTIONS_ON_A_PAGE,
                                                        FUNCTIONS_ON_A_PAGE)
                                  : pk_listed_functions(&out->arena, node, HOTSPOTS_LISTED, 0);
    pk_profile profile = pk_profile_of(node);
    const char *heading = pk_profile_heading(&out->arena, &profile);
    const char *ending = how_many_are_listed(out, listed.count, pk_facts_of(node)->functions.count);
    if (is_page(out)) {
        pk_write(out, "<h2>Hotspots</h2>\n");
        pk_write_line(out, PK_LINE_NOTE, "%s%s", heading, ending);
        pk_write_profile_section(out, node, listed);
    } else {
        pk_write_line(out, PK_LINE_HEADING, "hotspots: %s%s", heading, ending);
        write_table(out, pk_functions_table(&out->arena, node, listed));
    }
}

static void write_side_by_side(pk_output *out, const pk_node *node) {
    pk_joined_profiles joined = pk_join_profiles(&out->arena, node);
    pk_write_line(out, PK_LINE_HEADING, "hotspots: each function's own counts, simulated%s",
                  how_many_are_listed(out, HOTSPOTS_LISTED, joined.hottest.count));
    write_table(out, pk_joined_functions_table(&out->arena, &joined, HOTSPOTS_LISTED));
}

static void write_hottest_lines(pk_output *out, const pk_node *node) {
    pk_table table = pk_hottest_lines_table(&out->arena, node, LINES_LISTED);
    if (table.count)
        pk_write_line(out, PK_LINE_HEADING,
                      "the hottest lines; `papikit report --lines` shows their source");
    write_table(out, table);
}

static void write_profiles(pk_output *out, const pk_node *node) {
    const pk_node *joined[PK_MAX_JOINED];
    size_t count = is_page(out) ? 1 : pk_sibling_profiles(node, joined);
    if (count > 1)
        write_side_by_side(out, node);
    else if (pk_has_profile(node))
        write_functions(out, node);
    if (out->format == PAPIKIT_FORMAT_TEXT && pk_facts_of(node)->lines.count)
        write_hottest_lines(out, node);
    size_t next = 1;
    PK_EACH_NODE (other, pk_facts_of(node)->other_profiles) {
        if (next < count && other == joined[next])
            next++;
        else
            write_profiles(out, other);
    }
}

static void write_cycle_shares(pk_output *out, const pk_node *node) {
    double all = pk_all_cycles(node);
    pk_table table = {.alignment = "lrr"};
    pk_cells(&table, "cycles spent on", "", "");
    PK_EACH (const pk_figure, share, pk_facts_of(node)->cycles)
        if ((double)share->number > all / 2000) /* Less would show as 0.0%. */
            pk_cells(&table, share->name, pk_grouped(share->number).text,
                     pk_percent(100 * (double)share->number / all, 1).text);
    write_table(out, table);
}

static void write_remarks(pk_output *out, const pk_node *node) {
    pk_write_explanations(out, node);
    if (pk_all_cycles(node) > 0)
        pk_write_line(out, PK_LINE_NOTE, "%s", pk_cycles_summary(&out->arena, node));
}

static void write_details(pk_output *out, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    write_regions(out, node);
    write_spread(out, facts->ranks, "ranks");
    bool repeats_others = facts->processes.count == facts->threads.count ||
                          facts->processes.count == facts->ranks.count;
    if (!repeats_others)
        write_spread(out, facts->processes, "processes");
    write_spread(out, facts->threads, "threads");
    if (!pk_has_profile(node))
        write_bare_hotspots(out, node);
    if (!is_page(out))
        write_profiles(out, node);
    if (facts->intervals.count && !is_page(out))
        pk_write_line(out, PK_LINE_NOTE,
                      "over time: %s interval%s, which JSON and CSV have and a page charts",
                      pk_grouped(facts->intervals.count).text,
                      facts->intervals.count > 1 ? "s" : "");
    write_cycle_shares(out, node);
    write_table(out, pk_figures_table("rusage", facts->rusage));
    write_table(out, pk_figures_table("memory", facts->memory));
}

static void write_environment(pk_output *out, const pk_node *node) {
    pk_list settings = pk_facts_of(pk_whole_of(node))->environment;
    pk_table table = {.alignment = "ll"};
    pk_cells(&table, "setting", "value");
    PK_EACH (const pk_setting, setting, settings)
        pk_cells(&table, setting->name, setting->value);
    pk_write(out, settings.count ? "<h2>Environment</h2>\n" : "");
    write_table(out, table);
}

static void write_result_page(pk_output *out, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    const char *title = pk_title(&out->arena, node);
    bool has_script = pk_has_profile(node) || facts->other_profiles.count;
    pk_begin_page(out, title, has_script);
    pk_print(out, "<h1>%s</h1>\n", pk_html(out, title));
    write_table(out, pk_counts_table(node, out->style));
    write_remarks(out, node);
    write_profiles(out, node);
    pk_write_charts(out, node);
    bool has_bare_hotspots = facts->hotspots.count && !pk_has_profile(node);
    if (node->regions.count || facts->threads.count || facts->processes.count > 1 ||
        has_bare_hotspots || facts->cycles.count)
        pk_write(out, "<h2>Figures</h2>\n");
    write_details(out, node);
    write_environment(out, node);
    if (has_script)
        pk_add_page_script(out);
}

void pk_write_text(pk_output *out, const pk_node *node) {
    if (is_page(out)) {
        write_result_page(out, node);
        return;
    }
    pk_write_line(out, PK_LINE_HEADING, "%s", pk_title(&out->arena, node));
    write_table(out, pk_counts_table(node, out->style));
    write_details(out, node);
    write_remarks(out, node);
}
