/* Merging counts over time. The result takes the intervals of the longest part, which are the
 * widest. Each interval of another part is added to the one that holds its midpoint. */
#include "merge.h"
#include "notes.h"

static int64_t end_of(pk_list intervals, size_t index) {
    return pk_facts_of(PK_AT(pk_node *, intervals, index))->end_ns;
}

/* Empty unless every part has intervals. */
static pk_list longest_series(pk_list parts) {
    pk_list longest = {0};
    PK_EACH (const pk_input, part, parts) {
        pk_list own = pk_facts_of(part->node)->intervals;
        if (!own.count)
            return own;
        if (!longest.count || end_of(own, own.count - 1) > end_of(longest, longest.count - 1))
            longest = own;
    }
    return longest;
}

static void sort_into_slots(pk_arena *scratch, const pk_input *part, pk_list grid, pk_list *slots) {
    size_t slot = 0;
    PK_EACH_NODE (interval, pk_facts_of(part->node)->intervals) {
        int64_t middle = pk_facts_of(interval)->end_ns - interval->elapsed_ns / 2;
        while (slot + 1 < grid.count && end_of(grid, slot) < middle)
            slot++;
        PK_PUSH(scratch, &slots[slot], pk_input, {interval, part->number});
    }
}

/* A level, or a count of the whole machine, cannot be summed over time and parts at once. */
static void add_sum(pk_merger *merger, pk_node *merged, const pk_node *slot, pk_list members) {
    pk_node *sum = pk_empty_result(), *interval = pk_add_node(merged, &merged->facts->intervals);
    pk_arena_of(merged)->failed |= !sum;
    if (!sum)
        return;
    interval->elapsed_ns = slot->elapsed_ns;
    pk_edit_facts(interval)->end_ns = pk_facts_of(slot)->end_ns;
    pk_merge_values(merger, pk_arena_of(sum), sum, members);
    PK_EACH_VALUE (value, sum)
        if (value.level <= 0 && value.whole_machine <= 0)
            pk_add_value(interval, &value);
    pk_arena_of(merged)->failed |= pk_arena_of(sum)->failed;
    papikit_result_free(sum);
}

void pk_merge_intervals(int32_t how, pk_node *merged, pk_list parts) {
    pk_list grid = longest_series(parts);
    if (!grid.count)
        return;
    if (how == PAPIKIT_MERGE_RUNS && parts.count > 1) {
        pk_add_note(merged, PK_NOTE_INTERVALS_LEFT_OUT,
                    "the runs' intervals are left out: each run has its own");
        return;
    }
    pk_arena scratch = {0};
    pk_list *slots = pk_arena_zeroed(&scratch, grid.count, sizeof *slots);
    pk_merger merger = {.how = PAPIKIT_MERGE_SUM};
    PK_EACH (const pk_input, part, parts)
        if (slots)
            sort_into_slots(&scratch, part, grid, slots);
    for (size_t i = 0; slots && !scratch.failed && i < grid.count; i++)
        add_sum(&merger, merged, PK_AT(pk_node *, grid, i), slots[i]);
    pk_arena_end(&scratch, &pk_arena_of(merged)->failed);
}
