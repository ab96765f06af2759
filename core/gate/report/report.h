/* Comparisons as text, Markdown, JSON and pages. */
#ifndef PK_GATE_REPORT_H
#define PK_GATE_REPORT_H

#include "../../format/format.h"
#include "../compare.h"

/* ---- text.c and json.c ---- */

PK_INTERNAL int32_t pk_render_comparison(pk_output *output, const void *comparison, int32_t format,
                                         uint32_t style);
PK_INTERNAL void pk_write_comparison_json(pk_text *out, const papikit_comparison *self);

/* ---- charts.c ---- */

PK_INTERNAL void pk_draw_changes(pk_text *out, const papikit_comparison *self);
PK_INTERNAL void pk_draw_function_changes(pk_text *out, const pk_profile_change *profile,
                                          size_t count);

/* ---- functions.c ---- */

/* How many of the changed functions are worth a line: those not dwarfed by the first. */
PK_INTERNAL size_t pk_notable_changes(const pk_profile_change *profile, size_t limit);
PK_INTERNAL pk_table pk_function_changes_table(const pk_profile_change *profile, size_t count);
PK_INTERNAL const char *
pk_function_changes_heading(pk_arena *arena, const pk_profile_change *profile, size_t listed);
/* It has no cells if no line grew. */
PK_INTERNAL pk_table pk_line_changes_table(const pk_profile_change *profile, size_t limit);
PK_INTERNAL void pk_draw_changed_flame(pk_text *out, const pk_profile_change *profile);

#endif
