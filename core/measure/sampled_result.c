/* A sampler's runs as a result, in which every figure is for one call. */
#include "../base/large_stack.h"
#include "../result/notes.h"
#include "../result/statistics.h"
#include "../result/units.h"
#include "sampler.h"

#include <math.h>

/* From here on, rounding a mean to a whole number loses under 0.05%. */
enum { LEAST_ROUNDED = 1000 };

/* The function's own entry and return are subtracted, and a compiler may have left nothing else. */
enum { FEWEST_INSTRUCTIONS_JUDGED = 10 };

/* Divides each run by `calls`, into the result's memory. */
static pk_list runs_over(pk_node *whole, pk_list runs, int64_t calls) {
    pk_list means = {0};
    PK_EACH (const int64_t, run, runs)
        PK_PUSH(pk_arena_of(whole), &means, int64_t,
                calls == 1 || *run == PK_ABSENT ? *run : (*run + calls / 2) / calls);
    return means;
}

static int64_t median_of_list(pk_node *whole, pk_list runs) {
    pk_arena scratch = {0};
    int64_t *sorted = pk_arena_take(&scratch, runs.count * sizeof *sorted);
    int64_t median = 0;
    if (sorted && runs.count)
        median = pk_median_of(memcpy(sorted, runs.items, runs.count * sizeof *sorted), runs.count);
    pk_arena_end(&scratch, &pk_arena_of(whole)->failed);
    return median;
}

/* One page fault in a hundred calls must not be rounded away. */
static bool needs_fractions(const pk_track *track, int64_t calls) {
    bool has_remainder = false, is_small = true;
    PK_EACH (const int64_t, run, track->counts) {
        has_remainder |= *run % calls != 0;
        is_small &= *run < LEAST_ROUNDED * calls;
    }
    return has_remainder && is_small;
}

static void add_track(pk_node *whole, const pk_track *track, int64_t calls,
                      const papikit_sampler *secondary) {
    const pk_nature *nature = &track->event->nature;
    pk_value value = pk_value_from(&track->origin, nature);
    int64_t overhead = track->overhead;
    if (nature->is_level) {
        calls = 1;
    } else if (value.quality && !secondary && !pk_is_clock(track->event) &&
               needs_fractions(track, calls)) {
        value.unit = pk_or_empty(value.unit);
        value.scale = (value.scale ? value.scale : 1) / (double)calls;
        overhead *= calls;
        calls = 1;
    }
    pk_list counts = runs_over(whole, track->counts, calls);
    pk_list gc = runs_over(whole, track->gc, calls);
    if (nature->holds_double) /* A level's runs are doubles of any size, which need one scale. */
        value.scale = pk_steps_from_doubles(counts.items, counts.count);
    if (value.quality) {
        value.count = median_of_list(whole, counts);
        value.gc = median_of_list(whole, gc);
        value.overhead = overhead;
    }
    if (value.quality && counts.count > 1) {
        value.samples = counts;
        if (value.gc != PK_ABSENT)
            value.gc_samples = gc;
    }
    if (value.count == 0 && overhead && track->is_noisy)
        pk_doubt(&value, "the work is too short to tell from the cost of measuring it: repeat it "
                         "inside the function");
    if (secondary) { /* Its few runs are not the result's, and it was given time to warm up. */
        value.secondary = 1;
        value.overhead = PK_ABSENT;
        if (value.quality != PAPIKIT_QUALITY_ESTIMATED)
            value.reason = secondary->secondary_reason;
        value.samples = value.gc_samples = (pk_list){0};
    }
    pk_doubt_brief_energy(&value, whole->elapsed_ns);
    pk_split_value(whole, &value, track->parts);
    pk_add_value(whole, &value);
}

static void note_work_left_out(pk_node *whole, const papikit_sampler *self) {
    const pk_out_of_scope_words words = {
        "other threads", self->runs > 1 ? "over all the runs" : "meanwhile", "the scope process",
        "the scope process, with descendants"};
    int64_t measured_ns = 0;
    PK_EACH (const int64_t, run, self->elapsed.counts)
        measured_ns += *run;
    pk_out_of_scope_note(whole, self->out_of_scope, measured_ns, &words);
}

static void note_if_too_small(pk_node *whole) {
    pk_value value = pk_value_called(whole, "TOT_INS");
    double mean = pk_value_statistics(&value, &pk_arena_of(whole)->failed).mean;
    if (value.quality && pk_scaled(mean, value.scale) < FEWEST_INSTRUCTIONS_JUDGED)
        pk_add_note(whole, PK_NOTE_TOO_SMALL,
                    "a call costs no more than an empty one, which is too small to judge: its work "
                    "may have been optimised away, or be shared between calls");
}

