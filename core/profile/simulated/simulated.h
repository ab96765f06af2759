/* Profiles from the simulator, for the command and for a program's own hotspots. */
#ifndef PK_SIMULATED_H
#define PK_SIMULATED_H

#include "../../source/simulator/simulation.h"
#include "../native/native.h"

/* ---- profile.c ---- */

/* What the simulator recorded. The command's is in shared memory, so none of it is trusted. */
typedef struct pk_simulated_profile {
    sim_recording recording; /* as COLLECT leaves it */
    int64_t began_ns;        /* since the epoch */
    uint32_t killed;         /* the processes that ended before they had handed over all counts */
} pk_simulated_profile;

/* Gives `whole` the functions and stacks of `total`'s event. If they fall short of its count, the
 * rest gets a row and a gap. A further event's profile goes among its other profiles. `tree` has
 * been begun, and is empty. */
PK_INTERNAL void pk_add_simulated_profile(pk_node *whole, pk_value total,
                                          const pk_simulated_profile *profile,
                                          pk_native_profile *tree);

/* ---- hotspots.c: a program's own hotspots ---- */

/* Zero is one that has not started. The simulator drops it in a forked child. */
typedef struct pk_simulated_hotspots {
    pk_counter counter;
    bool replaces_clock;
    sim_recording recording;
} pk_simulated_hotspots;

/* Whether the simulator runs this program, so that its hotspots are the simulator's. */
static inline bool pk_hotspots_are_simulated(void) {
    return pk_is_simulated(&(pk_target){.scope = PAPIKIT_SCOPE_THREAD});
}

/* `options` has its scope. */
PK_INTERNAL int32_t pk_start_simulated_hotspots(pk_simulated_hotspots *self, const char *event,
                                                const papikit_hotspots_options *options);
PK_INTERNAL int32_t pk_stop_simulated_hotspots(pk_simulated_hotspots *self);

/* After the stop, gives `whole` the total and the profile. `tree` has been begun, and is empty. */
PK_INTERNAL void pk_report_simulated_hotspots(const pk_simulated_hotspots *self, pk_node *whole,
                                              pk_native_profile *tree);
PK_INTERNAL void pk_free_simulated_hotspots(pk_simulated_hotspots *self);

#endif
