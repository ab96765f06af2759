/* What the binding learns from GHC's runtime. collector.c and scheduler.c use the linker's --wrap,
 * which reaches only a runtime that is linked statically: not GHCi's, and not that of -dynamic. */
#ifndef PAPIKIT_HS_RUNTIME_H
#define PAPIKIT_HS_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

#include "papikit.h"

/* The running Haskell thread's bytes, as allocations.c last heard of them. */
typedef struct papikit_hs_allocations {
    int64_t total, own;
    bool is_in_own_work;
} papikit_hs_allocations;

extern _Atomic int32_t papikit_hs_allocation_watchers;

void papikit_hs_register_allocations(void);
papikit_hs_allocations *papikit_hs_current_allocations(void);

/* Each takes the thread's allocation counter. */
void papikit_hs_update_allocations(int64_t counter);
void papikit_hs_begin_own_work(int64_t counter);
void papikit_hs_end_own_work(int64_t counter);

/* How many collections were seen from start to end. */
uint64_t papikit_hs_collections(void);

/* Without -threaded: whether switches between Haskell threads are seen, and whether more than one
 * is alive. */
bool papikit_hs_follows_switches(void);
bool papikit_hs_has_other_threads(void);

/* Says that a thread may have a set running from now on. Until then, switches take a short cut. */
void papikit_hs_expect_sets(void);

/* With -threaded: a Haskell thread borrows one of the runtime's OS threads, and gives it back. */
void papikit_hs_borrow_thread(void);
void papikit_hs_return_thread(void);

/* Records that a call of a region goes uncounted, and why. */
void papikit_hs_skip_region(const char *name, const char *reason);

/* A running count of parallel collections, or of threads started: see sharing.c. Then the note for
 * a result that had any. */
uint64_t papikit_hs_sharings(void);
void papikit_hs_note_sharings(papikit_result *result, uint64_t sharings);

/* The core's functions of these names, with that note. */
void papikit_hs_sampler_begin(papikit_sampler *sampler);
void papikit_hs_sampler_end(papikit_sampler *sampler);
int32_t papikit_hs_sampler_result(papikit_sampler *sampler, papikit_result **result);
void papikit_hs_sampler_free(papikit_sampler *sampler);
int32_t papikit_hs_regions_configure(const char *events, const papikit_options *options);
void papikit_hs_region_begin(const char *name);
void papikit_hs_region_end(const char *name);

#endif
