/* The processes that a set's inherited counters lost, and keeping up with the log that shows them.
 */
#include "../result/notes.h"
#include "../result/result.h"
#include "count.h"

pk_losses pk_counter_list_losses(const pk_counter_list *list) {
    pk_group *simulated = pk_group_in(list, PAPIKIT_SOURCE_VALGRIND);
    pk_group *perf = pk_perf_group_in(list);
    /* Beside the simulator, perf's counts are estimates already. */
    pk_losses losses = simulated ? pk_valgrind_losses(simulated) : (pk_losses){0};
    if (losses.processes || !perf)
        return losses;
    losses = pk_perf_losses(perf);
    losses.source = PAPIKIT_SOURCE_PERF;
    return losses;
}

pk_losses pk_set_losses(const pk_set *set) {
    bool can_lose = pk_perf_group_in(set->list) || pk_group_in(set->list, PAPIKIT_SOURCE_VALGRIND);
    return can_lose ? pk_counter_list_losses(set->list) : set->losses;
}

void pk_add_losses(papikit_result *whole, pk_losses losses) {
    if (losses.processes)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_TOTALS, .reason = losses.reason,
                            .count = losses.processes},
                   losses.source);
    if (losses.unchecked)
        pk_add_note(whole, PK_NOTE_PRIVILEGE_UNCHECKED, "%s", losses.unchecked);
}

int pk_set_drain_descriptor(const pk_set *set) {
    pk_group *group = pk_perf_group_in(set->list);
    return group ? pk_perf_drain_descriptor(group) : -1;
}

void pk_set_drain(const pk_set *set) {
    pk_group *group = pk_perf_group_in(set->list);
    if (group)
        pk_perf_drain(group);
}
