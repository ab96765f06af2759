/* Profiles: which instructions an event was counted in, and under which callers.
 *
 * Translated code counts the runs of each site: a stretch of instructions with fixed costs, or one
 * instruction's misses of one kind. Runs times costs give any event exactly, so one translation
 * serves every recording. Every so many runs a site also samples the thread's stack, which is kept
 * by following calls and returns. None of this is translated in until a profile is wanted.
 *
 * The files below are in order: each calls only those above it. */
#ifndef SIMULATOR_PROFILE_H
#define SIMULATOR_PROFILE_H

#include "../tool.h"

/* ---- mappings.c: the files that code came from ---- */

typedef struct mapping {
    sim_mapping facts;
    uint32_t recording, number; /* its number in the profile of that recording */
} mapping;

typedef struct location {
    mapping *mapping;
    Addr address;
    struct site *modelled; /* for sites.c: a list of the instruction's, one for each cost */
} location;

void follow_mappings(void);
mapping *mapping_at(Addr address);

/* Lasts for good, and is the same for the same code. */
location *location_of(Addr address);

/* ---- places.c: adding to a profile, which other processes may be adding to as well ---- */

typedef struct recording {
    struct recording *next;
    uint32_t id;     /* never 0 */
    ThreadId thread; /* or VG_INVALID_THREADID for all */
    sim_profile *profile;
    uint64_t period, progress; /* in events */
    uint32_t children;
    bool is_paused;
} recording;

enum { NO_PLACE = 0 };

/* Finds or adds a place. NO_PLACE if there is no room. */
uint32_t place_of(const recording *self, uint32_t caller, location where);
void add_to_place(const recording *self, uint32_t place, int64_t count);

/* ---- calls.c: each thread's stack of calls ---- */

void emit_entering(IRSB *block, const VexGuestLayout *layout, const location *call);
void emit_leaving(IRSB *block, const VexGuestLayout *layout);
void switch_calls(ThreadId thread);
void forget_calls(ThreadId thread);

/* Drops the calls that a long jump or an exception has left. */
void drop_abandoned_calls(Addr stack_pointer);

/* The place for the running thread's stack, with `innermost` on top. */
uint32_t place_of_stack(const recording *self, location innermost);

/* ---- recordings.c: the profiles that are being made ---- */

/* What one instruction adds to a site. */
typedef struct step {
    Addr address;
    uint64_t costs;      /* a bit for each that it adds to */
    uint64_t operations; /* what it adds to a count of floating-point operations; else it adds 1 */
} step;

typedef struct site_code {
    mapping *mapping;
    uint32_t length;
    uint32_t recording; /* whose `places` these are */
    step *steps;
    uint32_t *places;
} site_code;

extern recording *recordings;
extern ThreadId profiled_thread; /* the one that ran last */

/* These two are for the recordings that cover `profiled_thread`. The second returns about how many
 * runs should pass before the site's next sample. */
void record_runs(site_code *code, uint64_t runs);
uint64_t record_sample(const site_code *code, uint64_t runs);

/* ---- sites.c: counting runs ---- */

#define MODELLED_COSTS (SIM_CACHE_COSTS | SIM_PREDICTOR_COSTS | SIM_TIMING_COSTS)
#define RUN_TIME_COSTS (MODELLED_COSTS | SIM_BIT(SIM_TAKEN_BRANCHES))

/* A bit for each cost that any recording has needed. Zero until the first. */
extern uint64_t profiled_costs;

enum { MOST_STEPS = 128 }; /* Valgrind puts at most 100 instructions in a block. */

/* A site, as it is being translated. Zero is empty. */
typedef struct stretch {
    uint32_t length, costs[SIM_COSTS];
    step *steps;
} stretch;

/* `costs` are the stretch's so far. What they have gained is this instruction's. */
void add_step(stretch *self, Addr address, const uint32_t costs[SIM_COSTS]);
void emit_stretch(IRSB *block, stretch *self, bool returns); /* and empties it */

/* These emit nothing unless such costs are profiled. `happened` is a word that is 0 or 1. */
void emit_conditional_cost(IRSB *block, Addr address, enum sim_cost cost, IRExpr *happened);
void emit_modelled_instruction(IRSB *block, Addr address);

/* The same at run time, at the end of a stretch that may have ended in a return. */
void choose_modelled_instruction(location *where, bool has_returned);

void count_at_modelled_instruction(enum sim_cost cost, UWord amount);

/* For the models. */
static inline void count_modelled(enum sim_cost cost, UWord amount) {
    slice_costs[cost] += amount;
    if (UNLIKELY(profiled_costs >> cost & 1))
        count_at_modelled_instruction(cost, amount);
}

uint64_t sites_made(void);
uint64_t sites_to_flush(void);
void flush_sites(void);      /* gives the recordings all the runs so far */
void restart_sampling(void); /* after a flush: each site samples at its next run */

/* ---- profiling.c: when recordings begin, get their counts and end ---- */

void profile_for_command(sim_profile *profile);
enum sim_answer serve_recording(ThreadId thread, UWord request, sim_recording *given);

void profile_thread(ThreadId thread); /* before each of its time slices */
void profile_slice(uint64_t blocks);  /* and after */
void profile_system_call(bool is_exec);
void profile_thread_exit(ThreadId thread);
void profile_before_fork(void);
void profile_in_forked_child(ThreadId thread);

#endif
