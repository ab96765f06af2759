/* A sampler's steps. Each pass primes, calibrates on empty calls, and records. The first also warms
 * up, and decides how many runs there are. */
#include "sampler.h"

#include "../source/simulator/simulation.h"

/* Runs that disagree, or leave a verdict open, are doubled until there are this many times more. */
enum { MOST_TIMES_THE_RUNS = 4 };

/* Timing a call takes system calls, so many short ones are timed only if the warm-up slept. */
enum { MOST_CALLS_ALWAYS_TIMED = 64 };

static PK_COLD int32_t remember_failure(papikit_sampler *self, int32_t status) {
    if (!self->status) {
        self->status = status;
        self->failure = strdup(papikit_error_message());
    }
    return status;
}

static int32_t repeat_failure(const papikit_sampler *self) {
    return pk_fail(self->status, "%s", self->failure ? self->failure : "out of memory");
}

/* What is not a count is watched in the first pass alone. */
static bool records_first_pass(const papikit_sampler *self) {
    return self->phase == PK_RECORDING && self->pass == 0;
}

/* ---- One step ---- */

static void end_timed_call(papikit_sampler *self) {
    pk_thread_times now = pk_thread_times_now();
    pk_waiting waited = pk_waiting_between(&self->pace.origin, &self->waiting.began, &now);
    self->waiting.this_run.least_ns += waited.least_ns;
    self->waiting.this_run.most_ns += waited.most_ns;
    /* A busy machine wakes another thread late, and only the luckiest call is free of that. */
    if (waited.least_ns < waited.most_ns && waited.least_ns < self->waiting.luckiest_ns)
        self->waiting.luckiest_ns = waited.least_ns;
}

/* Calibration must count the very instructions that a recorded step does. */
int32_t papikit_sampler_begin(papikit_sampler *self) {
    if (PK_UNLIKELY(!self))
        return pk_null_argument();
    if (PK_UNLIKELY(self->phase == PK_SECONDARY))
        return papikit_sampler_begin(self->secondary);
    if (PK_UNLIKELY(!self->current || self->progress != PK_NOT_BEGUN))
        return remember_failure(self,
                                pk_fail(PAPIKIT_EORDER, "a sampler's begin must follow next"));
    self->progress = PK_BEGUN;
    if (PK_UNLIKELY(self->phase == PK_PROFILING))
        return pk_begin_profiled_call(self->profiled);
    if (records_first_pass(self)) {
        pk_out_of_scope_resume(self->out_of_scope);
        if (self->waiting.is_timed)
            self->waiting.began = pk_thread_times_now();
    }
    self->collected_elsewhere = -pk_instructions_collecting_elsewhere();
    bool was_running = self->is_running;
    self->is_running = self->stays_running;
    int32_t status =
        was_running ? papikit_set_reset(self->current) : papikit_set_start(self->current);
    return PK_UNLIKELY(status) ? remember_failure(self, status) : PAPIKIT_OK;
}

static int32_t read_running_set(papikit_sampler *self) {
    pk_set *set;
    int32_t status = pk_set_claim(self->current, &set);
    if (status)
        return status;
    if (!pk_set_is_running(set) || pk_meter_read(set->thread, set))
        status = pk_fail_lost();
    self->call_ns = pk_set_elapsed(set);
    pk_set_release(set);
    return status;
}

int32_t papikit_sampler_end(papikit_sampler *self) {
    if (PK_UNLIKELY(!self))
        return pk_null_argument();
    if (PK_UNLIKELY(self->phase == PK_SECONDARY))
        return papikit_sampler_end(self->secondary);
    int32_t status = PK_UNLIKELY(self->phase == PK_PROFILING) ? pk_end_profiled_call(self->profiled)
                     : self->is_running                       ? read_running_set(self)
                                        : papikit_set_stop(self->current, NULL, 0);
    self->progress = PK_ENDED;
    self->collected_elsewhere += pk_instructions_collecting_elsewhere();
    if (records_first_pass(self)) {
        if (self->waiting.is_timed)
            end_timed_call(self);
        pk_out_of_scope_pause(self->out_of_scope);
    }
    return PK_UNLIKELY(status) ? remember_failure(self, status) : PAPIKIT_OK;
}

static void add_shortfalls(papikit_sampler *self, const pk_set *set) {
    pk_losses losses = pk_set_losses(set);
    self->losses.processes += losses.processes;
    if (!self->losses.reason) {
        self->losses.reason = losses.reason;
        self->losses.source = losses.source;
    }
    if (!self->losses.unchecked)
        self->losses.unchecked = losses.unchecked;
    sim_add_troubles(&self->troubles, pk_set_troubles(set));
    self->unsplit_collections += pk_unsplit_collections(set);
}

