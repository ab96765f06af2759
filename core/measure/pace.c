/* How many calls warm up, and how many make a run.
 *
 * Both go by effort: the instructions that the calls take, with all that is done between them.
 * Under the simulator that repeats, and so does the number of calls. */
#include "../source/simulator/simulation.h"
#include "sampler.h"

enum { STEADY_CALLS = 2, MOST_SETTLING_CALLS = 30 };

/* A Python bytecode that failed to specialise waits up to 4,096 executions before it tries again,
 * and the counts are level until then. In a long call, one that runs so seldom hardly matters. */
enum { MOST_WARMING_CALLS = 4200, WARMING_EFFORT = 6000000 };

enum { MOST_CALLS_A_RUN = 2048, EFFORT_A_RUN = 4000000 };

/* A processor runs about 3 instructions a nanosecond, and the simulator 1 in 4. */
enum { INSTRUCTIONS_A_NS = 3, SIMULATED_NS_AN_INSTRUCTION = 4 };

static int64_t instructions_of_family(void) {
    return pk_simulated_instructions(SIM_SCOPE_DESCENDANTS, 0, &(uint32_t){0});
}

static int64_t effort_so_far(const pk_pace *self) {
    if (!self->is_simulated)
        return INSTRUCTIONS_A_NS * (papikit_real_ns() - self->origin.real_ns);
    int64_t effort = instructions_of_family() - self->origin_instructions;
    if (pk_sleeps_so_far() - self->origin.sleeps < (int64_t)self->calls / 2)
        return effort;
    pk_thread_times now = pk_thread_times_now();
    return effort + pk_waiting_between(&self->origin, &self->origin, &now).least_ns /
                        SIMULATED_NS_AN_INSTRUCTION;
}

void pk_pace_call(pk_pace *self, bool was_cheaper) {
    self->steady_calls = was_cheaper ? 0 : self->steady_calls + 1;
    if (self->calls++)
        return;
    self->origin = pk_thread_times_now();
    self->origin_instructions = self->is_simulated ? instructions_of_family() : 0;
}

/* One steady call is enough, if a call is as long as a whole warm-up. */
static bool has_settled(const pk_pace *self, int64_t effort) {
    bool is_long = self->calls > 1 && effort / (int64_t)(self->calls - 1) >= WARMING_EFFORT;
    return self->steady_calls >= (is_long ? 1 : STEADY_CALLS);
}

bool pk_is_warm(const pk_pace *self, const papikit_sampling *limits) {
    if (self->calls < limits->warmup)
        return false;
    size_t further = self->calls - limits->warmup;
    bool warms_long = limits->flags & PAPIKIT_WARM_LONG;
    int64_t effort = warms_long && self->calls > 1 ? effort_so_far(self) : 0;
    if (limits->flags & PAPIKIT_SETTLE && !has_settled(self, effort) &&
        further < MOST_SETTLING_CALLS)
        return false;
    return !warms_long || further >= MOST_WARMING_CALLS || effort >= WARMING_EFFORT;
}

/* A power of two, so that a small change in the function seldom changes it. */
size_t pk_calls_for_a_run(const pk_pace *self) {
    if (self->calls < 2)
        return 1;
    int64_t effort_a_call = effort_so_far(self) / (int64_t)(self->calls - 1);
    int64_t calls = 1;
    while (calls < MOST_CALLS_A_RUN && 2 * calls * effort_a_call <= EFFORT_A_RUN)
        calls *= 2;
    return (size_t)calls;
}
