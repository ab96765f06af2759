/* Sampling the stacks of all of a target's threads and children, through the kernel's buffers. */
#ifndef PK_STACK_SAMPLER_H
#define PK_STACK_SAMPLER_H

#include "../../result/functions.h"
#include "rings.h"

/* In nanoseconds, near a millisecond but far enough off to drift through work that a timer paces.
 */
enum { PK_USUAL_PERIOD = 1030307 };

typedef struct pk_stack_sampler pk_stack_sampler;

/* Fills in the plan's counter for its target, or fails with why the event cannot be sampled. NULL
 * is TASK_CLOCK. PAPIKIT_EPERM means that sampling is denied. */
PK_INTERNAL int32_t pk_choose_sampled_event(pk_sampling_plan *plan, const char *event,
                                            int32_t domain);

/* The period that keeps the cost low, for a plan that has its counter. */
PK_INTERNAL int64_t pk_usual_period(const pk_sampling_plan *plan);

/* What a sampling event's total and its profile are worth. */
PK_INTERNAL papikit_value pk_sampled_total(pk_counter counter, const pk_reading *total,
                                           int64_t throttled);
PK_INTERNAL pk_profile pk_sampled_profile(const char *event, int64_t period, int64_t lost,
                                          int64_t throttled);

/* Starts a thread that reads the samples as they come. `symbols` is that thread's until the stop,
 * and may then serve another sampler. `symbolizer` may be NULL. */
PK_INTERNAL int32_t pk_stack_sampler_start(const pk_sampling_plan *plan, pk_symbols *symbols,
                                           papikit_symbolizer symbolizer, void *context,
                                           pk_stack_sampler **started);

/* Gives the event's total, as the sampling events counted it. */
PK_INTERNAL int32_t pk_stack_sampler_stop(pk_stack_sampler *self, papikit_value *total);

/* Gives `whole` the profile of a sampler that has stopped. */
PK_INTERNAL void pk_stack_sampler_report(pk_stack_sampler *self, pk_node *whole);

/* Stops it if need be. Takes NULL too. */
PK_INTERNAL void pk_stack_sampler_free(pk_stack_sampler *self);

/* In a forked child, closes the descriptors. The memory stays, as the reader may have been in the
 * middle of changing it. */
PK_INTERNAL void pk_stack_sampler_forked(pk_stack_sampler *self);

#endif
