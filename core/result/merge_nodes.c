/* Merging one node of each result, and the regions below it. */
#include "imbalance.h"
#include "merge.h"

static void add_imbalance(const pk_merger *merger, pk_arena *scratch, pk_node *region,
                          pk_list parts) {
    bool is_job = merger->how == PAPIKIT_MERGE_RANKS;
    pk_list loads = {0};
    PK_EACH (const pk_input, part, parts) {
        pk_load load = pk_load_of(part->node, part->number);
        if (is_job && pk_is_partial_rank(pk_whole_of(part->node)))
            load.is_partial = true;
        PK_PUSH(scratch, &loads, pk_load, load);
    }
    pk_weigh_threads(region, loads);
    if (is_job)
        pk_weigh_ranks(region, loads, merger->sound_ranks);
}

/* If these are one rank's repeats, merging the ranks later needs this for their imbalance. */
static void keep_typical_slowest_thread(pk_arena *scratch, pk_node *region, pk_list runs) {
    pk_list times = {0};
    PK_EACH (const pk_input, run, runs)
        PK_PUSH(scratch, &times, int64_t, run->node ? pk_load_of(run->node, 0).slowest_ns : 0);
    int64_t median = pk_combine(times, true);
    if (median != pk_or(region->elapsed_ns, 0))
        pk_edit_facts(region)->slowest_thread_ns = median;
}

/* A region's parts, with an empty one for each of the `runs` that lacks it. */
static pk_list with_absent_runs(pk_arena *scratch, pk_list present, pk_list runs) {
    pk_list all = {0};
    size_t next = 0;
    PK_EACH (const pk_input, run, runs) {
        size_t first = next;
        while (next < present.count && PK_AT(pk_input, present, next).number == run->number)
            PK_PUSH(scratch, &all, pk_input, PK_AT(pk_input, present, next++));
        if (next == first)
            PK_PUSH(scratch, &all, pk_input, {NULL, run->number});
    }
    return all;
}

static void merge_region(pk_merger *merger, pk_node *parent, pk_list present, pk_list outer) {
    pk_arena scratch = {0};
    pk_node *region = pk_add_node(parent, &parent->regions);
    bool repeats = merger->how == PAPIKIT_MERGE_RUNS;
    pk_list parts = repeats ? with_absent_runs(&scratch, present, outer) : present;
    pk_merge_node(merger, region, parts);
    region->calls = pk_or(region->calls, INT64_MAX);
    if (repeats)
        keep_typical_slowest_thread(&scratch, region, parts);
    else
        add_imbalance(merger, &scratch, region, parts);
    pk_arena_end(&scratch, &pk_arena_of(parent)->failed);
}

void pk_merge_node(pk_merger *merger, pk_node *merged, pk_list parts) {
    pk_arena scratch = {0};
    pk_field_merge self = {merger->how == PAPIKIT_MERGE_RUNS, &scratch, merged, NULL, {0}};
    pk_index regions = {0};
    PK_EACH (const pk_input, part, parts) {
        PK_PUSH(&scratch, &self.records, const void *, part->node);
        if (!part->node)
            continue;
        PK_EACH_NODE (region, part->node->regions)
            pk_index_push(&scratch, &regions, region->name, &(pk_input){region, part->number},
                          sizeof(pk_input));
    }
    pk_merge_fields(self, pk_node_type(), merged);
    pk_merge_values(merger, &scratch, merged, parts);
    PK_EACH (const pk_entry, region, regions.entries)
        merge_region(merger, merged, region->items, parts);
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}
