/* Recording each call's counts, less the cost of measuring. */
#include "../result/statistics.h"
#include "sampler.h"

#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define EACH_TRACK_OF_PASS(track, self)                                                            \
    for (pk_track *track = (self)->tracks; track < (self)->tracks + (self)->track_count; track++)  \
        if (track->pass == (self)->pass)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool append_to_series(pk_series *list, int64_t value) {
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

static bool add_to_run(pk_series *runs, bool is_first_call, int64_t amount) {
    if (is_first_call)
        return append_to_series(runs, amount);
    int64_t *sum = &runs->values[runs->count - 1];
    *sum = *sum == PK_ABSENT || amount == PK_ABSENT ? PK_ABSENT : *sum + amount;
    return true;
}

bool pk_record_empty_call(papikit_sampler *self, const pk_set *set) {
    bool ok = self->pass > 0 || append_to_series(&self->elapsed.counts, self->call_ns);
    EACH_TRACK_OF_PASS (track, self) {
        int64_t count = pk_or(pk_set_value(set, track->index).count, 0);
        ok = ok && append_to_series(&track->counts, track->event->nature.is_level ? 0 : count);
    }
    return ok;
}

static void settle_overhead(pk_track *self) {
    self->overhead = pk_median_of(self->counts.values, self->counts.count);
    self->is_noisy = self->counts.values[0] != self->counts.values[self->counts.count - 1];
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

static bool record_event(const papikit_sampler *self, pk_track *track, const pk_set *set,
                         bool is_first_call) {
    papikit_value value = value_of_call(self, track, set);
    if (!track->counts.count || value.count == PAPIKIT_NOT_COUNTED ||
        (track->origin.quality && value.quality == PAPIKIT_QUALITY_ESTIMATED &&
         !(value.share > track->origin.share)))
        track->origin = value;
    for (size_t kind = 0; kind < PK_MAX_CORE_KINDS; kind++)
        track->parts.counts[kind] += set->members[track->index].parts.counts[kind];
    if (track->event->nature.is_level && !is_first_call)
        return true;
    int64_t net = less_overhead(value.count, track->overhead);
    return add_to_run(&track->counts, is_first_call, net) &&
           add_to_run(&track->gc, is_first_call, value.gc < net ? value.gc : net);
}

bool pk_record_call(papikit_sampler *self, const pk_set *set) {
    bool is_first_call = self->steps % self->calls_a_run == 0;
    bool ok = self->pass > 0 || add_to_run(&self->elapsed.counts, is_first_call,
                                           less_overhead(self->call_ns, self->elapsed.overhead));
    EACH_TRACK_OF_PASS (track, self)
        ok = ok && record_event(self, track, set, is_first_call);
    return ok;
}

bool pk_record_waiting(papikit_sampler *self) {
    pk_waiting run = self->waiting.this_run;
    self->waiting.this_run = (pk_waiting){0};
    return !self->waiting.is_wanted || (append_to_series(&self->waiting.least, run.least_ns) &&
                                        append_to_series(&self->waiting.most, run.most_ns));
}

/* Whether a few runs waited for long, which only more runs can tell from a stall of the machine. */
bool pk_waiting_is_rare(const papikit_sampler *self) {
    enum { LONG_WAIT_NS = 1000000 };
    size_t waited = 0;
    for (size_t run = 0; run < self->waiting.least.count; run++)
        waited += self->waiting.least.values[run] >= LONG_WAIT_NS;
    return self->waiting.luckiest_ns && waited && 2 * waited <= self->waiting.least.count;
}

/* Whether one more or one fewer of the dearest run would move the mean by over 0.25%. */
bool pk_instructions_vary(const papikit_sampler *self) {
    for (const pk_track *track = self->tracks; track < self->tracks + self->track_count; track++) {
        if (track->event->code != PAPIKIT_TOT_INS || !track->origin.quality)
            continue;
        int64_t least = INT64_MAX, most = 0, sum = 0;
        for (size_t run = 0; run < track->counts.count; run++) {
            int64_t own = track->counts.values[run] - pk_or(track->gc.values[run], 0);
            least = own < least ? own : least;
            most = own > most ? own : most;
            sum += own;
        }
        return most - least > sum / 400;
    }
    return false;
}
