/* Turning what a simulated run left behind into parts of a result. None of it is trusted. */
#ifndef CLI_SIMULATION_H
#define CLI_SIMULATION_H

#include "../../source/simulator/simulation.h"
#include "../cli.h"

#define ENV_VALGRIND_OPTIONS "PAPIKIT_VALGRIND_OPTIONS"

/* ---- simulation.c ---- */

/* Gives the next run a new table and log. Call it before the totals are opened or started. */
void prepare_simulation(void);
void profile_simulation(const run_options *options, papikit_set totals); /* for --hotspots */
void check_simulator(void);             /* dies if it is not installed */
char **under_simulator(char **command); /* in the child, just before exec */
bool simulation_is_busy(void); /* whether anything has run since the last call, or is running */
sim_pmu *simulated_pmu(void);  /* or NULL */
void add_simulated_threads(pk_node *whole);
void finish_simulation(pk_node *whole);

/* ---- caches.c: --caches ---- */

void choose_caches(const char *list);   /* or dies */
void describe_caches(sim_table *table); /* their sizes, and the model's name */

/* ---- clock.c: --clock ---- */

const char *simulated_event_called(const char *flag, pk_span name); /* its own spelling, or dies */
void choose_clock(const char *list);                                /* or dies */
void start_clock(sim_table *table);
void report_clock(pk_node *whole, pk_simulation run);

/* ---- parent.c ---- */

void share_parent(sim_table *table);
void pass_on_parents_death(pid_t program); /* after each signal. `program` is 0 if it has ended */

/* ---- pmu.c and pmu_notes.c: the counters that the program opens itself ---- */

void describe_pmu(sim_pmu *pmu);
const char *pmu_event_name(pk_arena *arena, uint32_t type, uint64_t config);
void report_pmu(pk_node *whole, const sim_pmu *pmu);

/* ---- log.c ---- */

/* Valgrind's messages on one line, without its decoration and stack traces. "" if there are none.
 */
const char *valgrind_said(pk_arena *arena, const char *log);

/* Whether any of them came from that process, or does not say where it came from. */
bool may_be_about(const char *log, pid_t pid);

/* The usual cure for what it said, or NULL. */
const char *cure_for(const char *log);

/* ---- threads.c and gaps.c. The result has its totals already. ---- */

sim_formula formula_of(const char *event); /* as a result names it */
void report_simulated_threads(pk_node *whole, pk_simulation run);
void report_simulated_cycles(pk_node *whole, pk_simulation run);
void report_simulation_gaps(pk_node *whole, pk_simulation run, const char *log);

/* For -q and -w, which show no notes: a program must not fail under the simulator with no cause. */
void warn_of_simulation_gaps(const pk_node *whole, bool only_after_failure);

/* ---- profile.c: --hotspots ---- */

/* Adds the events (NULL: TOT_INS) to the totals and returns their number, or dies. */
size_t choose_simulated_events(const char *list, papikit_set totals);
void prepare_simulated_profile(pk_simulation run);
void report_simulated_profile(pk_node *whole, pk_simulation run); /* after the gaps */
void remove_simulated_python_maps(pk_simulation run);             /* after that */

/* A copy, since the thread may still be running, with its links and its name made safe. */
static inline sim_thread simulated_thread(pk_simulation run, size_t number) {
    sim_thread record = run.table->threads[number];
    record.name[sizeof record.name - 1] = '\0';
    record.parent = record.parent < number ? record.parent : (uint32_t)number;
    record.process = record.process < number ? record.process : (uint32_t)number;
    record.pid = record.pid < 0 ? 0 : record.pid;
    record.tid = record.tid < 0 ? 0 : record.tid;
    return record;
}

#endif