static int32_t take_ended_step(papikit_sampler *self) {
    if (self->phase < PK_WARMING || self->phase > PK_RECORDING)
        return PAPIKIT_OK;
    pk_set *set;
    int32_t status = pk_set_claim(self->current, &set);
    if (status)
        return status;
    if (!self->is_running)
        self->call_ns = set->elapsed_ns;
    if (self->is_secondary)
        self->call_ns = 0;
    if (self->phase == PK_CALIBRATING)
        pk_record_empty_call(self, set);
    else if (self->phase == PK_WARMING && self->is_secondary)
        self->pace.calls++;
    else if (self->phase == PK_WARMING)
        pk_pace_call(&self->pace, pk_call_was_cheaper(self, set));
    else
        pk_record_call(self, set);
    if (self->phase == PK_RECORDING && !self->is_running)
        add_shortfalls(self, set);
    pk_set_release(set);
    return self->arena.failed ? pk_out_of_memory() : PAPIKIT_OK;
}

static void stop_running_set(papikit_sampler *self) {
    pk_set *set;
    int32_t status = papikit_set_stop(self->current, NULL, 0);
    self->is_running = false;
    if (status || (status = pk_set_claim(self->current, &set))) {
        remember_failure(self, status);
        return;
    }
    add_shortfalls(self, set);
    pk_set_release(set);
}

/* ---- Phases ---- */

static bool budget_is_spent(const papikit_sampler *self) {
    int64_t for_each_pass = self->limits.budget_ns / (int64_t)self->pass_count;
    return self->limits.budget_ns && papikit_real_ns() - self->phase_began_ns >= for_each_pass;
}

static bool referee_wants_more_runs(const papikit_sampler *self) {
    papikit_result *so_far;
    if (!self->referee || self->pass_count > 1 || pk_result_of_runs(self, &so_far))
        return false;
    bool wants_more = self->referee->wants_more_runs(self->referee, so_far);
    papikit_result_free(so_far);
    return wants_more;
}

static bool needs_more_runs(const papikit_sampler *self) {
    if (self->limits.flags & PAPIKIT_ONLY_CALLS_ASKED ||
        self->runs >= MOST_TIMES_THE_RUNS * self->limits.runs)
        return false;
    return (self->chose_runs && (pk_instructions_vary(self) || pk_waiting_is_rare(self))) ||
           referee_wants_more_runs(self);
}

static bool first_pass_is_recorded(papikit_sampler *self) {
    if (!self->steps || self->steps % self->calls_a_run)
        return false;
    if (self->is_cold && pk_drop_cold_run(self))
        return false;
    self->runs++;
    pk_record_waiting(self);
    if (self->arena.failed)
        remember_failure(self, pk_out_of_memory());
    if (self->runs == self->planned_runs && needs_more_runs(self))
        self->planned_runs *= 2;
    return self->runs == self->planned_runs || budget_is_spent(self);
}

static bool phase_is_over(papikit_sampler *self) {
    switch (self->phase) {
    case PK_PRIMING:
        return self->steps == 1;
    case PK_CALIBRATING:
        return self->steps == self->empty_runs;
    case PK_WARMING:
        return self->pass > 0 || pk_is_warm(&self->pace, &self->limits);
    case PK_RECORDING:
        return self->pass > 0 ? self->steps == self->runs * self->calls_a_run
                              : first_pass_is_recorded(self);
    case PK_PROFILING:
        return !self->profiled || self->steps == 1;
    case PK_SECONDARY:
        return !self->secondary;
    default:
        return self->phase == PK_BEFORE;
    }
}

static void begin_recording(papikit_sampler *self) {
    if (self->calls_a_run > MOST_CALLS_ALWAYS_TIMED) {
        self->waiting.is_timed =
            self->waiting.is_wanted && pk_sleeps_so_far() != self->pace.origin.sleeps;
    } else if (self->waiting.is_wanted) {
        if (!self->pace.calls)
            self->pace.origin = pk_thread_times_now();
        self->waiting.is_timed = true;
    }
    pk_target target = pk_target_of(&self->options);
    self->out_of_scope = pk_out_of_scope_watch(&target);
    pk_out_of_scope_pause(self->out_of_scope);
}

/* As a phase ends. */
static void limit_warming(papikit_sampler *self) {
    if (self->phase == PK_PRIMING)
        pk_valgrind_request(SIM_REQUEST_BEGIN_WARMING, NULL);
    else if (self->phase == PK_WARMING)
        self->is_cold = pk_valgrind_request(SIM_REQUEST_END_WARMING, NULL) == SIM_INCOMPLETE;
}

