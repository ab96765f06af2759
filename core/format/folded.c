/* A profile as folded stacks, "main;solve;sweep 1200", which flamegraph.pl and speedscope read. */
#include "format.h"

#include <inttypes.h>

/* The format has no escapes. A semicolon would split the frame, and a last word that is a number
 * would be read as a second count. */
static const char *folded_name(pk_arena *arena, const char *name, const char *module) {
    pk_text text = {0};
    pk_text_add_printable(&text, pk_frame_name(arena, name, module));
    if (text.failed || !text.length)
        return pk_intern_text(arena, &text);
    for (char *mark = text.bytes; (mark = strchr(mark, ';'));)
        *mark = ':';
    char *blank = strrchr(text.bytes, ' ');
    if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
        *blank = '_';
    return pk_intern_text(arena, &text);
}

static void write_folded_stacks(pk_output *output, const pk_node *node) {
    pk_arena *scratch = &output->arena;
    pk_list names = {0};
    PK_EACH (const pk_function, function, pk_facts_of(node)->functions)
        PK_PUSH(scratch, &names, const char *,
                folded_name(scratch, function->name, function->module));
    pk_stack_view stacks = pk_stacks_of(node);
    const char **frames = pk_arena_zeroed(scratch, PK_MAX_STACK_DEPTH, sizeof *frames);
    for (size_t i = 0; names.items && !scratch->failed && !output->error && i < stacks.length;
         i++) {
        if (!stacks.counts[i])
            continue;
        size_t depth = 0;
        for (int64_t at = (int64_t)i; at >= 0; at = stacks.parents[at])
            frames[depth++] = PK_AT(const char *, names, stacks.functions[at]);
        while (depth--) {
            pk_write(output, frames[depth]);
            pk_write(output, depth ? ";" : " ");
        }
        pk_print(output, "%" PRId64 "\n", stacks.counts[i]);
        pk_drain(output);
    }
}

static void write_lone_frame(pk_output *output, const char *name, int64_t count) {
    if (count)
        pk_print(output, "%s %" PRId64 "\n", name, count);
    pk_drain(output);
}

int32_t pk_write_folded(pk_output *output, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (!pk_has_profile(node) && !facts->hotspots.count)
        return pk_fail(PAPIKIT_EINVAL, "the result has no stacks: measure with `papikit stat "
                                       "--hotspots`, or with hotspots or trace in a program");
    if (pk_stacks_of(node).length) {
        write_folded_stacks(output, node);
    } else if (pk_has_profile(node)) {
        PK_EACH (const pk_function, function, facts->functions)
            write_lone_frame(output, folded_name(&output->arena, function->name, function->module),
                             function->self_count);
    } else {
        PK_EACH (const pk_hotspot, spot, facts->hotspots)
            write_lone_frame(output,
                             folded_name(&output->arena, spot->function, pk_or_empty(spot->module)),
                             spot->samples);
    }
    return PAPIKIT_OK;
}
