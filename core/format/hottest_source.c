/* `papikit report --lines`: the source of the hottest functions, with its counts. */
#include "source.h"

#include <inttypes.h>
#include <stdlib.h>

/* A longer listing keeps only the lines near those with 1% of the function. */
enum { FUNCTIONS_SHOWN = 10, LONGEST_WHOLE_LISTING = 30, NEAR_LINES = 2 };
enum { TAB_COLUMNS = 8, LONGEST_TEXT = 160 };

void pk_source_cell(pk_table *table, const char *text) {
    pk_text cell = {0};
    const char *at = text;
    for (; *at && (cell.length < LONGEST_TEXT || (*at & 0xc0) == 0x80) && !cell.failed; at++) {
        if (*at == '\t')
            pk_text_printf(&cell, "%*s", TAB_COLUMNS - (int)(cell.length % TAB_COLUMNS), "");
        else
            pk_text_append(&cell, at, 1);
    }
    pk_text_add(&cell, *at ? "..." : "");
    pk_text_cell(table, &cell);
}

static bool is_near_a_hot_line(const pk_source_listing *listing, size_t at,
                               const pk_joined_function *function) {
    if (listing->lines.count <= LONGEST_WHOLE_LISTING)
        return true;
    const pk_listed_line *lines = listing->lines.items;
    for (size_t i = at < NEAR_LINES ? 0 : at - NEAR_LINES;
         i <= at + NEAR_LINES && i < listing->lines.count; i++)
        for (size_t event = 0; event < PK_MAX_JOINED; event++)
            if (lines[i].counts[event] > function->self_counts[event] / 100 &&
                llabs(lines[i].line - lines[at].line) <= NEAR_LINES)
                return true;
    return false;
}

static void count_cells(pk_table *table, const pk_joined_profiles *joined, const int64_t *counts) {
    for (size_t i = 0; i < joined->count; i++) {
        if (counts && counts[i])
            pk_share_cells(table, joined->events[i], counts[i], joined->totals[i]);
        else
            pk_cells(table, "", "");
    }
}

pk_table pk_listing_table(const pk_joined_profiles *joined, const pk_joined_function *function,
                          const pk_source_listing *listing) {
    pk_table table = pk_table_of_shares(joined);
    pk_column(&table, 'r', "line");
    pk_column(&table, 'l', "");
    int64_t previous = 0;
    for (size_t i = 0; i < listing->lines.count; i++) {
        const pk_listed_line *line = &PK_AT(pk_listed_line, listing->lines, i);
        if (!is_near_a_hot_line(listing, i, function))
            continue;
        if (line->text && previous && line->line - previous > 1) {
            count_cells(&table, joined, NULL);
            pk_cells(&table, "...", "");
        }
        count_cells(&table, joined, line->counts);
        pk_cell(&table, "%.0" PRId64, line->line);
        pk_source_cell(&table, line->text ? line->text : line->line ? "" : "(no line)");
        previous = line->line;
    }
    return table;
}

static void write_source_heading(pk_output *out, const pk_joined_profiles *joined,
                                 const pk_joined_function *function) {
    pk_print(out, "%s%s%s", pk_bold(out, function->name), *function->module ? " in " : "",
             pk_printable(out, pk_last_part(function->module)));
    for (size_t i = 0; i < joined->count; i++) {
        double share = (double)function->self_counts[i] / fmax((double)joined->totals[i], 1);
        pk_print(out, "%s %s of %s", i ? "," : ":", pk_percent(100 * share, 1).text,
                 pk_printable(out, joined->events[i]));
    }
    pk_write(out, "\n");
}

static void write_function_source(pk_output *out, pk_lister *lister,
                                  const pk_joined_function *function) {
    write_source_heading(out, &lister->joined, function);
    pk_list listings = pk_list_source(lister, function);
    if (!listings.count)
        pk_write(out, "  the profile has no lines for it: build it with -g\n");
    PK_EACH (const pk_source_listing, listing, listings) {
        pk_write_line(out, PK_LINE_PLAIN, "  %s%s", listing->file,
                      pk_source_state_words(listing->state));
        pk_write_table(out, pk_listing_table(&lister->joined, function, listing), 2);
    }
}

int32_t pk_render_hottest_source(pk_output *out, const void *result) {
    if (!pk_facts_of(result)->lines.count)
        return pk_fail(PAPIKIT_EINVAL, "the result has no lines: build the program with -g, and "
                                       "measure it with `papikit stat --hotspots`");
    pk_lister lister = {&out->arena, pk_sources_of(result),
                        .joined = pk_join_profiles(&out->arena, result)};
    for (size_t i = 0; i < lister.joined.hottest.count && i < FUNCTIONS_SHOWN; i++) {
        const pk_joined_function *function = PK_AT(pk_joined_function *, lister.joined.hottest, i);
        if (i && function->share < 0.01)
            break;
        pk_write(out, i ? "\n" : "");
        write_function_source(out, &lister, function);
    }
    return PAPIKIT_OK;
}
