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
    uint8_t call_length;   /* if it is a call that has been translated */
    bool follows_call;     /* likewise for the instruction before it */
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
    bool is_paused, is_commanded;
} recording;

enum { NO_PLACE = 0 };

/* Finds or adds a place. NO_PLACE if there is no room. */
uint32_t place_of(const recording *self, uint32_t caller, location where);
void add_to_place(const recording *self, uint32_t place, int64_t count);

/* ---- call_stacks.c: each thread's open calls ---- */

#if defined(VGA_arm64)
enum { PUSHED_BY_CALL = 0 };
#else
enum { PUSHED_BY_CALL = 8 };
#endif

typedef struct frame {
    Addr stack_pointer; /* before the call, and so after its return */
    const location *call;
    uint32_t recording, place; /* its place in the profile of that recording */
} frame;

/* `bottom` is no call. Its `place` is SIM_OUTERMOST or SIM_CUT_SHORT. */
typedef struct call_stack {
    frame *top, *last, *bottom;
} call_stack;

extern call_stack running_calls;
extern bool sees_every_call; /* the profile began with the program */

void push_call(Addr stack_pointer, const location *call);

/* For a return that is not from the top frame, and for a jump that assigned the stack pointer. */
void return_elsewhere(Addr stack_pointer, Addr target);
void jump_elsewhere(Addr stack_pointer, Addr target, Addr stack_pointer_before);
void jump_directly(Addr stack_pointer, Addr stack_pointer_before);

void enter_signal_handler(ThreadId thread);
void leave_signal_handler(void);
void switch_calls(ThreadId thread);
void forget_calls(ThreadId thread);

enum { NO_ROOM = SIM_OWN_COUNT };

/* The running thread's open calls, as the `caller` of a place; or NO_ROOM. */
uint32_t place_of_calls(const recording *self);

/* ---- calls.c: code that follows calls, returns and jumps ---- */

/* These go first and last in a block. The second takes the first's answer, and the addresses of the
 * last instruction and of the one after it. */
IRExpr *emit_before_transfer(IRSB *block, const IRSB *original, const VexGuestLayout *layout);
void emit_transfer(IRSB *block, const VexGuestLayout *layout, IRExpr *before, Addr last, Addr next);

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
void emit_stretch(IRSB *block, stretch *self); /* and empties it */

/* These emit nothing unless such costs are profiled. `happened` is a word that is 0 or 1. */
void emit_conditional_cost(IRSB *block, Addr address, enum sim_cost cost, IRExpr *happened);
void emit_modelled_instruction(IRSB *block, Addr address);

/* The same at run time, at the end of a stretch. */
void choose_modelled_instruction(location *where);

void count_at_modelled_instruction(enum sim_cost cost, UWord amount);

static inline void profile_modelled(enum sim_cost cost, UWord amount) {
    if (UNLIKELY(profiled_costs >> cost & 1))
        count_at_modelled_instruction(cost, amount);
}

/* For the models. */
static inline void count_modelled(enum sim_cost cost, UWord amount) {
    slice_costs[cost] += amount;
    profile_modelled(cost, amount);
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
void profile_signal(ThreadId thread);
void profile_signal_return(ThreadId thread, Int number);
void profile_thread_exit(ThreadId thread);
void profile_before_fork(void);
void profile_in_forked_child(ThreadId thread);

#endif
