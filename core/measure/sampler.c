/* Repeated measurement: passes, warm-up, budgets, and subtracting the cost of measuring. */
#include "../base/large_stack.h"
#include "../count/out_of_scope.h"
#include "../count/simulator_troubles.h"
#include "../result/notes.h"
#include "../result/statistics.h"
#include "../result/units.h"
#include "measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RUNS = 1000000, DEFAULT_RUNS = 1000, EMPTY_RUNS = 15, SIMULATED_EMPTY_RUNS = 3 };
enum {
    BASELINE_RUNS = 10,
    SIMULATED_BASELINE_RUNS = 5,
    MOST_SETTLING_CALLS = 30,
    STEADY_CALLS = 2
};

typedef struct series {
    int64_t *values;
    size_t count, capacity;
} series;

/* One event's runs, or with no event the elapsed times. */
typedef struct track {
    const pk_event *event;
    size_t pass, index;
    papikit_value origin; /* of its least exact run */
    int64_t overhead;
    int64_t lowest; /* while settling */
    bool is_noisy;  /* the empty runs differed */
    series counts, gc;
    pk_parts parts; /* summed over the runs */
} track;

struct papikit_sampler {
    papikit_options options;
    papikit_sampling limits;
    papikit_set current;
    int32_t status; /* of the first failure */
    char *failure;
    enum { NOT_BEGUN, BEGUN, ENDED } progress;
    enum { BEFORE, PRIMING, CALIBRATING, WARMING, RECORDING, PROFILING, DONE } phase;
    size_t steps, runs, empty_runs, steady_calls;
    pk_profiled_call *profiled; /* or NULL */
    int64_t phase_began_ns;
    const char *note;
    pk_losses losses;      /* over the recorded runs */
    sim_troubles troubles; /* likewise */
    uint64_t unsplit_collections;
    pk_out_of_scope *out_of_scope; /* during the first pass's recorded runs */
    size_t pass, pass_count, track_count;
    papikit_set passes[PK_MAX_EVENTS];
    track elapsed, tracks[];
};

static bool record(series *list, int64_t value) {
    if (list->count == list->capacity) {
        int64_t *values = realloc(list->values, (2 * list->capacity + 16) * sizeof *values);
        if (!values)
            return false;
        list->values = values;
        list->capacity = 2 * list->capacity + 16;
    }
    list->values[list->count++] = value;
    return true;
}

void papikit_sampler_free(papikit_sampler *self) {
    if (!self)
        return;
    for (size_t i = 0; i < self->pass_count; i++)
        papikit_set_destroy(self->passes[i]);
    for (size_t i = 0; i < self->track_count; i++) {
        free(self->tracks[i].counts.values);
        free(self->tracks[i].gc.values);
    }
    free(self->elapsed.counts.values);
    pk_out_of_scope_free(self->out_of_scope);
    pk_free_profiled_call(self->profiled);
    free(self->failure);
    free(self);
}

static int32_t track_one_pass(papikit_sampler *self) {
    pk_set *set;
    int32_t status = pk_set_claim(self->passes[self->pass_count++], &set);
    if (status)
        return status;
    for (size_t i = 0; i < set->count; i++)
        self->tracks[self->track_count++] =
            (track){.event = set->members[i].counter.event, .index = i};
    self->note = set->note;
    pk_set_release(set);
    return PAPIKIT_OK;
}

static int32_t add_to_pass(papikit_sampler *self, const pk_event *event, size_t pass) {
    uint64_t index;
    int32_t status = papikit_set_size(self->passes[pass], &index);
    if (!status)
        status = papikit_set_add_named(self->passes[pass], event->name);
    if (!status)
        self->tracks[self->track_count++] = (track){.event = event, .pass = pass, .index = index};
    return status;
}

