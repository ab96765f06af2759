/* Results as JSON, text, CSV, HTML and folded stacks. */
#ifndef PK_FORMAT_H
#define PK_FORMAT_H

#include "../result/functions.h"

#include <math.h>

/* ---- output.c: where text goes ---- */

/* What every writer is given. The text stays in memory, or goes to a file a piece at a time. */
typedef struct pk_output {
    int32_t format;
    uint32_t style;
    pk_arena arena; /* for what the writers need until the end. Its failure fails the text */
    pk_text text;
    int file; /* or -1 */
    int error;
    uint64_t written;
} pk_output;

#define pk_write(out, string) pk_text_add(&(out)->text, string)
#define pk_print(out, ...) pk_text_printf(&(out)->text, __VA_ARGS__)

/* Writes out the text so far, if there is a file and enough text. */
PK_INTERNAL void pk_drain(pk_output *output);

typedef int32_t (*pk_render)(pk_output *out, const void *subject);
/* The caller frees `text`, which may have failed. */
PK_INTERNAL int32_t pk_render_to_text(pk_render render, const void *subject, int32_t format,
                                      uint32_t style, pk_text *text);
/* The first fills a caller's buffer, and the second replaces a file atomically. */
PK_INTERNAL int32_t pk_render_to_buffer(pk_render render, const void *subject, int32_t format,
                                        uint32_t style, char *buffer, uint64_t capacity,
                                        uint64_t *length);
PK_INTERNAL int32_t pk_render_to_file(pk_render render, const void *subject, int32_t format,
                                      uint32_t style, const char *path);

/* ---- load.c ---- */

PK_INTERNAL int32_t pk_read_whole(int file, pk_text *text);
PK_INTERNAL int32_t pk_load_json(int file, papikit_result **result);
typedef int32_t (*pk_loader)(const char *path, papikit_result **result);
PK_INTERNAL int32_t pk_load_job(const char *folder, pk_loader load_file, papikit_result **job);

/* Merges ranks that were only found together, and so must show that they are of one job. */
PK_INTERNAL int32_t pk_merge_found_ranks(papikit_result **ranks, size_t count,
                                         papikit_result **job);

/* The paths of a folder's entries that `wanted` accepts, in order. */
struct dirent;
PK_INTERNAL int32_t pk_list_folder(pk_arena *arena, const char *folder,
                                   int (*wanted)(const struct dirent *), pk_list *paths);

/* The second puts the path into the message of a failure. */
PK_INTERNAL int32_t pk_fail_errno(void);
PK_INTERNAL int32_t pk_blame_file(int32_t status, const char *path);

/* ---- save.c ---- */

PK_INTERNAL int32_t pk_render_result(pk_output *out, const void *result);

/* ---- numbers.c ---- */

PK_INTERNAL PK_PRINTF(1) pk_digits pk_digits_of(const char *format, ...);
PK_INTERNAL pk_digits pk_grouped(int64_t count); /* "1,234", or "not counted" */
PK_INTERNAL pk_digits pk_rounded(double value);  /* grouped, or to three figures if it is small */
PK_INTERNAL pk_digits pk_duration(double nanoseconds);
PK_INTERNAL pk_digits pk_percent(double percent, int decimals);
PK_INTERNAL pk_digits pk_signed_percent(double percent); /* "+1.25%", or "" for NaN */

/* A count, or a mean of counts, with its unit if the event has one. */
PK_INTERNAL pk_digits pk_amount(const char *event, int64_t count);
PK_INTERNAL pk_digits pk_signed_amount(const char *event, int64_t difference);
PK_INTERNAL pk_digits pk_mean_amount(const char *event, double mean);

/* Likewise for an event that may have a unit or fractions. `unit` may be NULL. It comes from a file
 * or a library, so these need escaping. */
PK_INTERNAL pk_digits pk_quantity(const char *event, const char *unit, double amount);
PK_INTERNAL pk_digits pk_steps_text(const pk_value *value, int64_t steps);
PK_INTERNAL pk_digits pk_count_text(const pk_node *node, const char *event);

/* ---- markup.c ---- */

