/* The processes that a set's inherited counters lost, and keeping up with the log that shows them.
 */
#include "../result/result.h"
#include "count.h"

pk_losses pk_bank_losses(const pk_bank *bank) {
    pk_group *group = pk_perf_group_in(bank);
    return group ? pk_perf_losses(group) : (pk_losses){0};
}

pk_losses pk_set_losses(const pk_set *set) {
    return pk_perf_group_in(set->bank) ? pk_bank_losses(set->bank) : set->losses;
}

void pk_add_losses(papikit_result *whole, pk_losses losses) {
    if (losses.processes)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = losses.reason,
                            .count = losses.processes},
                   PAPIKIT_SOURCE_PERF);
    if (losses.unchecked)
        pk_add_note(whole, "%s", losses.unchecked);
}

int pk_set_drain_descriptor(const pk_set *set) {
    pk_group *group = pk_perf_group_in(set->bank);
    return group ? pk_perf_drain_descriptor(group) : -1;
}

void pk_set_drain(const pk_set *set) {
    pk_group *group = pk_perf_group_in(set->bank);
    if (group)
        pk_perf_drain(group);
}
