/* --interval: the totals over time. It keeps running totals, so joining two neighbouring intervals
 * is forgetting the reading between them, and what is left still adds up. */
#include "../../count/count.h"
#include "../../result/units.h"
#include "supervise.h"

#include <stdlib.h>

enum { MOST_INTERVALS = 1000, FEWEST_KEPT = 64, MOST_IN_A_JOB = 250000 };

/* The totals at one moment. */
typedef struct snapshot {
    int64_t at_ns;
    pk_reading *readings;
} snapshot;

struct series {
    const session *run;
    papikit_set watched;
    int64_t began_ns, kept_period_ns;
    size_t events, count, capacity;
    snapshot latest, *kept; /* Both begin as the start, which is zero. */
};

static snapshot new_snapshot(const series *self, int64_t at_ns) {
    return (snapshot){at_ns, allocated(calloc(self->events, sizeof(pk_reading)))};
}

/* rusage has a child only once it has been waited for, unless it is asked to look in /proc too. */
static papikit_set set_with_live_children(const session *run) {
    papikit_options counting = run->options->counting;
    counting.scope = PAPIKIT_SCOPE_COMMAND;
    counting.flags |= PAPIKIT_SKIP_UNAVAILABLE;
    char *events = events_of(run->totals, 0);
    papikit_set handle;
    pk_set *set;
    must(papikit_set_open(events, &counting, &handle));
    must(pk_set_claim(handle, &set));
    set->target.descendants = true;
    pk_set_release(set);
    must(papikit_set_start(handle));
    free(events);
    return handle;
}

series *start_series(const session *run) {
    if (!run->options->interval_ns)
        return NULL;
    const pk_set *totals = pk_set_if_running_here(run->totals);
    bool misses_live_children =
        !run->options->pid && counts_through(run->totals, PAPIKIT_SOURCE_RUSAGE);
    size_t share = MOST_IN_A_JOB / (size_t)(run->job.size > 1 ? run->job.size : 1);
    share = share < FEWEST_KEPT ? FEWEST_KEPT : share;
    series *self = allocated(malloc(sizeof *self));
    *self = (series){.run = run,
                     .watched = misses_live_children ? set_with_live_children(run) : run->totals,
                     .began_ns = totals->began_ns,
                     .kept_period_ns = run->options->interval_ns,
                     .events = totals->count,
                     .count = 1,
                     .capacity = share < MOST_INTERVALS ? share : MOST_INTERVALS};
    self->kept = allocated(calloc(self->capacity + 1, sizeof *self->kept));
    self->kept[0] = new_snapshot(self, 0);
    self->latest = new_snapshot(self, 0);
    return self;
}

int ms_until_interval_ends(const series *self) {
    if (!self)
        return -1;
    int64_t period = self->run->options->interval_ns;
    return ms_until(self->began_ns + (self->latest.at_ns / period + 1) * period);
}

static snapshot latest_reading(const series *self, const pk_set *set, int64_t at_ns) {
    snapshot now = new_snapshot(self, at_ns);
    for (size_t i = 0; i < self->events; i++)
        now.readings[i] = set->members[i].counted;
    return now;
}

static pk_value value_between(const pk_set *set, size_t event, snapshot from, snapshot to) {
    const pk_counter *counter = &set->members[event].counter;
    pk_reading part =
        counter->level ? to.readings[event] : pk_minus(to.readings[event], from.readings[event]);
    papikit_value counted = pk_value_of(counter, &part);
    pk_value value = pk_value_from(&counted, &counter->event->nature);
    pk_doubt_brief_energy(&value, to.at_ns - from.at_ns);
    return value;
}

static void set_span(pk_node *interval, snapshot from, snapshot to) {
    interval->elapsed_ns = to.at_ns - from.at_ns;
    pk_edit_facts(interval)->end_ns = to.at_ns;
}

static void show_up_to(series *self, const pk_set *set, snapshot now) {
    pk_node *interval = allocated(pk_empty_result());
    set_span(interval, self->latest, now);
    for (size_t event = 0; event < self->events; event++) {
        pk_value value = value_between(set, event, self->latest, now);
        pk_add_value(interval, &value);
    }
    print_interval(self->run, interval);
    papikit_result_free(interval);
    self->latest.at_ns = now.at_ns;
    memcpy(self->latest.readings, now.readings, self->events * sizeof(pk_reading));
}

/* Keeps the first reading of each period. */
static void keep(series *self, snapshot now) {
    int64_t period = self->kept_period_ns;
    if (now.at_ns / period > self->kept[self->count - 1].at_ns / period)
        self->kept[self->count++] = now;
    else
        free(now.readings);
}

static void join_neighbours(series *self) {
    size_t before = self->count;
    self->kept_period_ns *= 2;
    self->count = 1;
    for (size_t i = 1; i < before; i++)
        keep(self, self->kept[i]);
}

