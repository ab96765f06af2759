/* Repeated calls of a function: the sampler, and the extra call that records its hotspots. */
#ifndef PK_MEASURE_H
#define PK_MEASURE_H

#include "../profile/profile.h"

/* ---- profiled_call.c: the last call of a baseline's sampler ---- */

typedef struct pk_profiled_call pk_profiled_call;

PK_INTERNAL int32_t pk_plan_profiled_call(const papikit_hotspots_options *options,
                                          const papikit_options *counting, pk_profiled_call **call);
PK_INTERNAL void pk_aim_profiled_call(pk_profiled_call *self, papikit_value typical);

/* If there can be no hotspots, these succeed, and the result gets a note. */
PK_INTERNAL int32_t pk_begin_profiled_call(pk_profiled_call *self);
PK_INTERNAL int32_t pk_end_profiled_call(pk_profiled_call *self);
PK_INTERNAL void pk_add_profiled_call(pk_node *whole, const pk_profiled_call *self);
PK_INTERNAL void pk_free_profiled_call(pk_profiled_call *self); /* at any step; takes NULL too */

/* ---- sampler.c ---- */

/* Takes all the steps, and frees the sampler. */
PK_INTERNAL int32_t pk_run_sampler(papikit_sampler *sampler, papikit_work work, void *context,
                                   papikit_result **result);

/* Says whether the runs so far leave a verdict open that more runs could settle. */
typedef struct pk_referee {
    bool (*wants_more_runs)(const struct pk_referee *self, const pk_node *so_far);
    void (*free)(struct pk_referee *self);
} pk_referee;

/* The sampler then owns it. */
PK_INTERNAL void pk_set_referee(papikit_sampler *sampler, pk_referee *referee);

#endif
