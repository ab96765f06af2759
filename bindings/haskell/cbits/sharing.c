/* The occasions on which an OS thread's count is not one Haskell thread's, and a note says so.
 *
 * Under +RTS -N, other OS threads do part of each parallel collection. With -dynamic and without
 * -threaded, switches cannot be seen, so a count has every thread that starts meanwhile. This needs
 * no hook, and works in GHCi too. */
#include <Rts.h>

#include "papikit.h"
#include "runtime.h"

static bool misses_switches(void) {
    return !rtsSupportsBoundThreads() && !papikit_hs_follows_switches();
}

typedef struct note {
    const char *kind, *figure, *text;
} note;

static note note_of_runtime(void) {
    if (misses_switches())
        return (note){"other-tasks", "threads",
                      "other Haskell threads started meanwhile, and a program linked with -dynamic "
                      "counts them too: add -threaded, or drop -dynamic"};
    return (note){"parallel-collections", "collections",
                  "other OS threads did part of the garbage collection, which is not counted: run "
                  "with +RTS -qg, or use ProcessScope"};
}

/* The size of a `generation` depends on the runtime, so `generations` cannot be indexed here. */
static uint64_t parallel_collections(void) {
    uint64_t sum = 0;
    for (const generation *at = generations;; at = at->to) {
        sum += at->par_collections;
        if (at->to == at)
            return sum;
    }
}

/* Threads are numbered in order, but the runtime hides its counter. So this reads it by making a
 * thread that never runs. */
static uint64_t threads_started(void) {
    static uint64_t made_here;
    StgTSO *thread = createGenThread(rts_unsafeGetMyCapability(), 0, (StgClosure *)END_TSO_QUEUE);
    g0->threads = thread->global_link; /* Unlisted, it is plain garbage. */
    return thread->id - made_here++;
}

uint64_t papikit_hs_sharings(void) {
    return misses_switches() ? threads_started() : parallel_collections();
}

static bool leaves_out_other_threads(int32_t scope) {
    return scope != PAPIKIT_SCOPE_PROCESS && scope != PAPIKIT_SCOPE_COMMAND;
}

void papikit_hs_note_sharings(papikit_result *result, uint64_t sharings) {
    papikit_result_info info = {.size = sizeof info};
    note said = note_of_runtime();
    if (sharings && papikit_result_describe(result, &info) == PAPIKIT_OK &&
        leaves_out_other_threads(info.scope) &&
        papikit_result_add_note(result, said.kind, said.text) == PAPIKIT_OK)
        papikit_result_add_figure(result, said.figure, (int64_t)sharings);
}

/* ---- Samplers, which stay on one OS thread --------------------------------------------------- */

static _Thread_local uint64_t before_step, in_steps;

void papikit_hs_sampler_begin(papikit_sampler *sampler) {
    before_step = papikit_hs_sharings();
    papikit_sampler_begin(sampler);
}

void papikit_hs_sampler_end(papikit_sampler *sampler) {
    papikit_sampler_end(sampler);
    in_steps += papikit_hs_sharings() - before_step;
}

int32_t papikit_hs_sampler_result(papikit_sampler *sampler, papikit_result **result) {
    int32_t status = papikit_sampler_result(sampler, result);
    if (status == PAPIKIT_OK)
        papikit_hs_note_sharings(*result, in_steps);
    return status;
}

void papikit_hs_sampler_free(papikit_sampler *sampler) {
    papikit_sampler_free(sampler);
    in_steps = 0;
}

/* ---- Regions --------------------------------------------------------------------------------- */

static _Atomic int32_t regions_scope;
static _Thread_local uint64_t noted_until;

int32_t papikit_hs_regions_configure(const char *events, const papikit_options *options) {
    int32_t status = papikit_regions_configure(events, options);
    if (status == PAPIKIT_OK)
        regions_scope = options ? options->scope : PAPIKIT_SCOPE_DEFAULT;
    return status;
}

void papikit_hs_region_begin(const char *name) {
    uint64_t sharings = papikit_hs_sharings();
    if (sharings != noted_until && papikit_region_depth() == 0)
        noted_until = sharings;
    papikit_region_begin(name);
}

void papikit_hs_region_end(const char *name) {
    papikit_region_end(name);
    uint64_t sharings = papikit_hs_sharings();
    if (sharings != noted_until && leaves_out_other_threads(regions_scope))
        papikit_regions_add_note(note_of_runtime().kind, note_of_runtime().text);
    noted_until = sharings;
}
