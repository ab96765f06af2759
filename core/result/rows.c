/* Walking a result's values as rows. */
#include "../base/large_stack.h"
#include "units.h"

#include <stdlib.h>

/* A node, in the order of the rows. Its path is its parent's and its own name. */
typedef struct row_place {
    const pk_node *member, *node;
    size_t parent_length; /* of its parent's path */
    bool is_region;
} row_place;

struct papikit_rows {
    pk_arena arena;
    pk_list places;
    uint64_t count, taken;
    size_t place, value;
    pk_text path;
};

/* The path has its parent's at its start already, since parents come first. */
static void enter_place(papikit_rows *rows, const row_place *place) {
    pk_extend_path(&rows->path, place->parent_length, place->is_region ? place->node->name : "");
}

/* It also grows `path` to the longest, so that taking a row cannot fail. */
static void list_places(papikit_rows *rows, row_place place, bool with_regions) {
    PK_PUSH(&rows->arena, &rows->places, row_place, place);
    rows->count += place.node->values.count;
    enter_place(rows, &place);
    size_t length = rows->path.length;
    if (with_regions)
        PK_EACH_NODE (region, place.node->regions)
            list_places(rows, (row_place){place.member, region, length, true}, true);
}

void papikit_rows_free(papikit_rows *rows) {
    if (!rows)
        return;
    pk_arena_free(&rows->arena);
    free(rows->path.bytes);
    free(rows);
}

int32_t papikit_result_rows(const papikit_result *result, papikit_rows **rows, uint64_t *count) {
    PK_NEED_LARGE_STACK(papikit_result_rows, result, rows, count);
    if (!result || !rows || !count)
        return pk_null_argument();
    papikit_rows *self = *rows = calloc(1, sizeof *self);
    if (!self)
        return pk_out_of_memory();
    list_places(self, (row_place){.node = result}, true);
    /* Programs take the rows with a region and no thread for the sums, so a rank's are left out. */
    PK_EACH_NODE (rank, pk_facts_of(result)->ranks)
        list_places(self, (row_place){.member = rank, .node = rank}, false);
    PK_EACH_NODE (thread, pk_facts_of(result)->threads)
        list_places(self, (row_place){.member = thread, .node = thread}, true);
    if (self->arena.failed || self->path.failed) {
        papikit_rows_free(self);
        *rows = NULL;
        return pk_out_of_memory();
    }
    enter_place(self, self->places.items);
    *count = self->count;
    return PAPIKIT_OK;
}

bool pk_next_row(papikit_rows *rows, pk_row *row) {
    if (rows->taken == rows->count)
        return false;
    const row_place *place = &PK_AT(const row_place, rows->places, rows->place);
    while (rows->value == place->node->values.count) {
        rows->place++;
        rows->value = 0;
        enter_place(rows, ++place);
    }
    rows->taken++;
    *row = (pk_row){place->member, place->node, rows->path.bytes,
                    pk_value_at(place->node, rows->value++)};
    return true;
}

int32_t papikit_rows_next(papikit_rows *rows, papikit_row *row) {
    if (!rows || !row)
        return pk_null_argument();
    pk_row next;
    if (!pk_next_row(rows, &next))
        return pk_past_end(rows->taken, rows->count);
    const pk_node nobody = {.rank = PK_ABSENT, .pid = PK_ABSENT, .tid = PK_ABSENT};
    const pk_node *member = next.member ? next.member : &nobody;
    papikit_value value = pk_public_value(&next.value);
    papikit_row ours = {.source = value.source,
                        .domain = value.domain,
                        .quality = value.quality,
                        .rank = member->rank,
                        .pid = member->pid,
                        .tid = member->tid,
                        .calls = next.node->calls,
                        .elapsed_ns = next.node->elapsed_ns,
                        .value = value.count,
                        .self = value.self,
                        .gc = value.gc,
                        .overhead = value.overhead,
                        .thread = member->tid == PK_ABSENT ? "" : pk_or_empty(member->name),
                        .region = next.path,
                        .event = value.event,
                        .amount = value.amount,
                        .self_amount = value.self_amount,
                        .gc_amount = value.gc_amount,
                        .unit = value.unit,
                        .traits = value.traits};
    return pk_struct_out(row, &ours, sizeof ours);
}
