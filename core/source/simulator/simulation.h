/* Simulation, for those that need more of it than a source's counts. */
#ifndef PK_SIMULATION_H
#define PK_SIMULATION_H

#include "../../simulator/protocol.h"
#include "../source.h"

/* How the simulator counts an event. */
typedef struct pk_modelled {
    sim_formula formula; /* all zero if it does not */
    uint32_t models;     /* the sim_model bits that it needs */
} pk_modelled;

/* For a preset, or one of perf's generic events. Takes NULL too. */
PK_INTERNAL pk_modelled pk_modelled_event(const pk_event *event);

/* The model of the simulator that is counting, as results record it. */
PK_INTERNAL void pk_name_simulator_model(sim_model_name name);

/* Makes a sim_request, and gives its sim_answer. */
PK_INTERNAL uintptr_t pk_valgrind_request(uintptr_t request, const void *argument);

/* The instructions that a sim_scope has run so far, or -1 if that cannot be known. Threads and
 * processes count as new from the record `*first_new` on, which is set to the next one if it is 0.
 */
PK_INTERNAL int64_t pk_simulated_instructions(uint32_t scope, pid_t pid, uint32_t *first_new);

/* The calling thread's, with a fixed price for each call of an allocator. */
PK_INTERNAL int64_t pk_priced_instructions(void);

/* A run's table, as the command sees it. The program can write to it, so trust none of it. */
typedef struct pk_simulation {
    sim_table *table;
    size_t capacity;      /* in records */
    sim_profile *profile; /* or NULL. Each further event's comes `profile_bytes` later */
    size_t profile_bytes;
} pk_simulation;

static inline size_t pk_simulated_threads(pk_simulation run) {
    uint64_t claimed = __atomic_load_n(&run.table->claimed, __ATOMIC_ACQUIRE);
    return claimed < run.capacity ? (size_t)claimed : run.capacity;
}

/* A count from untrusted costs, which is never negative. */
static inline int64_t pk_simulated_count(sim_formula formula, const uint64_t *costs) {
    int64_t count = (int64_t)sim_evaluate(formula, costs);
    return count < 0 ? 0 : count;
}

/* For the command: from now on, the scope `command` reads this table. */
PK_INTERNAL __attribute__((unused)) void pk_supervise_simulation(pk_simulation run);

#endif
