/* What the files that merge results share. */
#ifndef PK_MERGE_H
#define PK_MERGE_H

#include "fields.h"

/* One of the nodes that are being merged into one. */
typedef struct pk_input {
    const pk_node *node; /* among repeats, NULL for a run that never entered the region */
    int64_t number;      /* its rank, or its run's number from 1 */
} pk_input;

typedef struct pk_merger {
    int32_t how;
    int64_t sound_ranks; /* those that are not partial: see imbalance.h */
    bool too_many_events;
} pk_merger;

/* The merging of one field. `records` has a NULL for each run that never entered the region. */
typedef struct pk_field_merge {
    bool repeats;
    pk_arena *scratch;
    pk_node *owner;
    const pk_field *field;
    pk_list records;
} pk_field_merge;

/* merge_fields.c. The first is the sum or the median, or PK_ABSENT if there are no numbers or their
 * sum overflows. It reorders the list. */
PK_INTERNAL int64_t pk_combine(pk_list numbers, bool median);
PK_INTERNAL void pk_merge_fields(pk_field_merge self, const pk_record_type *type, void *merged);

/* merge_values.c */
PK_INTERNAL void pk_merge_values(pk_merger *merger, pk_arena *scratch, pk_node *merged,
                                 pk_list parts);

/* merge_nodes.c: the values, the regions, and every field that has a rule in the table. */
PK_INTERNAL void pk_merge_node(pk_merger *merger, pk_node *merged, pk_list parts);

/* merge_facts.c: what only whole results have. */
PK_INTERNAL void pk_merge_gaps(pk_node *merged, pk_list parts);
PK_INTERNAL void pk_merge_notes(int32_t how, pk_node *merged, pk_list parts);
PK_INTERNAL void pk_merge_environments(pk_node *merged, pk_list parts);

/* merge_profiles.c: functions, stacks and hotspots. */
PK_INTERNAL void pk_merge_profiles(int32_t how, pk_node *merged, pk_list parts);

/* merge_intervals.c */
PK_INTERNAL void pk_merge_intervals(int32_t how, pk_node *merged, pk_list parts);

/* merge_ranks.c. The first sorts the parts by rank. */
PK_INTERNAL int32_t pk_check_one_job(pk_list parts);
PK_INTERNAL void pk_merge_ranks(pk_node *job, pk_list parts);

/* merge_runs.c. The first returns the runs that go into the statistics. */
PK_INTERNAL pk_list pk_sound_runs(pk_arena *arena, pk_list runs);
PK_INTERNAL void pk_account_for_runs(pk_node *merged, pk_list runs, pk_list sound);

#endif
