/* A result as lines of count, then name, for scripts. */
#include "format.h"

#include <inttypes.h>

static void add_terse_line(pk_text *out, int64_t count, const char *name, int32_t quality) {
    if (count == PK_ABSENT)
        pk_text_add(out, "not-counted ");
    else
        pk_text_printf(out, "%" PRId64 " ", count);
    pk_text_add_printable(out, name);
    if (count != PK_ABSENT && quality != PAPIKIT_QUALITY_EXACT)
        pk_text_printf(out, " %s", papikit_quality_name(quality));
    pk_text_add(out, "\n");
}

static void add_terse_figures(pk_text *out, pk_list figures) {
    PK_EACH (const pk_figure, figure, figures)
        add_terse_line(out, figure->number, figure->name, PAPIKIT_QUALITY_EXACT);
}

void pk_write_terse(pk_text *out, const pk_node *node) {
    PK_EACH_VALUE (value, node)
        add_terse_line(out, value.count, value.event, value.quality);
    if (node->elapsed_ns != PK_ABSENT)
        add_terse_line(out, node->elapsed_ns, "elapsed_ns", PAPIKIT_QUALITY_EXACT);
    add_terse_figures(out, pk_facts_of(node)->rusage);
    add_terse_figures(out, pk_facts_of(node)->memory);
}