void end_interval_if_due(series *self) {
    if (ms_until_interval_ends(self) != 0)
        return;
    pk_set *set = pk_set_if_running_here(self->watched);
    pk_meter_read(pk_this_thread(), set); /* A failure shows in the values. */
    snapshot now = latest_reading(self, set, papikit_real_ns() - self->began_ns);
    show_up_to(self, set, now);
    keep(self, now);
    while (self->count > self->capacity)
        join_neighbours(self);
}

/* An interval in which the event had no time slice on a counter is taken to have had its mean rate.
 */
static double weight_of(const series *self, const pk_value *parts, size_t event, size_t index) {
    if (parts[index].count != PK_ABSENT)
        return fmax((double)parts[index].count, 0);
    pk_reading all = self->kept[self->count - 1].readings[event];
    int64_t enabled =
        self->kept[index + 1].readings[event].enabled - self->kept[index].readings[event].enabled;
    return all.running > 0 ? (double)all.count * (double)enabled / (double)all.running : 0;
}

/* Estimates are each scaled up by themselves, and so need not add up to the total's. */
static void apportion_total(const series *self, const pk_value *total, size_t event,
                            pk_value *parts) {
    size_t count = self->count - 1;
    double all = 0, so_far = 0;
    for (size_t i = 0; i < count; i++)
        all += weight_of(self, parts, event, i);
    int64_t given = 0;
    for (size_t i = 0; i < count; i++) {
        so_far += weight_of(self, parts, event, i);
        int64_t due = all > 0 ? llround((double)total->count * so_far / all) : 0;
        parts[i] = *total;
        parts[i].count = (i + 1 == count ? total->count : due) - given;
        parts[i].cores = (pk_list){0};
        parts[i].quality = PAPIKIT_QUALITY_ESTIMATED;
        parts[i].reason = "it is a share of the total, in proportion to what was seen meanwhile";
        given = due;
    }
}

static void agree_with_total(const series *self, const pk_value *total, size_t event,
                             pk_value *parts) {
    size_t count = self->count - 1, counted = 0;
    int64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        counted += parts[i].count != PK_ABSENT;
        sum += pk_or(parts[i].count, 0);
    }
    if (total->count == PK_ABSENT) {
        for (size_t i = 0; i < count; i++)
            parts[i] = *total;
    } else if (total->level > 0 || !counted) {
        return;
    } else if (sum != total->count || counted < count) {
        apportion_total(self, total, event, parts);
    } else if (total->quality == PAPIKIT_QUALITY_ESTIMATED) {
        for (size_t i = 0; i < count; i++) {
            parts[i].quality = total->quality;
            parts[i].reason = total->reason;
        }
    }
}

/* A set that lost its counters when the attached process ended is marked not-counted, but its
 * earlier readings are good. */
static void restore_quality(pk_set *set, const pk_node *whole) {
    PK_EACH_VALUE (total, whole)
        if (set->lost && total.count != PK_ABSENT)
            set->members[total_index].counter.quality = total.quality;
}

static void add_intervals(const series *self, const pk_set *set, pk_node *whole) {
    size_t count = self->count - 1;
    pk_list *intervals = &pk_edit_facts(whole)->intervals;
    for (size_t i = 0; i < count; i++)
        set_span(pk_add_node(whole, intervals), self->kept[i], self->kept[i + 1]);
    must(pk_arena_of(whole)->failed ? pk_out_of_memory() : PAPIKIT_OK);
    pk_value *parts = allocated(calloc(self->count, sizeof *parts));
    PK_EACH_VALUE (total, whole) {
        for (size_t i = 0; i < count; i++)
            parts[i] = value_between(set, total_index, self->kept[i], self->kept[i + 1]);
        agree_with_total(self, &total, total_index, parts);
        for (size_t i = 0; i < count; i++)
            pk_add_value(PK_AT(pk_node *, *intervals, i), &parts[i]);
    }
    free(parts);
}

void finish_series(series *self, pk_node *whole) {
    if (!self)
        return;
    if (self->watched != self->run->totals)
        papikit_set_stop(self->watched, NULL, 0);
    if (whole) {
        pk_set *set;
        must(pk_set_claim(self->watched, &set));
        restore_quality(set, whole);
        while (self->count > 1 && self->kept[self->count - 1].at_ns >= whole->elapsed_ns)
            free(self->kept[--self->count].readings);
        self->kept[self->count++] = latest_reading(self, set, whole->elapsed_ns);
        if (whole->elapsed_ns > self->latest.at_ns)
            show_up_to(self, set, self->kept[self->count - 1]);
        add_intervals(self, set, whole);
        pk_set_release(set);
        finish_printing_intervals(whole);
    }
    while (self->count)
        free(self->kept[--self->count].readings);
    free(self->latest.readings);
    free(self->kept);
    free(self);
}
