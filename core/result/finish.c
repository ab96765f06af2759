/* The first and last steps of building a measured result. */
#include "result.h"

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
    if (whole && !pk_arena_of(whole)->failed)
        pk_settle_gaps(whole);
    if (!whole || pk_arena_of(whole)->failed) {
        papikit_result_free(whole);
        return pk_out_of_memory();
    }
    *result = whole;
    return PAPIKIT_OK;
}
