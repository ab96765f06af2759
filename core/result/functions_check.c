/* Checking a profile that came from a file, so that nothing else need doubt its positions. */
#include "functions.h"

#include <stdlib.h>

static int32_t check_functions(pk_list functions) {
    if (functions.count > PK_MAX_FUNCTIONS)
        return pk_fail(PAPIKIT_ELIMIT, "it has over %d functions", PK_MAX_FUNCTIONS);
    PK_EACH (const pk_function, function, functions)
        if (function->count < function->self_count)
            return pk_fail(PAPIKIT_EFORMAT, "the \"count\" of %s is less than its \"self_count\"",
                           pk_shown(function->name).text);
    return PAPIKIT_OK;
}

/* A parent comes before its children, so there can be no cycle. */
static int32_t check_stack(pk_stack_view stacks, size_t at, size_t functions, uint16_t *depths) {
    int64_t parent = stacks.parents[at];
    if (parent < -1 || parent >= (int64_t)at)
        return pk_fail(PAPIKIT_EFORMAT, "the parent of stack %zu is not -1 or an earlier stack",
                       at);
    if (stacks.functions[at] < 0 || stacks.functions[at] >= (int64_t)functions)
        return pk_fail(PAPIKIT_EFORMAT, "the function of stack %zu is not among the %zu functions",
                       at, functions);
    if (stacks.counts[at] < 0)
        return pk_fail(PAPIKIT_EFORMAT, "the count of stack %zu is below zero", at);
    depths[at] = parent < 0 ? 1 : depths[parent] + 1;
    if (depths[at] > PK_MAX_STACK_DEPTH)
        return pk_fail(PAPIKIT_ELIMIT, "its stacks are over %d deep", PK_MAX_STACK_DEPTH);
    return PAPIKIT_OK;
}

int32_t pk_check_profile(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    int32_t status = check_functions(facts->functions);
    if (status || !facts->stacks.count)
        return status;
    const pk_stacks *columns = facts->stacks.items;
    pk_stack_view stacks = pk_stacks_of(node);
    if (columns->functions.count != stacks.length || columns->counts.count != stacks.length)
        return pk_fail(PAPIKIT_EFORMAT, "the columns of its stacks differ in length");
    if (stacks.length > PK_MAX_STACKS)
        return pk_fail(PAPIKIT_ELIMIT, "it has over %d stacks", PK_MAX_STACKS);
    uint16_t *depths = calloc(stacks.length + 1, sizeof *depths);
    if (!depths)
        return pk_out_of_memory();
    for (size_t at = 0; !status && at < stacks.length; at++)
        status = check_stack(stacks, at, facts->functions.count, depths);
    free(depths);
    return status;
}
