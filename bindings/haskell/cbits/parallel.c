/* Under +RTS -N, the runtime's other OS threads do part of each parallel collection. A count of one
 * thread lacks that part, so its result gets a note. This needs no hook, and works in GHCi too. */
#include <Rts.h>

#include "papikit.h"
#include "runtime.h"

static const char kind[] = "parallel-collections";
static const char text[] = "other OS threads did part of the garbage collection, which is not "
                           "counted: run with +RTS -qg, or use ProcessScope";

/* The size of a `generation` depends on the runtime, so `generations` cannot be indexed here. */
uint64_t papikit_hs_parallel_collections(void) {
    uint64_t sum = 0;
    for (const generation *at = generations;; at = at->to) {
        sum += at->par_collections;
        if (at->to == at)
            return sum;
    }
}

static bool leaves_out_other_threads(int32_t scope) {
    return scope != PAPIKIT_SCOPE_PROCESS && scope != PAPIKIT_SCOPE_COMMAND;
}

void papikit_hs_note_parallel_collections(papikit_result *result, uint64_t collections) {
    papikit_result_info info = {.size = sizeof info};
    if (collections && papikit_result_describe(result, &info) == PAPIKIT_OK &&
        leaves_out_other_threads(info.scope) &&
        papikit_result_add_note(result, kind, text) == PAPIKIT_OK)
        papikit_result_add_figure(result, "collections", (int64_t)collections);
}

/* ---- Samplers, which stay on one OS thread --------------------------------------------------- */

static _Thread_local uint64_t before_step, in_steps;

void papikit_hs_sampler_begin(papikit_sampler *sampler) {
    before_step = papikit_hs_parallel_collections();
    papikit_sampler_begin(sampler);
}

void papikit_hs_sampler_end(papikit_sampler *sampler) {
    papikit_sampler_end(sampler);
    in_steps += papikit_hs_parallel_collections() - before_step;
}

int32_t papikit_hs_sampler_result(papikit_sampler *sampler, papikit_result **result) {
    int32_t status = papikit_sampler_result(sampler, result);
    if (status == PAPIKIT_OK)
        papikit_hs_note_parallel_collections(*result, in_steps);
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
    uint64_t collections = papikit_hs_parallel_collections();
    if (collections != noted_until && papikit_region_depth() == 0)
        noted_until = collections;
    papikit_region_begin(name);
}

void papikit_hs_region_end(const char *name) {
    papikit_region_end(name);
    uint64_t collections = papikit_hs_parallel_collections();
    if (collections != noted_until && leaves_out_other_threads(regions_scope))
        papikit_regions_add_note(kind, text);
    noted_until = collections;
}