/* Puts the event in the first pass that has room for it. */
static int32_t place_event(papikit_sampler *self, pk_span name) {
    if (self->track_count == PK_MAX_EVENTS)
        return pk_fail(PAPIKIT_ECOUNT, "at most %d events can be sampled", PK_MAX_EVENTS);
    const pk_event *event;
    int32_t status = pk_resolve_event(name, &event);
    if (status)
        return status;
    for (size_t i = 0; i < self->track_count; i++)
        if (self->tracks[i].event == event)
            return pk_fail(PAPIKIT_ECNFLCT, "%s is in the list twice", event->name);
    for (size_t pass = 0; pass < self->pass_count; pass++) {
        status = add_to_pass(self, event, pass);
        if (status != PAPIKIT_ECNFLCT)
            return status;
    }
    status = papikit_set_create(&self->options, &self->passes[self->pass_count]);
    return status ? status : add_to_pass(self, event, self->pass_count++);
}

static int32_t plan_passes(papikit_sampler *self, const char *events) {
    int32_t status = papikit_set_open(events, &self->options, &self->passes[0]);
    if (!status)
        return track_one_pass(self);
    if (status != PAPIKIT_ECNFLCT || !events)
        return status;
    for (pk_span name; pk_next_item(&events, &name);) {
        status = place_event(self, name);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

static int32_t read_limits(const papikit_sampling *given, papikit_sampling *limits) {
    int32_t status = pk_struct_in(limits, sizeof *limits, given);
    if (status)
        return status;
    if (limits->runs > MAX_RUNS || limits->warmup > MAX_RUNS)
        return pk_fail(PAPIKIT_ELIMIT, "at most %d runs can be asked for", MAX_RUNS);
    if (limits->budget_ns < 0)
        return pk_fail(PAPIKIT_EINVAL, "the time budget is negative");
    if (limits->flags & ~(uint64_t)PAPIKIT_SETTLE)
        return pk_fail(PAPIKIT_EINVAL, "the sampling has unknown flags");
    if (!limits->runs && !limits->budget_ns) {
        limits->runs = DEFAULT_RUNS;
        limits->budget_ns = 1000000000;
    }
    limits->runs = limits->runs ? limits->runs : MAX_RUNS;
    return PAPIKIT_OK;
}

int32_t papikit_sampler_open(const char *events, const papikit_options *options,
                             const papikit_sampling *sampling, papikit_sampler **sampler) {
    if (!sampler)
        return pk_null_argument();
    papikit_sampler *self = *sampler = calloc(1, sizeof *self + PK_MAX_EVENTS * sizeof(track));
    if (!self)
        return pk_out_of_memory();
    int32_t status = pk_read_options(options, &self->options);
    if (!status)
        status = read_limits(sampling, &self->limits);
    if (!status)
        status = plan_passes(self, pk_chosen_events(events));
    if (status) {
        papikit_sampler_free(self);
        *sampler = NULL;
        return status;
    }
    pk_target target = pk_target_of(&self->options);
    self->empty_runs = pk_is_simulated(&target) ? SIMULATED_EMPTY_RUNS : EMPTY_RUNS;
    return PAPIKIT_OK;
}

int32_t papikit_sampler_open_for_baseline(const char *events, const papikit_options *options,
                                          const papikit_sampling *sampling,
                                          const papikit_hotspots_options *hotspots,
                                          papikit_sampler **sampler) {
    papikit_sampling limits;
    int32_t status = pk_struct_in(&limits, sizeof limits, sampling);
    if (status)
        return status;
    limits.size = sizeof limits;
    limits.flags |= PAPIKIT_SETTLE;
    if (!limits.runs && !limits.budget_ns)
        limits.runs = pk_is_simulated(&(pk_target){0}) ? SIMULATED_BASELINE_RUNS : BASELINE_RUNS;
    events = pk_chosen_events(events);
    status = papikit_sampler_open(events ? events : "TOT_INS", options, &limits, sampler);
    if (status)
        return status;
    status = pk_plan_profiled_call(hotspots, &(*sampler)->options, &(*sampler)->profiled);
    if (status) {
        papikit_sampler_free(*sampler);
        *sampler = NULL;
    }
    return status;
}

static PK_COLD int32_t remember_failure(papikit_sampler *self, int32_t status) {
    if (!self->status) {
        self->status = status;
        self->failure = strdup(papikit_error_message());
    }
    return status;
}

static bool watches_out_of_scope(const papikit_sampler *self) {
    return self->phase == RECORDING && self->pass == 0;
}

int32_t papikit_sampler_begin(papikit_sampler *self) {
    if (PK_UNLIKELY(!self))
        return pk_null_argument();
    if (PK_UNLIKELY(!self->current || self->progress != NOT_BEGUN))
        return remember_failure(self,
                                pk_fail(PAPIKIT_EORDER, "a sampler's begin must follow next"));
    self->progress = BEGUN;
    if (PK_UNLIKELY(self->phase == PROFILING))
        return pk_begin_profiled_call(self->profiled);
    if (watches_out_of_scope(self))
        pk_out_of_scope_resume(self->out_of_scope);
    int32_t status = papikit_set_start(self->current);
    return PK_UNLIKELY(status) ? remember_failure(self, status) : PAPIKIT_OK;
}

int32_t papikit_sampler_end(papikit_sampler *self) {
    if (PK_UNLIKELY(!self))
        return pk_null_argument();
    int32_t status = PK_UNLIKELY(self->phase == PROFILING)
                         ? pk_end_profiled_call(self->profiled)
                         : papikit_set_stop(self->current, NULL, 0);
    self->progress = ENDED;
    if (watches_out_of_scope(self))
        pk_out_of_scope_pause(self->out_of_scope);
    return PK_UNLIKELY(status) ? remember_failure(self, status) : PAPIKIT_OK;
}

static int64_t less_overhead(int64_t count, int64_t overhead) {
    if (count <= 0)
        return count;
    return count > overhead ? count - overhead : 0;
}

static bool record_event(track *event, const pk_set *set, bool calibrating) {
    papikit_value value = pk_set_value(set, event->index);
    bool counted = value.count != PAPIKIT_NOT_COUNTED;
    if (calibrating)
        return record(&event->counts, counted && !event->event->nature.is_level ? value.count : 0);
    if (!event->counts.count || !counted ||
        (event->origin.quality && value.quality == PAPIKIT_QUALITY_ESTIMATED &&
         !(value.share > event->origin.share)))
        event->origin = value;
    for (size_t kind = 0; kind < PK_MAX_CORE_KINDS; kind++)
        event->parts.counts[kind] += set->members[event->index].parts.counts[kind];
    int64_t net = less_overhead(value.count, event->overhead);
    return record(&event->counts, net) && record(&event->gc, value.gc < net ? value.gc : net);
}

static void sum_losses(pk_losses *sum, pk_losses run) {
    sum->processes += run.processes;
    if (!sum->reason) {
        sum->reason = run.reason;
        sum->source = run.source;
    }
    if (!sum->unchecked)
        sum->unchecked = run.unchecked;
}

static int32_t record_step(papikit_sampler *self) {
    pk_set *set;
    int32_t status = pk_set_claim(self->current, &set);
    if (status)
        return status;
    bool ok = self->pass > 0 ||
              record(&self->elapsed.counts, less_overhead(set->elapsed_ns, self->elapsed.overhead));
    for (track *event = self->tracks; ok && event < self->tracks + self->track_count; event++)
        ok = event->pass != self->pass || record_event(event, set, self->phase == CALIBRATING);
    if (self->phase == RECORDING) {
        sum_losses(&self->losses, pk_set_losses(set));
        sim_add_troubles(&self->troubles, pk_set_troubles(set));
        self->unsplit_collections += pk_unsplit_collections(set);
    }
    pk_set_release(set);
    return ok ? PAPIKIT_OK : pk_out_of_memory();
}

/* A runtime that compiles or caches as it goes makes the first calls dearer. Time is too noisy to
 * show that, and a collection would hide it. */
static int32_t watch_settling(papikit_sampler *self) {
    pk_set *set;
    int32_t status = pk_set_claim(self->current, &set);
    if (status)
        return status;
    self->steady_calls++;
    for (track *event = self->tracks; event < self->tracks + self->track_count; event++) {
        if (event->pass || pk_is_clock(event->event) || event->event->nature.is_level)
            continue;
        papikit_value value = pk_set_value(set, event->index);
        int64_t own = pk_or(value.count, 0) - pk_or(value.gc, 0);
        if (self->steps == 0 || own < event->lowest - event->lowest / 500) {
            event->lowest = own;
            self->steady_calls = 0;
        }
    }
    pk_set_release(set);
    return PAPIKIT_OK;
}

static bool is_warm(const papikit_sampler *self) {
    bool has_settled = !(self->limits.flags & PAPIKIT_SETTLE) ||
                       self->steady_calls >= STEADY_CALLS ||
                       self->steps >= self->limits.warmup + MOST_SETTLING_CALLS;
    return self->steps >= self->limits.warmup && has_settled;
}

static void settle_overhead(track *self) {
    self->overhead = pk_median_of(self->counts.values, self->counts.count);
    self->is_noisy = self->counts.values[0] != self->counts.values[self->counts.count - 1];
    self->counts.count = 0;
}

static bool budget_is_spent(const papikit_sampler *self) {
    int64_t for_each_pass = self->limits.budget_ns / (int64_t)self->pass_count;
    return self->limits.budget_ns && papikit_real_ns() - self->phase_began_ns >= for_each_pass;
}

/* The first pass decides how many runs there are, and the others match it. */
static bool phase_is_over(const papikit_sampler *self) {
    switch (self->phase) {
    case PRIMING:
        return self->steps == 1;
    case CALIBRATING:
        return self->steps == self->empty_runs;
    case WARMING:
        return self->pass > 0 || is_warm(self);
    case PROFILING:
        return !self->profiled || self->steps == 1;
    case RECORDING:
        if (self->pass > 0)
            return self->steps == self->runs;
        return self->steps == self->limits.runs || (self->steps && budget_is_spent(self));
    default:
        return self->phase == BEFORE;
    }
}

static void leave_phase(papikit_sampler *self) {
    if (watches_out_of_scope(self)) {
        pk_out_of_scope_resume(self->out_of_scope);
        pk_out_of_scope_poll(self->out_of_scope);
    }
    if (self->phase == CALIBRATING) {
        for (size_t i = 0; i < self->track_count; i++)
            if (self->tracks[i].pass == self->pass)
                settle_overhead(&self->tracks[i]);
        if (self->pass == 0)
            settle_overhead(&self->elapsed);
    }
    if (self->phase == RECORDING) {
        self->runs = self->steps;
        self->phase = ++self->pass < self->pass_count ? PRIMING : PROFILING;
    } else {
        self->phase++;
    }
    if (self->phase == PROFILING && self->profiled)
        pk_aim_profiled_call(self->profiled, self->tracks[0].origin);
    if (watches_out_of_scope(self)) {
        pk_target target = pk_target_of(&self->options);
        self->out_of_scope = pk_out_of_scope_watch(&target);
        pk_out_of_scope_pause(self->out_of_scope);
    }
    self->phase_began_ns = papikit_real_ns();
    self->steps = 0;
}

int32_t papikit_sampler_next(papikit_sampler *self, int32_t *step) {
    if (!self || !step)
        return pk_null_argument();
    *step = PAPIKIT_STEP_DONE;
    if (!self->status && self->current && self->progress != ENDED)
        remember_failure(self,
                         pk_fail(PAPIKIT_EORDER, "a sampler's step needs a begin and an end"));
    bool is_settling = self->phase == WARMING && self->limits.flags & PAPIKIT_SETTLE;
    if (!self->status && (self->phase == CALIBRATING || self->phase == RECORDING || is_settling)) {
        int32_t status = is_settling ? watch_settling(self) : record_step(self);
        if (status)
            remember_failure(self, status);
    }
    if (self->status)
        return pk_fail(self->status, "%s", self->failure ? self->failure : "out of memory");
    self->steps++;
    while (phase_is_over(self))
        leave_phase(self);
    self->progress = NOT_BEGUN;
    self->current = self->phase == DONE ? 0 : self->passes[self->pass % self->pass_count];
    if (self->phase != DONE)
        *step = self->phase >= WARMING ? PAPIKIT_STEP_WORK : PAPIKIT_STEP_NOTHING;
    return PAPIKIT_OK;
}

static int64_t series_median(const series *list, bool *failed) {
    size_t bytes = list->count * sizeof *list->values;
    int64_t *sorted = malloc(bytes);
    *failed |= !sorted;
    int64_t median = sorted ? pk_median_of(memcpy(sorted, list->values, bytes), list->count) : 0;
    free(sorted);
    return median;
}

static pk_list list_of_series(const series *list) {
    return (pk_list){list->values, (uint32_t)list->count, (uint32_t)list->count};
}

/* A level's runs are doubles of any size, which need one scale. */
static series steps_of_doubles(pk_node *whole, const series *doubles, double *scale) {
    size_t bytes = doubles->count * sizeof *doubles->values;
    int64_t *steps = pk_arena_take(pk_arena_of(whole), bytes);
    if (!steps)
        return *doubles;
    *scale = pk_steps_from_doubles(memcpy(steps, doubles->values, bytes), doubles->count);
    return (series){steps, doubles->count, doubles->count};
}

static void add_track(pk_node *whole, const track *event) {
    pk_value value = pk_value_from(&event->origin, &event->event->nature);
    series counts = event->event->nature.holds_double
                        ? steps_of_doubles(whole, &event->counts, &value.scale)
                        : event->counts;
    if (value.quality) {
        value.count = series_median(&counts, &pk_arena_of(whole)->failed);
        value.gc = series_median(&event->gc, &pk_arena_of(whole)->failed);
        value.overhead = event->overhead;
    }
    if (value.quality && event->counts.count > 1) {
        value.samples = list_of_series(&counts);
        if (value.gc != PK_ABSENT)
            value.gc_samples = list_of_series(&event->gc);
    }
    if (value.count == 0 && event->overhead && event->is_noisy)
        pk_doubt(&value, "the work is too short to tell from the cost of measuring it: repeat it "
                         "inside the function");
    pk_doubt_brief_energy(&value, whole->elapsed_ns);
    pk_split_value(whole, &value, event->parts);
    pk_add_value(whole, &value);
}

static void note_work_left_out(pk_node *whole, const papikit_sampler *self) {
    const pk_out_of_scope_words words = {
        "other threads", self->runs > 1 ? "over all the runs" : "meanwhile", "the scope process",
        "the scope process, with descendants"};
    int64_t measured_ns = 0;
    for (size_t i = 0; i < self->elapsed.counts.count; i++)
        measured_ns += self->elapsed.counts.values[i];
    pk_out_of_scope_note(whole, self->out_of_scope, measured_ns, &words);
}

static void describe_runs(pk_node *whole, const papikit_sampler *self) {
    whole->elapsed_ns = series_median(&self->elapsed.counts, &pk_arena_of(whole)->failed);
    for (const track *event = self->tracks; event < self->tracks + self->track_count; event++)
        add_track(whole, event);
    pk_edit_facts(whole)->runs = (int64_t)self->runs;
    pk_edit_facts(whole)->passes = (int64_t)self->pass_count;
    if (self->options.flags & PAPIKIT_DESCENDANTS)
        pk_edit_facts(whole)->descendants = true;
    if (self->note)
        pk_add_note(whole, PK_NOTE_EVENTS_DROPPED, "%s", self->note);
    note_work_left_out(whole, self);
    pk_note_unsplit_collections(whole, self->unsplit_collections);
    pk_add_losses(whole, self->losses);
    pk_note_simulator_troubles(whole, self->troubles);
    if (self->profiled)
        pk_add_profiled_call(whole, self->profiled);
}

int32_t papikit_sampler_result(papikit_sampler *self, papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_sampler_result, self, result);
    if (!self || !result)
        return pk_null_argument();
    *result = NULL;
    if (self->status)
        return pk_fail(self->status, "%s", self->failure ? self->failure : "out of memory");
    if (self->phase != DONE)
        return pk_fail(PAPIKIT_EORDER, "the sampler has steps left to take");
    pk_node *whole = pk_begin_result(self->options.scope);
    if (whole)
        describe_runs(whole, self);
    return pk_finish_result(whole, result);
}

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
