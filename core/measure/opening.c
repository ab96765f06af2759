/* Opening and freeing a sampler, and what a baseline's does by default. */
#include "../source/simulator/simulation.h"
#include "sampler.h"

#include <stdlib.h>

enum { MAX_RUNS = 1000000, DEFAULT_RUNS = 1000, EMPTY_RUNS = 15, SIMULATED_EMPTY_RUNS = 3 };
enum { BASELINE_RUNS = 10, SIMULATED_BASELINE_RUNS = 5 };

/* The median of three leaves out a table that happens to grow. A slow function gets one call. */
enum { ALLOCATION_CALLS = 3, ALLOCATION_BUDGET_NS = 200000000 };

void pk_end_secondary_sampler(papikit_sampler *self) {
    if (self->has_borrowed_models)
        pk_valgrind_request(SIM_REQUEST_RETURN_MODELS, NULL);
    self->has_borrowed_models = false;
}

void pk_end_bypass(papikit_sampler *self) {
    if (self->has_bypass)
        pk_valgrind_request(SIM_REQUEST_END_BYPASS, NULL);
    self->has_bypass = false;
}

void papikit_sampler_free(papikit_sampler *self) {
    if (!self)
        return;
    pk_end_bypass(self);
    for (size_t i = 0; i < self->pass_count; i++)
        papikit_set_destroy(self->passes[i]);
    pk_arena_free(&self->arena);
    pk_out_of_scope_free(self->out_of_scope);
    pk_free_profiled_call(self->profiled);
    if (self->splits_other_threads)
        pk_count_collections_elsewhere(false);
    for (size_t i = 0; i < PK_SECONDARIES; i++)
        papikit_sampler_free(self->secondaries[i]);
    pk_end_secondary_sampler(self);
    pk_set_referee(self, NULL);
    free(self->failure);
    free(self);
}

void pk_set_referee(papikit_sampler *sampler, pk_referee *referee) {
    if (sampler->referee)
        sampler->referee->free(sampler->referee);
    sampler->referee = referee;
}

static int32_t read_sampling(const papikit_sampling *given, papikit_sampling *limits) {
    int32_t status = pk_struct_in(limits, sizeof *limits, given);
    if (status)
        return status;
    if (limits->runs > MAX_RUNS || limits->warmup > MAX_RUNS)
        return pk_fail(PAPIKIT_ELIMIT, "at most %d runs can be asked for", MAX_RUNS);
    if (limits->budget_ns < 0)
        return pk_fail(PAPIKIT_EINVAL, "the time budget is negative");
    if (limits->flags >= 2 * (uint64_t)PAPIKIT_ONLY_EVENTS_ASKED)
        return pk_fail(PAPIKIT_EINVAL, "the sampling has unknown flags");
    return PAPIKIT_OK;
}

static void fill_in_limits(papikit_sampler *self) {
    papikit_sampling *limits = &self->limits;
    if (!limits->runs && !limits->budget_ns) {
        limits->runs = DEFAULT_RUNS;
        limits->budget_ns = 1000000000;
    }
    self->planned_runs = limits->runs = limits->runs ? limits->runs : MAX_RUNS;
    pk_target target = pk_target_of(&self->options);
    self->pace.is_simulated = pk_is_simulated(&target);
    self->empty_runs = self->pace.is_simulated ? SIMULATED_EMPTY_RUNS : EMPTY_RUNS;
    self->calls_a_run = 1;
}

int32_t papikit_sampler_open(const char *events, const papikit_options *options,
                             const papikit_sampling *sampling, papikit_sampler **sampler) {
    if (!sampler)
        return pk_null_argument();
    papikit_sampler *self = *sampler = calloc(1, sizeof *self + PK_MAX_EVENTS * sizeof(pk_track));
    if (!self)
        return pk_out_of_memory();
    int32_t status = pk_read_options(options, &self->options);
    if (!status)
        status = read_sampling(sampling, &self->limits);
    if (!status)
        status = pk_plan_passes(self, pk_chosen_events(events));
    if (status) {
        papikit_sampler_free(self);
        *sampler = NULL;
        return status;
    }
    fill_in_limits(self);
    return PAPIKIT_OK;
}

static int32_t price_allocations(papikit_sampler *self) {
    pk_declare_c_allocators();
    self->has_bypass = pk_track_of_event(self, PAPIKIT_TOT_CYC) &&
                       pk_valgrind_request(SIM_REQUEST_BEGIN_BYPASS, NULL) == SIM_OK;
    for (size_t pass = 0; pass < self->pass_count; pass++) {
        pk_set *set;
        int32_t status = pk_set_claim(self->passes[pass], &set);
        if (status)
            return status;
        set->target.prices_allocations = true;
        pk_set_release(set);
    }
    return PAPIKIT_OK;
}

/* A processor's own cycles are too noisy. Simulated ones take ten times as long as instructions, so
 * they get one run. Its instructions show whether that run was like the others. */
