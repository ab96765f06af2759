/* Each thread caches the sets that it opened lately, so that a block that runs again need not
 * resolve and try its events again. */
#include "count.h"

#include <stdlib.h>
#include <string.h>

static void forget_cached_set(pk_cached_set *cached) {
    free(cached->events);
    free(cached->members);
    *cached = (pk_cached_set){0};
}

void pk_clear_set_cache(pk_thread *thread) {
    for (size_t i = 0; i < PK_COUNT(thread->set_cache); i++)
        forget_cached_set(&thread->set_cache[i]);
}

const pk_cached_set *pk_find_cached_set(const pk_thread *thread, const char *events,
                                        const papikit_options *options) {
    for (const pk_cached_set *cached = thread->set_cache;
         cached < thread->set_cache + PK_COUNT(thread->set_cache); cached++)
        if (cached->events && cached->options.flags == options->flags &&
            cached->options.domain == options->domain && strcmp(cached->events, events) == 0)
            return cached;
    return NULL;
}

void pk_cache_set(pk_thread *thread, const char *events, const papikit_options *options,
                  const pk_set *set) {
    pk_cached_set *cached = &thread->set_cache[thread->next_cached++ % PK_COUNT(thread->set_cache)];
    size_t bytes = set->count * sizeof *set->members;
    forget_cached_set(cached);
    *cached = (pk_cached_set){strdup(events), *options, malloc(bytes), set->count, set->note};
    if (cached->events && cached->members)
        memcpy(cached->members, set->members, bytes);
    else
        forget_cached_set(cached);
}
