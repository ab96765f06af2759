/* Merging results: the parts of a run, the ranks of a job, or the repeats of a measurement. */
#include "merge.h"
#include "../base/large_stack.h"
#include "imbalance.h"

static int32_t check_alike(const pk_node *first, const pk_node *other, int32_t how) {
    if (strcmp(pk_scope_words(first), pk_scope_words(other)) != 0)
        return pk_fail(PAPIKIT_EMISMATCH, "the results differ in scope: %s and %s",
                       pk_scope_words(first), pk_scope_words(other));
    if (how != PAPIKIT_MERGE_RUNS)
        return PAPIKIT_OK;
    if (pk_facts_of(first)->ranks.count != pk_facts_of(other)->ranks.count ||
        pk_or(pk_facts_of(first)->job_size, 1) != pk_or(pk_facts_of(other)->job_size, 1))
        return pk_fail(PAPIKIT_EMISMATCH, "the runs did not all have the same number of ranks");
    PK_EACH_VALUE (ours, first) {
        pk_value theirs = pk_value_called(other, ours.event);
        if (ours.quality && theirs.quality &&
            (ours.source != theirs.source || ours.domain != theirs.domain))
            return pk_fail(PAPIKIT_EMISMATCH, "the runs did not all count %s in the same way",
                           pk_shown(ours.event).text);
    }
    return PAPIKIT_OK;
}

static int32_t check_parts(const papikit_result *const *results, uint64_t count, int32_t how) {
    if (!count)
        return pk_fail(PAPIKIT_EINVAL, "nothing to merge");
    if (how < PAPIKIT_MERGE_SUM || how > PAPIKIT_MERGE_RUNS)
        return pk_fail(PAPIKIT_EINVAL, "there is no such way to merge");
    for (size_t i = 0; i < count; i++) {
        if (!results[i])
            return pk_fail(PAPIKIT_EINVAL, "a result to merge is a null pointer");
        int32_t status = check_alike(results[0], results[i], how);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

static int32_t merge_parts(pk_arena *scratch, pk_node *whole, pk_list all, int32_t how) {
    pk_list parts = how == PAPIKIT_MERGE_RUNS ? pk_sound_runs(scratch, all) : all;
    if (scratch->failed)
        return pk_out_of_memory();
    int32_t status = how == PAPIKIT_MERGE_RANKS ? pk_check_one_job(parts) : PAPIKIT_OK;
    if (status)
        return status;
    pk_merger merger = {.how = how};
    PK_EACH (const pk_input, part, parts)
        merger.sound_ranks += !pk_is_partial_rank(part->node);
    pk_merge_node(&merger, whole, parts);
    if (merger.too_many_events)
        return pk_fail(PAPIKIT_ELIMIT, "together, the results have over %d events",
                       PK_MAX_EVENTS_A_NODE);
    pk_edit_facts(whole)->scope = pk_scope_of(whole);
    pk_merge_gaps(whole, parts);
    pk_merge_notes(how, whole, all);
    pk_merge_profiles(how, whole, parts);
    pk_merge_intervals(how, whole, parts);
    pk_merge_environments(whole, parts);
    if (how == PAPIKIT_MERGE_RANKS)
        pk_merge_ranks(whole, parts);
    if (how == PAPIKIT_MERGE_RUNS)
        pk_account_for_runs(whole, all, parts);
    return PAPIKIT_OK;
}

int32_t papikit_result_merge(const papikit_result *const *results, uint64_t count, int32_t how,
                             papikit_result **merged) {
    PK_NEED_LARGE_STACK(papikit_result_merge, results, count, how, merged);
    if (!results || !merged)
        return pk_null_argument();
    *merged = NULL;
    int32_t status = check_parts(results, count, how);
    if (status)
        return status;
    pk_node *whole = pk_empty_result();
    if (!whole)
        return pk_out_of_memory();
    pk_arena scratch = {0};
    pk_list parts = {0};
    for (size_t i = 0; i < count; i++) {
        int64_t number = how == PAPIKIT_MERGE_RANKS ? pk_or(results[i]->rank, 0) : (int64_t)i + 1;
        PK_PUSH(&scratch, &parts, pk_input, {results[i], number});
    }
    status = merge_parts(&scratch, whole, parts, how);
    pk_arena_end(&scratch, &pk_arena_of(whole)->failed);
    if (!status)
        return pk_finish_result(whole, merged);
    papikit_result_free(whole);
    return status;
}
