/* The processes that a set's inherited counters lost, and keeping up with the log that shows them.
 */
#include "count.h"

/* Only the perf source loses processes. NULL if the bank has no group of it. */
static pk_group *perf_group_in(const pk_bank *bank) {
    for (size_t i = 0; bank && i < bank->group_count; i++)
        if (bank->groups[i]->source->id == PAPIKIT_SOURCE_PERF)
            return bank->groups[i];
    return NULL;
}

pk_losses pk_set_losses(const pk_set *set) {
    pk_group *group = perf_group_in(set->bank);
    return group ? pk_perf_losses(group) : set->losses;
}

int pk_set_drain_descriptor(const pk_set *set) {
    pk_group *group = perf_group_in(set->bank);
    return group ? pk_perf_drain_descriptor(group) : -1;
}

void pk_set_drain(const pk_set *set) {
    pk_group *group = perf_group_in(set->bank);
    if (group)
        pk_perf_drain(group);
}
