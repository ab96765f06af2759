/* Where a simulated run's cycles went. */
#include "../../result/cycles.h"
#include "simulate.h"

static int64_t simulated_cycles_in(const pk_node *whole) {
    PK_EACH_VALUE (total, whole)
        if (total.source == PAPIKIT_SOURCE_VALGRIND &&
            formula_of(total.event).plus == SIM_BIT(SIM_CYCLES))
            return total.count;
    return PK_ABSENT;
}

void report_simulated_cycles(pk_node *whole, pk_simulation run) {
    int64_t unexplained = simulated_cycles_in(whole), shares[PK_CYCLE_SHARES];
    if (unexplained <= 0)
        return;
    _Static_assert(PK_CYCLE_SHARES == 2 + SIM_FETCH_CYCLES - SIM_DEPENDENCE_CYCLES,
                   "the shares are the issuing, and then the stalls in order");
    for (size_t share = 1; share < PK_CYCLE_SHARES; share++) {
        uint64_t stalled = 0;
        for (size_t i = pk_simulated_threads(run); i-- > 0;)
            stalled += run.table->threads[i].costs[SIM_CYCLES + share];
        /* A process that outlives the program has run on since the total was read. */
        shares[share] = stalled < (uint64_t)unexplained ? (int64_t)stalled : unexplained;
        unexplained -= shares[share];
    }
    shares[0] = unexplained;
    for (size_t share = 0; share < PK_CYCLE_SHARES; share++)
        pk_add_figure(whole, &pk_edit_facts(whole)->cycles, pk_cycle_share(share), shares[share]);
}
