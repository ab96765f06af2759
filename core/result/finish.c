/* The first and last steps of building a measured result. */
#include "imbalance.h"

pk_node *pk_begin_result(int32_t scope) {
    pk_node *whole = pk_empty_result();
    if (!whole)
        return NULL;
    pk_edit_facts(whole)->scope = scope;
    pk_add_environment(whole);
    return whole;
}

int32_t pk_finish_result(pk_node *whole, papikit_result **result) {
    *result = NULL;
    if (whole && !pk_arena_of(whole)->failed) {
        pk_settle_gaps(whole);
        /* A job's regions were weighed when its ranks merged, since not all ranks list threads. */
        if (!pk_facts_of(whole)->ranks.count)
            pk_weigh_by_thread_rows(whole);
    }
    if (!whole || pk_arena_of(whole)->failed) {
        papikit_result_free(whole);
        return pk_out_of_memory();
    }
    *result = whole;
    return PAPIKIT_OK;
}
