/* Recording each call's counts, less the cost of measuring. */
#include "../result/statistics.h"
#include "sampler.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define EACH_TRACK_OF_PASS(track, self)                                                            \
    for (pk_track *track = (self)->tracks; track < (self)->tracks + (self)->track_count; track++)  \
        if (track->pass == (self)->pass)
/* NOLINTEND(bugprone-macro-parentheses) */

static void add_to_run(pk_arena *arena, pk_list *runs, bool is_first_call, int64_t amount) {
    if (is_first_call) {
        PK_PUSH(arena, runs, int64_t, amount);
        return;
    }
    int64_t *sum = &PK_AT(int64_t, *runs, runs->count - 1);
    *sum = *sum == PK_ABSENT || amount == PK_ABSENT ? PK_ABSENT : *sum + amount;
}

void pk_record_empty_call(papikit_sampler *self, const pk_set *set) {
    if (self->pass == 0)
        PK_PUSH(&self->arena, &self->elapsed.counts, int64_t, self->call_ns);
    EACH_TRACK_OF_PASS (track, self) {
        int64_t count = pk_or(pk_set_value(set, track->index).count, 0);
        PK_PUSH(&self->arena, &track->counts, int64_t, track->event->nature.is_level ? 0 : count);
    }
}

static void settle_overhead(pk_track *self) {
    int64_t *counts = self->counts.items;
    self->overhead = pk_median_of(counts, self->counts.count);
    self->is_noisy = counts[0] != counts[self->counts.count - 1];
    self->counts.count = 0;
}

void pk_settle_overheads(papikit_sampler *self) {
    EACH_TRACK_OF_PASS (track, self)
        settle_overhead(track);
    if (self->pass == 0)
        settle_overhead(&self->elapsed);
}

static papikit_value value_of_call(const papikit_sampler *self, const pk_track *track,
                                   const pk_set *set) {
    papikit_value value = pk_set_value(set, track->index);
    if (self->splits_other_threads && track->event->code == PAPIKIT_TOT_INS && value.gc >= 0)
        value.gc += self->collected_elsewhere;
    return value;
}

/* A runtime that compiles or caches as it goes makes the first calls dearer. Time is too noisy to
 * show that, and a collection would hide it. */
bool pk_call_was_cheaper(papikit_sampler *self, const pk_set *set) {
    bool was_cheaper = false;
    EACH_TRACK_OF_PASS (track, self) {
        if (pk_is_clock(track->event) || track->event->nature.is_level)
            continue;
        papikit_value value = value_of_call(self, track, set);
        int64_t own = pk_or(value.count, 0) - pk_or(value.gc, 0);
        if (self->pace.calls == 0 || own < track->lowest - track->lowest / 500) {
            track->lowest = own;
            was_cheaper = true;
        }
    }
    return was_cheaper;
}

static int64_t less_overhead(int64_t count, int64_t overhead) {
    if (count <= 0)
        return count;
    return count > overhead ? count - overhead : 0;
}

static void record_event(papikit_sampler *self, pk_track *track, const pk_set *set,
                         bool is_first_call) {
    papikit_value value = value_of_call(self, track, set);
    if (!track->counts.count || value.count == PAPIKIT_NOT_COUNTED ||
        (track->origin.quality && value.quality == PAPIKIT_QUALITY_ESTIMATED &&
         !(value.share > track->origin.share)))
        track->origin = value;
    for (size_t kind = 0; kind < PK_MAX_CORE_KINDS; kind++)
        track->parts.counts[kind] += set->members[track->index].parts.counts[kind];
    if (track->event->nature.is_level && !is_first_call)
        return;
    int64_t net = less_overhead(value.count, track->overhead);
    int64_t own = net - pk_or(value.gc, 0);
    track->cheapest = !track->counts.count || own < track->cheapest ? own : track->cheapest;
    track->dearest = own > track->dearest ? own : track->dearest;
    add_to_run(&self->arena, &track->counts, is_first_call, net);
    add_to_run(&self->arena, &track->gc, is_first_call, value.gc < net ? value.gc : net);
}

void pk_record_call(papikit_sampler *self, const pk_set *set) {
    bool is_first_call = self->steps % self->calls_a_run == 0;
    if (self->pass == 0)
        add_to_run(&self->arena, &self->elapsed.counts, is_first_call,
                   less_overhead(self->call_ns, self->elapsed.overhead));
    EACH_TRACK_OF_PASS (track, self)
        record_event(self, track, set, is_first_call);
}

static int64_t first_run_of(const papikit_sampler *self, int32_t event) {
    return PK_AT(int64_t, pk_track_of_event(self, event)->counts, 0);
}

bool pk_drop_cold_run(papikit_sampler *self) {
    enum { CYCLES_A_LINE_FROM_MEMORY = 250, CYCLES_A_WRONG_BRANCH = 40 }; /* roughly */
    int64_t most_added = CYCLES_A_LINE_FROM_MEMORY * first_run_of(self, PAPIKIT_L3_TCM) +
                         CYCLES_A_WRONG_BRANCH * first_run_of(self, PAPIKIT_BR_MSP);
    self->is_cold = false;
    if (most_added <= first_run_of(self, PAPIKIT_TOT_CYC) * 3 / 100)
        return false;
    EACH_TRACK_OF_PASS (track, self)
        track->counts.count = track->gc.count = 0;
    self->elapsed.counts.count = 0;
    return true;
}

void pk_record_waiting(papikit_sampler *self) {
    if (self->waiting.is_wanted) {
        PK_PUSH(&self->arena, &self->waiting.least, int64_t, self->waiting.this_run.least_ns);
        PK_PUSH(&self->arena, &self->waiting.most, int64_t, self->waiting.this_run.most_ns);
    }
    self->waiting.this_run = (pk_waiting){0};
}

/* Whether a few runs waited for long, which only more runs can tell from a stall of the machine. */
bool pk_waiting_is_rare(const papikit_sampler *self) {
    enum { LONG_WAIT_NS = 1000000 };
    size_t waited = 0;
    PK_EACH (const int64_t, run, self->waiting.least)
        waited += *run >= LONG_WAIT_NS;
    return self->waiting.luckiest_ns && waited && 2 * waited <= self->waiting.least.count;
}

/* Whether one more or one fewer of the dearest run would move the mean by over 0.25%. */
bool pk_instructions_vary(const papikit_sampler *self) {
    for (const pk_track *track = self->tracks; track < self->tracks + self->track_count; track++) {
        if (track->event->code != PAPIKIT_TOT_INS || !track->origin.quality)
            continue;
        int64_t least = INT64_MAX, most = 0, sum = 0;
        for (size_t run = 0; run < track->counts.count; run++) {
            int64_t own =
                PK_AT(int64_t, track->counts, run) - pk_or(PK_AT(int64_t, track->gc, run), 0);
            least = own < least ? own : least;
            most = own > most ? own : most;
            sum += own;
        }
        return most - least > sum / 400;
    }
    return false;
}
