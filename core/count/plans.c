/* Each thread's cache of the sets that it opened lately, which spares a measured block that runs
 * again from resolving and trying its events. */
#include "count.h"

#include <stdlib.h>
#include <string.h>

static void forget_plan(pk_plan *plan) {
    free(plan->events);
    free(plan->members);
    *plan = (pk_plan){0};
}

void pk_forget_plans(pk_thread *thread) {
    for (size_t i = 0; i < PK_COUNT(thread->plans); i++)
        forget_plan(&thread->plans[i]);
}

const pk_plan *pk_find_plan(const pk_thread *thread, const char *events,
                            const papikit_options *options) {
    for (const pk_plan *plan = thread->plans; plan < thread->plans + PK_COUNT(thread->plans);
         plan++)
        if (plan->events && plan->options.flags == options->flags &&
            plan->options.domain == options->domain && strcmp(plan->events, events) == 0)
            return plan;
    return NULL;
}

void pk_remember_plan(pk_thread *thread, const char *events, const papikit_options *options,
                      const pk_set *set) {
    pk_plan *plan = &thread->plans[thread->next_plan++ % PK_COUNT(thread->plans)];
    size_t bytes = set->count * sizeof *set->members;
    forget_plan(plan);
    *plan = (pk_plan){strdup(events), *options, malloc(bytes), set->count, set->note};
    if (plan->events && plan->members)
        memcpy(plan->members, set->members, bytes);
    else
        forget_plan(plan);
}