static void leave_phase(papikit_sampler *self) {
    if (records_first_pass(self)) {
        pk_out_of_scope_resume(self->out_of_scope);
        pk_out_of_scope_poll(self->out_of_scope);
    }
    if (self->phase == PK_WARMING && self->pass == 0 && self->is_for_baseline &&
        !(self->limits.flags & PAPIKIT_ONLY_CALLS_ASKED))
        self->calls_a_run = pk_calls_for_a_run(&self->pace);
    if (self->warms_briefly)
        limit_warming(self);
    if (self->phase == PK_CALIBRATING)
        pk_settle_overheads(self);
    if (self->phase == PK_RECORDING && self->is_running)
        stop_running_set(self);
    if (self->phase == PK_RECORDING)
        self->phase = ++self->pass < self->pass_count ? PK_PRIMING : PK_PROFILING;
    else
        self->phase++;
    if (self->phase == PK_PROFILING)
        pk_end_bypass(self);
    if (self->phase == PK_PROFILING && self->profiled)
        pk_aim_profiled_call(self->profiled, self->tracks[0].origin);
    if (self->phase == PK_SECONDARY)
        pk_open_secondary_sampler(self);
    if (records_first_pass(self) && !self->is_secondary)
        begin_recording(self);
    self->phase_began_ns = papikit_real_ns();
    self->steps = 0;
}

static int32_t next_secondary_step(papikit_sampler *self, int32_t *step) {
    int32_t status = papikit_sampler_next(self->secondary, step);
    if (status)
        return remember_failure(self, status);
    if (*step != PAPIKIT_STEP_DONE)
        return PAPIKIT_OK;
    pk_end_secondary_sampler(self);
    pk_open_secondary_sampler(self);
    if (self->secondary)
        return next_secondary_step(self, step);
    self->phase = PK_DONE;
    self->current = 0;
    return PAPIKIT_OK;
}

int32_t papikit_sampler_next(papikit_sampler *self, int32_t *step) {
    if (!self || !step)
        return pk_null_argument();
    *step = PAPIKIT_STEP_DONE;
    if (self->phase == PK_SECONDARY)
        return next_secondary_step(self, step);
    if (!self->status && self->current && self->progress != PK_ENDED)
        remember_failure(self,
                         pk_fail(PAPIKIT_EORDER, "a sampler's step needs a begin and an end"));
    int32_t status = self->status ? self->status : take_ended_step(self);
    if (status)
        remember_failure(self, status);
    self->steps++;
    while (!self->status && phase_is_over(self))
        leave_phase(self);
    if (self->status)
        return repeat_failure(self);
    if (self->phase == PK_SECONDARY)
        return next_secondary_step(self, step);
    self->progress = PK_NOT_BEGUN;
    self->current = self->phase == PK_DONE ? 0 : self->passes[self->pass % self->pass_count];
    bool is_empty = self->phase == PK_PRIMING || self->phase == PK_CALIBRATING;
    if (self->phase != PK_DONE)
        *step = is_empty ? PAPIKIT_STEP_NOTHING : PAPIKIT_STEP_WORK;
    return PAPIKIT_OK;
}

int32_t papikit_sampler_begins_run(const papikit_sampler *self) {
    if (!self)
        return 0;
    if (self->phase == PK_SECONDARY)
        return papikit_sampler_begins_run(self->secondary);
    if (self->phase == PK_WARMING)
        return !self->is_for_baseline && !self->is_secondary;
    return self->phase > PK_CALIBRATING &&
           (self->phase != PK_RECORDING || self->steps % self->calls_a_run == 0);
}

int32_t papikit_sampler_result(papikit_sampler *self, papikit_result **result) {
    if (!self || !result)
        return pk_null_argument();
    *result = NULL;
    if (self->status)
        return repeat_failure(self);
    if (self->phase != PK_DONE)
        return pk_fail(PAPIKIT_EORDER, "the sampler has steps left to take");
    return pk_result_of_runs(self, result);
}

/* ---- With a callback ---- */

static void do_nothing(void *context) {
    (void)context;
}

int32_t pk_run_sampler(papikit_sampler *sampler, papikit_work work, void *context,
                       papikit_result **result) {
    int32_t step, status;
    while (!(status = papikit_sampler_next(sampler, &step)) && step != PAPIKIT_STEP_DONE) {
        /* Volatile, so that both are called by the same instructions. */
        volatile papikit_work call = step == PAPIKIT_STEP_WORK ? work : do_nothing;
        if (papikit_sampler_begin(sampler) == PAPIKIT_OK)
            call(context);
        papikit_sampler_end(sampler);
    }
    if (!status)
        status = papikit_sampler_result(sampler, result);
    papikit_sampler_free(sampler);
    return status;
}

int32_t papikit_sample(papikit_work work, void *context, const char *events,
                       const papikit_options *options, const papikit_sampling *sampling,
                       papikit_result **result) {
    if (!work || !result)
        return pk_null_argument();
    *result = NULL;
    papikit_sampler *sampler;
    int32_t status = papikit_sampler_open(events, options, sampling, &sampler);
    return status ? status : pk_run_sampler(sampler, work, context, result);
}

int32_t papikit_profile(papikit_work work, void *context, const char *events,
                        const papikit_options *options, papikit_result **result) {
    const papikit_sampling once = {.size = sizeof once, .runs = 1};
    return papikit_sample(work, context, events, options, &once, result);
}
