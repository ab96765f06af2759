/* A result as lines of count, then name, for scripts. */
#include "json.h"

static void add_terse_value(pk_text *out, const pk_value *value) {
    if (value->count == PK_ABSENT)
        pk_text_add(out, "not-counted");
    else
        pk_add_amount(out, value, value->count);
    pk_text_add(out, " ");
    pk_text_add_printable(out, value->event);
    if (value->count != PK_ABSENT && value->quality != PAPIKIT_QUALITY_EXACT)
        pk_text_printf(out, " %s", papikit_quality_name(value->quality));
    pk_text_add(out, "\n");
}

static void add_terse_line(pk_text *out, int64_t count, const char *name) {
    add_terse_value(out,
                    &(pk_value){.event = name, .quality = PAPIKIT_QUALITY_EXACT, .count = count});
}

static void add_terse_figures(pk_text *out, pk_list figures) {
    PK_EACH (const pk_figure, figure, figures)
        add_terse_line(out, figure->number, figure->name);
}

void pk_write_terse(pk_text *out, const pk_node *node) {
    if (pk_facts_of(node)->end_ns != PK_ABSENT)
        add_terse_line(out, pk_facts_of(node)->end_ns, "end_ns");
    PK_EACH_VALUE (value, node)
        add_terse_value(out, &value);
    if (node->elapsed_ns != PK_ABSENT)
        add_terse_line(out, node->elapsed_ns, "elapsed_ns");
    add_terse_figures(out, pk_facts_of(node)->rusage);
    add_terse_figures(out, pk_facts_of(node)->memory);
}