PK_INTERNAL void pk_add_html(pk_text *out, const char *text);
PK_INTERNAL void pk_add_markdown(pk_text *out, const char *text);
/* A user's text for a terminal, and for a page. They live in the output's arena. */
PK_INTERNAL const char *pk_printable(pk_output *out, const char *text);
PK_INTERNAL const char *pk_html(pk_output *out, const char *text);
PK_INTERNAL const char *pk_bold(pk_output *out, const char *text); /* printable too */

/* Writes a line of text, or a paragraph of Markdown or HTML. All of it is escaped. */
typedef enum pk_line_role {
    PK_LINE_PLAIN,
    PK_LINE_NOTE,
    PK_LINE_BAD,
    PK_LINE_HEADING
} pk_line_role;
PK_INTERNAL PK_PRINTF(3) void pk_write_line(pk_output *out, pk_line_role role, const char *format,
                                            ...);

/* ---- table.c ---- */

enum { PK_MAX_COLUMNS = 20 };

/* Rows of cells, to be laid out for a terminal, a page or Markdown. The first row is the head. */
typedef struct pk_table {
    char alignment[PK_MAX_COLUMNS + 1]; /* 'l' or 'r' for each column */
    pk_text cells;                      /* each ends in a NUL */
    pk_text styles;                     /* a pk_cell_style for each cell */
    size_t count;
    bool never_stacks; /* on a narrow screen, it keeps its columns */
} pk_table;

typedef enum pk_cell_style {
    PK_CELL_PLAIN,
    PK_CELL_BAD,
    PK_CELL_DOUBTFUL,
    PK_CELL_DERIVED
} pk_cell_style;

PK_INTERNAL PK_PRINTF(2) void pk_cell(pk_table *table, const char *format, ...);
/* Adds a cell for each text. */
#define pk_cells(table, ...) pk_add_cells(table, (const char *[]){__VA_ARGS__, NULL})
PK_INTERNAL void pk_add_cells(pk_table *table, const char *const *texts);
PK_INTERNAL void pk_text_cell(pk_table *table, pk_text *text); /* frees the text */

/* Gives the latest cell a style. */
PK_INTERNAL void pk_style_cell(pk_table *table, pk_cell_style style);

/* Adds a column and its heading, before any other row. */
PK_INTERNAL void pk_column(pk_table *table, char alignment, const char *heading);

/* Writes and frees the table, leaving out columns that are empty below the head. */
PK_INTERNAL void pk_write_table(pk_output *out, pk_table table, int indent);

/* ---- phrases.c, views.c and region_table.c: what text and HTML share ---- */

/* How many threads, processes or ranks a list stands for. */
typedef struct pk_headcount {
    size_t apart, shared_rows;
    int64_t shared;   /* threads in the shared rows */
    bool has_unknown; /* a shared row does not say how many it has */
} pk_headcount;

PK_INTERNAL pk_headcount pk_count_heads(pk_list members);
PK_INTERNAL const char *pk_shared_threads_text(pk_arena *arena, pk_headcount heads);

PK_INTERNAL const char *pk_title(pk_arena *arena, const pk_node *node);
PK_INTERNAL const char *pk_member_label(pk_arena *arena, const pk_node *thread_or_rank);

/* Whatever qualifies a region's figures, such as discarded calls, each after ", ". */
PK_INTERNAL const char *pk_region_remarks(pk_arena *arena, const pk_node *region);

/* A line for each gap, for each reason why values are inexact, and for each note. */
PK_INTERNAL void pk_write_explanations(pk_output *out, const pk_node *node);

PK_INTERNAL pk_table pk_counts_table(const pk_node *node, uint32_t style);
PK_INTERNAL pk_table pk_spread_table(pk_list members);
PK_INTERNAL pk_table pk_members_table(pk_arena *arena, pk_list members);
PK_INTERNAL pk_table pk_hotspots_table(const pk_node *node, size_t limit);
PK_INTERNAL pk_table pk_figures_table(const char *heading, pk_list figures);

/* Writes up to `limit` regions, and returns how many more there are. */
PK_INTERNAL size_t pk_write_region_table(pk_output *out, const pk_node *node, size_t limit);

/* A function's name where no module is beside it, which "?" and "<lambda>" need. */
PK_INTERNAL const char *pk_frame_name(pk_arena *arena, const char *name, const char *module);

