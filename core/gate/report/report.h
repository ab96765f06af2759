/* Comparisons as text, Markdown, JSON and pages. */
#ifndef PK_GATE_REPORT_H
#define PK_GATE_REPORT_H

#include "../../format/format.h"
#include "../compare.h"

/* ---- render.c, json.c and text.c ---- */

PK_INTERNAL int32_t pk_render_comparison(pk_output *out, const void *comparison);
PK_INTERNAL void pk_write_comparison_json(pk_text *out, const papikit_comparison *self);
PK_INTERNAL void pk_write_changes(pk_output *out, const papikit_comparison *self);

typedef struct pk_worded_verdict {
    const char *heading, *style;
} pk_worded_verdict;

PK_INTERNAL pk_worded_verdict pk_word_verdict(const papikit_comparison *self);

/* Whether a suite's report lists the functions of one of its parts. */
PK_INTERNAL bool pk_needs_explaining(const papikit_comparison *part);

/* `bad` is the role of the lines that tell of anything but a pass. */
PK_INTERNAL void pk_write_conclusion(pk_output *out, const papikit_comparison *self,
                                     pk_line_role bad);
PK_INTERNAL void pk_write_changes_table(pk_output *out, const papikit_comparison *self);

/* ---- page.c ---- */

PK_INTERNAL void pk_write_comparison_page(pk_output *out, const papikit_comparison *self);

/* ---- charts.c ---- */

PK_INTERNAL void pk_draw_changes(pk_output *out, const papikit_comparison *self);
PK_INTERNAL void pk_draw_function_changes(pk_output *out, const pk_profile_change *profile,
                                          size_t count);

/* ---- functions.c ---- */

enum { PK_FUNCTIONS_LISTED = 10 };

/* The labels are in the labeller's arena. The last is "" for a function that has no `caller`. */
PK_INTERNAL pk_labeller pk_labeller_of_changes(pk_arena *arena, const pk_profile_change *profile);
PK_INTERNAL const char *pk_function_change_label(pk_labeller *labeller,
                                                 const pk_function_change *change);
PK_INTERNAL const char *pk_caller_label(pk_labeller *labeller, const pk_function_change *change);

/* How many of the changed functions are worth a line: those not dwarfed by the first. */
PK_INTERNAL size_t pk_notable_changes(const pk_profile_change *profile, size_t limit);
PK_INTERNAL pk_table pk_function_changes_table(pk_arena *arena, const pk_profile_change *profile,
                                               size_t count);
PK_INTERNAL void pk_write_functions_heading(pk_output *out, const pk_profile_change *profile,
                                            size_t listed);
PK_INTERNAL void pk_write_grown_lines(pk_output *out, const pk_profile_change *profile);

/* "12", or for a block "12-15". */
PK_INTERNAL pk_digits pk_grown_range(const pk_line_change *change);
PK_INTERNAL void pk_draw_changed_flame(pk_output *out, const pk_profile_change *profile);

#endif
