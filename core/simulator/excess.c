/* Costs that depend on all that ran before, which baselines must not.
 *
 * They subtract SIM_EXCESS: the instructions that such work ran, less a fixed price for it. Cycles
 * have an excess too, and no other cost is touched. */
#include "tool.h"

cost_mark mark_costs(const sim_thread *running) {
    return (cost_mark){running->costs[SIM_INSTRUCTIONS] + slice_instructions(),
                       running->costs[SIM_CYCLES] + slice_costs[SIM_CYCLES]};
}

void add_excess(sim_thread *running, cost_mark began, cost_mark ended, int64_t price) {
    int64_t excess = (int64_t)(ended.instructions - began.instructions) - price;
    if (excess > MOST_EXCESS)
        return;
    running->costs[SIM_EXCESS] += (uint64_t)excess;
    if (active_models() & SIM_TIMING)
        running->costs[SIM_EXCESS_CYCLES] +=
            ended.cycles - began.cycles - (uint64_t)(price / FLAT_INSTRUCTIONS_A_CYCLE);
}
