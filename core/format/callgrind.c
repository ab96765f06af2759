/* A profile in callgrind's format, which KCachegrind and callgrind_annotate read. Valgrind's manual
 * describes it, in "Callgrind Format Specification". */
#include "source.h"

#include <ctype.h>
#include <inttypes.h>

/* What a callee counted under one caller, with its own callees. */
typedef struct call_edge {
    uint32_t caller, callee; /* among the joined functions */
    int64_t counts[PK_MAX_JOINED];
} call_edge;

typedef struct callgrind_writer {
    pk_output *out;
    pk_arena *arena;
    pk_joined_profiles joined;
    pk_keyed_list edges;
    pk_index names; /* those that have been written, of any kind */
} callgrind_writer;

static void add_edge(callgrind_writer *self, uint32_t caller, uint32_t callee, size_t event,
                     int64_t count) {
    uint32_t at = pk_keyed_add(self->arena, &self->edges, PK_SHAPE(call_edge, counts),
                               &(call_edge){caller, .callee = callee});
    if (at == PK_NO_ITEM)
        return;
    int64_t *sum = &PK_AT(call_edge, self->edges, at).counts[event];
    *sum = pk_capped_sum(*sum, count);
}

/* Readers take a function's inclusive count as the sum of the calls to it. So only the outermost
 * of recursive calls has one. */
static bool is_recursive_call(pk_stack_view stacks, size_t at) {
    for (int64_t above = stacks.parents[at]; above >= 0; above = stacks.parents[above])
        if (stacks.functions[above] == stacks.functions[at])
            return true;
    return false;
}

static void add_edges(callgrind_writer *self, size_t event) {
    const pk_function *functions = pk_facts_of(self->joined.nodes[event])->functions.items;
    pk_stack_view stacks = pk_stacks_of(self->joined.nodes[event]);
    const int64_t *totals = pk_stack_totals(self->arena, stacks);
    for (size_t i = 0; !self->arena->failed && i < stacks.length; i++) {
        int64_t parent = stacks.parents[i];
        if (parent < 0)
            continue;
        add_edge(self, pk_joined_position(&self->joined, &functions[stacks.functions[parent]]),
                 pk_joined_position(&self->joined, &functions[stacks.functions[i]]), event,
                 is_recursive_call(stacks, i) ? 0 : totals[i]);
    }
}

static int edges_by_caller(const void *left, const void *right) {
    const call_edge *a = left, *b = right;
    return PK_ORDER(a->caller, b->caller) ?: PK_ORDER(a->callee, b->callee);
}

/* A name is written once with a number, and then by its number. `kind` is 'o', 'f' or 'n', for
 * the three tables of objects, files and functions. */
static void write_position(callgrind_writer *self, const char *key, char kind, const char *name) {
    name = name && *name ? name : "???";
    uint32_t known = self->names.entries.count;
    const pk_entry *entry =
        pk_index_add(self->arena, &self->names, pk_intern_printf(self->arena, "%c%s", kind, name));
    if (!entry)
        return;
    pk_print(self->out, "%s=(%td)", key, entry - (pk_entry *)self->names.entries.items + 1);
    if (self->names.entries.count > known)
        pk_print(self->out, " %s", pk_printable(self->out, name));
    pk_write(self->out, "\n");
}

/* callgrind_annotate shortens the path of "fl" and not of "cfi", so the second is left out where it
 * can be. */
static void write_place(callgrind_writer *self, const pk_joined_function *function, bool is_callee,
                        bool names_file) {
    write_position(self, is_callee ? "cob" : "ob", 'o', function->module);
    if (names_file)
        write_position(self, is_callee ? "cfi" : "fl", 'f', function->file);
    write_position(self, is_callee ? "cfn" : "fn", 'n',
                   pk_frame_name(self->arena, function->name, function->module));
}

static void write_counts(callgrind_writer *self, const int64_t *counts) {
    for (size_t i = 0; i < self->joined.count; i++)
        pk_print(self->out, " %" PRId64, counts[i]);
    pk_write(self->out, "\n");
}

static void write_cost(callgrind_writer *self, int64_t line, const int64_t *counts) {
    pk_print(self->out, "%" PRId64, pk_or(line, 0));
    write_counts(self, counts);
}

/* The profile has no number of calls and no line for each, so those are 1 and the caller's first.
 */
static void write_call(callgrind_writer *self, const pk_joined_function *all,
                       const call_edge *edge) {
    write_place(self, &all[edge->callee], true, all[edge->callee].file != all[edge->caller].file);
    pk_print(self->out, "calls=1 %" PRId64 "\n", pk_or(all[edge->callee].line, 0));
    write_cost(self, all[edge->caller].line, edge->counts);
}

static void write_own_costs(callgrind_writer *self, const pk_joined_function *function) {
    int64_t without_line[PK_MAX_JOINED] = {0};
    for (size_t i = 0; i < self->joined.count; i++)
        without_line[i] = function->lines[i].count ? 0 : function->self_counts[i];
    if (memcmp(without_line, (int64_t[PK_MAX_JOINED]){0}, sizeof without_line) != 0)
        write_cost(self, 0, without_line);
    const char *file = function->file;
    for (size_t i = 0; i < self->joined.count; i++) {
        PK_EACH (const pk_line, line, function->lines[i]) {
            if (line->file != file)
                write_position(self, "fi", 'f', file = line->file);
            int64_t counts[PK_MAX_JOINED] = {0};
            counts[i] = line->count;
            write_cost(self, line->line, counts);
        }
    }
    if (file != function->file)
        write_position(self, "fe", 'f', function->file);
}

static void write_callgrind_head(callgrind_writer *self, const pk_node *node) {
    pk_print(self->out, "# callgrind format\nversion: 1\ncreator: papikit\ncmd:");
    PK_EACH (const char *, word, pk_facts_of(node)->command)
        pk_print(self->out, " %s", pk_printable(self->out, *word));
    pk_write(self->out, "\ndesc: Calls: not counted, so each reads 1\npositions: line\nevents:");
    for (size_t i = 0; i < self->joined.count; i++) {
        pk_write(self->out, " ");
        for (const char *at = self->joined.events[i]; *at; at++)
            pk_text_append(&self->out->text, isalnum((unsigned char)*at) ? at : "_", 1);
    }
    pk_write(self->out, "\nsummary:");
    write_counts(self, self->joined.totals);
}

int32_t pk_render_callgrind(pk_output *out, const void *result) {
    if (!pk_has_profile(result))
        return pk_fail(PAPIKIT_EINVAL, "the result has no functions: measure with `papikit stat "
                                       "--hotspots`, or with hotspots or trace in a program");
    callgrind_writer self = {out, .arena = &out->arena};
    self.joined = pk_join_profiles(self.arena, result);
    for (size_t i = 0; i < self.joined.count; i++)
        add_edges(&self, i);
    pk_list_sort((pk_list){self.edges.items, .count = self.edges.count}, sizeof(call_edge),
                 edges_by_caller);
    write_callgrind_head(&self, result);
    for (uint32_t i = 0, edge = 0;
         self.joined.functions.items && i < self.joined.functions.count && !self.arena->failed;
         i++) {
        const pk_joined_function *function = &PK_AT(pk_joined_function, self.joined.functions, i);
        pk_write(out, "\n");
        write_place(&self, function, false, true);
        write_own_costs(&self, function);
        for (; edge < self.edges.count && PK_AT(call_edge, self.edges, edge).caller == i; edge++)
            write_call(&self, self.joined.functions.items, &PK_AT(call_edge, self.edges, edge));
        pk_drain(out);
    }
    return PAPIKIT_OK;
}