static papikit_sampler *open_cycle_sampler(papikit_sampler *self) {
    const pk_track *instructions = pk_track_of_event(self, PAPIKIT_TOT_INS);
    if (!self->pace.is_simulated || !instructions->origin.quality ||
        pk_track_of_event(self, PAPIKIT_TOT_CYC))
        return NULL;
    /* The caches and the predictor start cold, which can take most of even a long call. */
    papikit_sampling plan = {.size = sizeof plan, .runs = 1, .warmup = 1 + self->calls_a_run / 4};
    self->has_borrowed_models = pk_valgrind_request(SIM_REQUEST_BORROW_MODELS, NULL) == SIM_OK;
    papikit_sampler *sampler;
    if (papikit_sampler_open("TOT_CYC,TOT_INS,L3_TCM,BR_MSP", &self->options, &plan, &sampler)) {
        pk_end_secondary_sampler(self);
        return NULL;
    }
    /* A child that began while timing was paused would never resume it. */
    sampler->warms_briefly = self->has_borrowed_models && self->stays_running;
    /* If all calls are alike, there is no occasional work for a whole run to catch. */
    bool are_alike = instructions->dearest - instructions->cheapest <= instructions->cheapest / 50;
    sampler->calls_a_run = are_alike ? (self->calls_a_run + 3) / 4 : self->calls_a_run;
    price_allocations(sampler); /* It fails only for a set that is running. */
    return sampler;
}

static papikit_sampler *open_allocation_sampler(papikit_sampler *self) {
    if (pk_track_of_event(self, PAPIKIT_ALLOC_BYTES) || self->options.pid ||
        self->options.scope == PAPIKIT_SCOPE_COMMAND)
        return NULL;
    papikit_options options = {.size = sizeof options,
                               .flags = self->options.flags & PAPIKIT_SPLIT_GC,
                               .scope = self->options.scope};
    papikit_sampling plan = {
        .size = sizeof plan, .runs = ALLOCATION_CALLS, .budget_ns = ALLOCATION_BUDGET_NS};
    papikit_sampler *sampler;
    if (papikit_sampler_open("ALLOC_BYTES", &options, &plan, &sampler) == PAPIKIT_OK)
        return sampler;
    options.scope = PAPIKIT_SCOPE_THREAD;
    if (papikit_sampler_open("ALLOC_BYTES", &options, &plan, &sampler) == PAPIKIT_OK)
        sampler->secondary_reason = "it is the calling thread's alone, since the runtime has no "
                                    "total for the baseline's scope";
    return sampler;
}

void pk_open_secondary_sampler(papikit_sampler *self) {
    static papikit_sampler *(*const openers[PK_SECONDARIES])(papikit_sampler *) = {
        open_cycle_sampler, open_allocation_sampler};
    self->secondary = NULL;
    /* Only a limit on TOT_INS brings limits on these. */
    if (!self->is_for_baseline || !pk_track_of_event(self, PAPIKIT_TOT_INS) ||
        self->limits.flags & (PAPIKIT_ONLY_CALLS_ASKED | PAPIKIT_ONLY_EVENTS_ASKED))
        return;
    while (!self->secondary && self->secondaries_tried < PK_SECONDARIES) {
        size_t next = self->secondaries_tried++;
        self->secondary = self->secondaries[next] = openers[next](self);
    }
    if (!self->secondary)
        return;
    self->secondary->is_secondary = true;
    self->secondary->stays_running = self->stays_running;
}

static int32_t adapt_to_baseline(papikit_sampler *self, const papikit_hotspots_options *hotspots) {
    int32_t scope = self->options.scope;
    bool is_own_process = !self->options.pid && scope != PAPIKIT_SCOPE_COMMAND;
    self->is_for_baseline = true;
    /* Counters beyond one thread take far longer to open than a small function does to run. */
    self->stays_running = is_own_process && scope != PAPIKIT_SCOPE_CHILDREN;
    /* Waiting for a process that was there before cannot be told from waiting for its work. */
    self->waiting.is_wanted = is_own_process && !(self->options.flags & PAPIKIT_DESCENDANTS);
    self->waiting.luckiest_ns = INT64_MAX;
    self->splits_other_threads = self->pace.is_simulated && scope == PAPIKIT_SCOPE_PROCESS &&
                                 self->options.flags & PAPIKIT_SPLIT_GC &&
                                 pk_track_of_event(self, PAPIKIT_TOT_INS);
    if (self->splits_other_threads)
        pk_count_collections_elsewhere(true);
    int32_t status = self->pace.is_simulated ? price_allocations(self) : PAPIKIT_OK;
    if (status || self->limits.flags & PAPIKIT_NO_HOTSPOTS)
        return status;
    return pk_plan_profiled_call(hotspots, &self->options, &self->profiled);
}

int32_t papikit_sampler_open_for_baseline(const char *events, const papikit_options *options,
                                          const papikit_sampling *sampling,
                                          const papikit_hotspots_options *hotspots,
                                          papikit_sampler **sampler) {
    papikit_options counting;
    papikit_sampling limits;
    int32_t status = pk_struct_in(&counting, sizeof counting, options);
    if (!status)
        status = read_sampling(sampling, &limits);
    if (status)
        return status;
    if (!counting.scope)
        counting.scope = PAPIKIT_SCOPE_PROCESS;
    if (!(limits.flags & PAPIKIT_ONLY_CALLS_ASKED))
        limits.flags |= PAPIKIT_SETTLE | PAPIKIT_WARM_LONG;
    bool chooses_runs = !limits.runs && !limits.budget_ns;
    if (chooses_runs)
        limits.runs = pk_is_simulated(&(pk_target){0}) ? SIMULATED_BASELINE_RUNS : BASELINE_RUNS;
    events = pk_chosen_events(events);
    status = papikit_sampler_open(events ? events : "TOT_INS", &counting, &limits, sampler);
    if (status)
        return status;
    (*sampler)->chose_runs = chooses_runs;
    status = adapt_to_baseline(*sampler, hotspots);
    if (status) {
        papikit_sampler_free(*sampler);
        *sampler = NULL;
    }
    return status;
}