/* ---- function_labels.c: short names, which keep what tells one function from another ---- */

/* Set `arena`, where the labels go. Add all of a profile's names before asking for a label. */
typedef struct pk_labeller {
    pk_arena *arena;
    pk_list names; /* of const char *, without return types */
    bool is_sorted;
} pk_labeller;

/* The name is not copied. */
PK_INTERNAL void pk_labeller_add(pk_labeller *self, const char *name);

/* The name itself, if it has at most `longest` bytes. Otherwise it loses its return type, and then
 * what is in brackets, but for the words at which it parts from another name: "f<...Fast>(...)". */
PK_INTERNAL const char *pk_label_of(pk_labeller *self, const char *name, size_t longest);

/* The rest of the name. Only a C++ function template's name begins with a return type. */
PK_INTERNAL const char *pk_without_return_type(const char *name);

/* ---- function_tables.c ---- */

/* A longer name is shortened. The saved result has all of it. */
enum { PK_LONGEST_NAME_IN_A_TABLE = 60 };

/* The first adds one cell, and the second two: the module, and the source line. */
PK_INTERNAL void pk_function_name_cell(pk_table *table, pk_labeller *labeller, const char *name);
PK_INTERNAL void pk_function_place_cells(pk_table *table, const char *module, const char *file,
                                         int64_t line);

PK_INTERNAL const char *pk_profile_heading(pk_arena *arena, const pk_profile *profile);

/* The positions, as uint32_t, of the `hottest` functions, and of up to `callers` more that count
 * much with their callees. */
PK_INTERNAL pk_list pk_listed_functions(pk_arena *arena, const pk_node *node, size_t hottest,
                                        size_t callers);
PK_INTERNAL pk_table pk_functions_table(pk_arena *arena, const pk_node *node, pk_list listed);

/* ---- Pages ---- */

/* Only a page with a profile has the script, which goes at its end. */
PK_INTERNAL void pk_begin_page(pk_output *out, const char *title, bool has_script);
PK_INTERNAL void pk_add_page_script(pk_output *out);

/* Writes and frees a table of functions, which the script can sort. It goes in a
 * <section class="profile">, after the flame graph. `functions` has each row's position there. */
PK_INTERNAL void pk_write_sortable(pk_output *out, pk_table table, pk_list functions);
PK_INTERNAL void pk_write_profile_section(pk_output *out, const pk_node *node, pk_list listed);

PK_INTERNAL void pk_open_chart(pk_output *out, const char *name, bool unfolded); /* a <details> */
PK_INTERNAL void pk_draw_time_charts(pk_output *out, const pk_node *node);
PK_INTERNAL void pk_write_charts(pk_output *out, const pk_node *node);
PK_INTERNAL void pk_draw_flame(pk_output *out, const pk_node *node);

/* ---- flame.c ---- */

/* How a function's frames look. */
typedef struct pk_frame_look {
    const char *name, *label; /* the second is short */
    const char *place;        /* from pk_place_text() */
    const char *change;       /* in a comparison, a few words on it; or NULL */
    int hue, strength;        /* in degrees, and in percent */
} pk_frame_look;

typedef struct pk_flame {
    pk_output *out;
    const char *event;
    pk_list looks; /* for each function */
    pk_stack_view stacks;
    const int64_t *old_counts; /* other counts of the same stacks, for the tooltips; or NULL */
} pk_flame;

/* Call once for each function, in order. The look's name and label are filled in. */
PK_INTERNAL void pk_flame_add_look(pk_flame *self, const char *name, const char *module,
                                   pk_frame_look look);
PK_INTERNAL const char *pk_place_text(pk_arena *arena, const char *module, const char *file,
                                      int64_t line);

/* The caption is HTML. */
PK_INTERNAL void pk_write_flame(pk_flame *self, const char *caption);

/* ---- The formats ---- */

PK_INTERNAL void pk_write_text(pk_output *out, const pk_node *node);
PK_INTERNAL void pk_write_terse(pk_text *out, const pk_node *node);
PK_INTERNAL void pk_write_csv(pk_output *output, const pk_node *node);
PK_INTERNAL int32_t pk_write_folded(pk_output *output, const pk_node *node);

#endif