/* To two figures, since no more of them repeat. */
static int64_t roughly(int64_t number) {
    int64_t unit = 1;
    while (number / unit >= 100)
        unit *= 10;
    return (number + unit / 2) / unit * unit;
}

/* The median, which a busy machine moves least. That hides a wait that most runs lack, so there it
 * is the mean, less the longest run: one stall may be the machine's. */
static int64_t typical_wait(pk_node *whole, pk_list runs) {
    int64_t median = median_of_list(whole, runs), sum = 0, longest = 0;
    PK_EACH (int64_t, run, runs) {
        sum += *run;
        longest = *run > longest ? *run : longest;
    }
    return median || !sum ? median : (sum - longest) / (int64_t)runs.count;
}

static void add_waiting_times(pk_node *whole, const papikit_sampler *self) {
    int64_t calls = (int64_t)self->calls_a_run;
    int64_t least = typical_wait(whole, runs_over(whole, self->waiting.least, calls));
    int64_t most = typical_wait(whole, runs_over(whole, self->waiting.most, calls));
    pk_facts *facts = pk_edit_facts(whole);
    facts->waiting_ns =
        roughly(least < self->waiting.luckiest_ns ? least : self->waiting.luckiest_ns);
    if (roughly(most) > facts->waiting_ns)
        facts->blocked_ns = roughly(most);
}

static double mean_call(const papikit_sampler *self, pk_list runs) {
    double sum = 0;
    PK_EACH (const int64_t, run, runs)
        sum += (double)pk_or(*run, 0);
    return sum / (double)(runs.count * self->calls_a_run);
}

static double own_instructions(const papikit_sampler *self) {
    const pk_track *track = pk_track_of_event(self, PAPIKIT_TOT_INS);
    return track ? mean_call(self, track->counts) - mean_call(self, track->gc) : NAN;
}

/* A collection leaves the caches as unrelated data dictates, and the function pays for that. And
 * work that is rarer than a run falls in the secondary's by luck. */
static bool is_typical(const papikit_sampler *secondary, const papikit_sampler *self) {
    const pk_track *track = secondary->tracks;
    if (mean_call(secondary, track->gc) > mean_call(secondary, track->counts) / 4)
        return false;
    double expected = own_instructions(self);
    return !(fabs(own_instructions(secondary) - expected) > expected / 20);
}

static void describe_runs(pk_node *whole, const papikit_sampler *self) {
    int64_t calls = (int64_t)self->calls_a_run;
    whole->elapsed_ns = median_of_list(whole, runs_over(whole, self->elapsed.counts, calls));
    for (size_t i = 0; i < self->track_count; i++)
        add_track(whole, &self->tracks[i], calls, NULL);
    for (size_t i = 0; i < PK_SECONDARIES; i++) {
        const papikit_sampler *secondary = self->secondaries[i];
        if (secondary && is_typical(secondary, self))
            add_track(whole, secondary->tracks, (int64_t)secondary->calls_a_run, secondary);
    }
    pk_facts *facts = pk_edit_facts(whole);
    facts->runs = (int64_t)self->runs;
    facts->passes = (int64_t)self->pass_count;
    if (calls > 1)
        facts->calls_per_run = calls;
    if (self->waiting.is_wanted)
        add_waiting_times(whole, self);
    if (self->options.flags & PAPIKIT_DESCENDANTS)
        facts->descendants = true;
    if (self->note)
        pk_add_note(whole, PK_NOTE_EVENTS_DROPPED, "%s", self->note);
    if (self->is_for_baseline)
        note_if_too_small(whole);
    note_work_left_out(whole, self);
    pk_note_stolen_time(whole);
    if (!self->splits_other_threads || self->track_count > 1)
        pk_note_unsplit_collections(whole, self->unsplit_collections);
    pk_add_losses(whole, self->losses);
    pk_note_simulator_troubles(whole, self->troubles);
    if (self->profiled && self->phase == PK_DONE)
        pk_add_profiled_call(whole, self->profiled);
}

int32_t pk_result_of_runs(const papikit_sampler *self, papikit_result **result) {
    PK_NEED_LARGE_STACK(pk_result_of_runs, self, result);
    pk_node *whole = pk_begin_result(self->options.scope);
    if (whole)
        describe_runs(whole, self);
    return pk_finish_result(whole, result);
}
