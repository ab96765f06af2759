/* A profile's source lines, for people and for other tools. */
#ifndef PK_FORMAT_SOURCE_H
#define PK_FORMAT_SOURCE_H

#include "../result/lines.h"
#include "format.h"

/* ---- function_tables.c ---- */

/* A table that begins with two columns for each event, for the next to fill. */
PK_INTERNAL pk_table pk_table_of_shares(const pk_joined_profiles *joined);
/* Two cells: a count, and its percentage. */
PK_INTERNAL void pk_share_cells(pk_table *table, const char *event, int64_t count, int64_t total);

PK_INTERNAL pk_table pk_joined_functions_table(pk_arena *arena, const pk_joined_profiles *joined,
                                               size_t hottest);

/* For each event, up to `hottest` lines that have 1% or more. It has no cells if there are none. */
PK_INTERNAL pk_table pk_hottest_lines_table(pk_arena *arena, const pk_node *node, size_t hottest);

/* ---- listings.c: a function's source, with its counts ---- */

/* Set `arena`, `sources` from pk_sources_of(), and for pk_list_source() `joined` from
 * pk_join_profiles(). Each file is read once. */
typedef struct pk_lister {
    pk_arena *arena;
    pk_list sources;
    pk_joined_profiles joined;
    pk_index files;
} pk_lister;

typedef struct pk_listed_line {
    int64_t line;                  /* 0 for code that the compiler gave no line; it comes first */
    const char *text;              /* the file's bytes, unescaped; NULL if they are not shown */
    int64_t counts[PK_MAX_JOINED]; /* for each of the joined events */
} pk_listed_line;

typedef enum pk_source_state {
    PK_SOURCE_IS_SHOWN,
    PK_SOURCE_HAS_CHANGED, /* since the program was built, or since it was profiled */
    PK_SOURCE_IS_MISSING   /* now, or when the program was profiled */
} pk_source_state;

typedef struct pk_listed_file {
    pk_source_state state;
    pk_list lines; /* of const char *; none unless it is shown */
} pk_listed_file;

PK_INTERNAL pk_listed_file pk_read_listed_file(pk_lister *self, const char *path);

/* A function's lines in one file, in order. If the source is shown, they include the function's
 * first line and the uncounted ones around counted ones. Otherwise they are the counted ones. */
typedef struct pk_source_listing {
    const char *file;
    pk_source_state state;
    pk_list lines; /* of pk_listed_line */
} pk_source_listing;

/* A list of pk_source_listing, with the function's own file first. It is empty if the function has
 * no lines. pk_joined_position() finds a pk_function in `self->joined.functions`. */
PK_INTERNAL pk_list pk_list_source(pk_lister *self, const pk_joined_function *function);

/* Why a listing has no text, to follow the file's name; "" if it has. */
PK_INTERNAL const char *pk_source_state_words(pk_source_state state);

/* ---- profile_page.c ---- */

/* Opens the <template> that page.js shows when a reader chooses the function at that position. */
PK_INTERNAL void pk_open_function_source(pk_output *out, size_t function);
PK_INTERNAL void pk_write_file_source(pk_output *out, const char *file, pk_source_state state,
                                      pk_table table);

/* ---- hottest_source.c and callgrind.c ---- */

PK_INTERNAL void pk_source_cell(pk_table *table, const char *text);
PK_INTERNAL pk_table pk_listing_table(const pk_joined_profiles *joined,
                                      const pk_joined_function *function,
                                      const pk_source_listing *listing);

/* These are pk_render functions for a result. */
PK_INTERNAL __attribute__((unused)) int32_t pk_render_hottest_source(pk_output *out,
                                                                     const void *result);
PK_INTERNAL __attribute__((unused)) int32_t pk_render_callgrind(pk_output *out, const void *result);

#endif
