/* A profile's section of a page: its flame graph, the source of its functions, and their table. */
#include "source.h"

#include <inttypes.h>

enum { SOURCES_ON_A_PAGE = 200 };

void pk_open_function_source(pk_output *out, size_t function) {
    pk_print(out, "<template data-function=\"%zu\">", function);
}

void pk_write_file_source(pk_output *out, const char *file, pk_source_state state, pk_table table) {
    pk_print(out, "<p class=\"note\">%s%s</p>", pk_html(out, file), pk_source_state_words(state));
    table.never_stacks = true;
    pk_write_table(out, table, 0);
}

static void write_function_sources(pk_output *out, const pk_node *node) {
    pk_arena scratch = {0};
    pk_lister lister = {&scratch, pk_sources_of(node), .joined = pk_join_profiles(&scratch, node)};
    pk_list functions = pk_facts_of(node)->functions;
    for (size_t i = 0, written = 0; i < functions.count && written < SOURCES_ON_A_PAGE; i++) {
        uint32_t at = pk_joined_position(&lister.joined, &PK_AT(pk_function, functions, i));
        if (at == PK_NO_ITEM)
            continue;
        const pk_joined_function *function =
            &PK_AT(pk_joined_function, lister.joined.functions, at);
        pk_list listings = pk_list_source(&lister, function);
        if (!listings.count)
            continue;
        written++;
        pk_open_function_source(out, i);
        PK_EACH (const pk_source_listing, listing, listings)
            pk_write_file_source(out, listing->file, listing->state,
                                 pk_listing_table(&lister.joined, function, listing));
        pk_write(out, "</template>\n");
    }
    pk_arena_end(&scratch, &out->text.failed);
}

void pk_write_sortable(pk_output *out, pk_table table, pk_list functions) {
    pk_write(out, "<div class=\"functions\" data-functions=\"[");
    for (size_t i = 0; i < functions.count; i++)
        pk_print(out, "%s%" PRIu32, i ? "," : "", PK_AT(uint32_t, functions, i));
    pk_write(out, "]\">");
    pk_write_table(out, table, 0);
    pk_write(out, "</div>\n");
}

void pk_write_profile_section(pk_output *out, const pk_node *node, pk_list listed) {
    pk_write(out, "<section class=\"profile\">");
    pk_draw_flame(out, node);
    write_function_sources(out, node);
    pk_write_sortable(out, pk_functions_table(&out->arena, node, listed), listed);
    pk_write(out, "</section>\n");
}
