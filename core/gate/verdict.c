/* The verdict on one event's change.
 *
 * Growth is measured twice. The mean has every run's cost, rare ones included, and Welch's test
 * says whether it moved. But one outlier widens that test until it sees nothing, so the shift of
 * the typical run is tested by ranks as well. Either can fail a change.
 *
 * The simulator adds no noise. Where most of its runs agree, the others are the program's own rare
 * work, and neither test is needed. */
#include "../result/statistics.h"
#include "../result/units.h"
#include "compare.h"

#include <float.h>

/* A change below this prints as 0.00%. */
static const double negligible_percent = 0.005;

/* The z at which a test finds a real change four times in five. */
static const double z_of_power = 0.8416;

/* Runs within this share of their median agree. */
static const double steady_share = 0.005;

enum { MOST_RUNS_ADVISED = 1000000 };

static int64_t gc_of_run(const pk_value *value, size_t run) {
    return run < value->gc_samples.count ? PK_AT(const int64_t, value->gc_samples, run) : value->gc;
}

/* `gc` gets the mean of what was taken off. */
static pk_runs sorted_runs(pk_arena *arena, const pk_value *value, bool without_gc, double *gc) {
    size_t count = value ? pk_runs_of(value) : 0;
    int64_t *counts = pk_arena_take(arena, count * sizeof *counts);
    if (!counts)
        count = 0;
    double collected = 0;
    for (size_t run = 0; run < count; run++) {
        int64_t share = without_gc ? gc_of_run(value, run) : 0;
        counts[run] = (int64_t)((uint64_t)pk_sample_of(value, run) - (uint64_t)share);
        collected += (double)share;
    }
    *gc = without_gc && count ? collected / (double)count : NAN;
    return (pk_runs){counts, pk_statistics_of(counts, count)};
}

/* One of the two measures of growth. */
typedef struct growth {
    double difference, base;
    bool is_real;       /* more than noise; or there are no samples to tell */
    double runs_needed; /* on each side, for the test to see a difference of this size */
} growth;

static double percent_of(double difference, double base) {
    if (difference == 0)
        return 0;
    return base == 0 ? NAN : 100 * difference / base;
}

/* A limit such as 1.15 has no exact double, and a change of just that much must pass. */
static bool is_past(const growth *measured, double limit) {
    return 100 * measured->difference > limit * measured->base * (1 + 4 * DBL_EPSILON);
}

static bool is_negligible(const growth *measured) {
    return fabs(percent_of(measured->difference, measured->base)) < negligible_percent;
}

static growth growth_of_mean(papikit_change *change, const papikit_statistics *old,
                             const papikit_statistics *new, double confidence) {
    growth mean = {new->mean - old->mean, fabs(old->mean), true, 0};
    change->percent = percent_of(mean.difference, mean.base);
    if (old->runs < 2 || new->runs < 2)
        return mean;
    double margin = pk_welch_margin(old, new, confidence);
    mean.is_real = fabs(mean.difference) > margin;
    mean.runs_needed = pow((pk_normal_quantile(confidence) + z_of_power) *
                               hypot(old->stddev, new->stddev) / mean.difference,
                           2);
    if (mean.base == 0)
        return mean;
    /* A count cannot fall by more than all of it. */
    double lowest = old->min >= 0 && new->min >= 0 ? -mean.base : -INFINITY;
    change->low = 100 * fmax(mean.difference - margin, lowest) / mean.base;
    change->high = 100 * (mean.difference + margin) / mean.base;
    return mean;
}

static growth growth_of_typical_run(papikit_change *change, const pk_runs *old, const pk_runs *new,
                                    double confidence) {
    growth typical = {pk_shift_between(old, new), fabs(old->summary.median), true, 0};
    if (old->summary.runs > 1 || new->summary.runs > 1)
        change->shift = percent_of(typical.difference, typical.base);
    if (old->summary.runs < 2 || new->summary.runs < 2)
        return typical;
    pk_rank_test test = pk_mann_whitney(old, new);
    change->p_value = test.p_value;
    typical.is_real = test.p_value < 1 - confidence;
    /* Noether's formula. */
    typical.runs_needed =
        pow((pk_normal_quantile(confidence) + z_of_power) / (test.dominance - 0.5), 2) / 6;
    return typical;
}

static int32_t runs_to_settle(const growth *mean, const growth *typical, double limit,
                              uint64_t runs_so_far) {
    double needed = fmin(is_past(mean, limit) ? mean->runs_needed : INFINITY,
                         is_past(typical, limit) ? typical->runs_needed : INFINITY);
    /* The formulas are for many runs, and too hopeful for few. */
    return (int32_t)fmin(fmax(ceil(needed) + 2, 1.5 * (double)runs_so_far + 1), MOST_RUNS_ADVISED);
}

static const char *plain_statement(const papikit_change *change, const growth *mean,
                                   const growth *typical, bool sampled) {
    bool mean_moved = mean->is_real && mean->difference != 0;
    bool only_typical_fails = change->failed && !(mean_moved && is_past(mean, change->limit));
    if (only_typical_fails)
        return "more in the typical run, though the mean does not show it";
    if (mean->base == 0 && mean_moved)
        return "the baseline is zero, so the change has no percentage";
    if (!change->failed && is_negligible(mean) && is_negligible(typical))
        return sampled ? "the same" : "the same; one run, so no interval";
    if (!sampled)
        return mean->difference > 0 ? "more; one run, so no interval"
                                    : "less; one run, so no interval";
    if (mean_moved)
        return mean->difference > 0 ? "more" : "less";
    if (!typical->is_real || is_negligible(typical))
        return "no change beyond noise";
    return typical->difference > 0 ? "more in the typical run" : "less in the typical run";
}

static bool is_steady(const pk_runs *side) {
    size_t agreeing = 0;
    double median = side->summary.median;
    for (size_t run = 0; run < side->summary.runs; run++)
        agreeing += fabs((double)side->sorted[run] - median) <= steady_share * fabs(median);
    return 2 * agreeing > side->summary.runs;
}

static void judge_runs(papikit_comparison *self, papikit_change *change, const pk_runs *old,
                       const pk_runs *new, bool is_simulated) {
    growth mean = growth_of_mean(change, &old->summary, &new->summary, self->confidence);
    growth typical = growth_of_typical_run(change, old, new, self->confidence);
    bool mean_is_past = is_past(&mean, change->limit);
    bool typical_is_past = is_past(&typical, change->limit);
    if (is_simulated && is_steady(old) && is_steady(new)) {
        mean.is_real |= mean_is_past;
        typical.is_real = true;
    }
    change->failed = (mean_is_past && mean.is_real) || (typical_is_past && typical.is_real);
    change->inconclusive = !change->failed && (mean_is_past || typical_is_past);
    uint64_t old_runs = old->summary.runs, new_runs = new->summary.runs;
    if (!change->inconclusive) {
        change->statement = plain_statement(change, &mean, &typical, old_runs > 1 && new_runs > 1);
        return;
    }
    change->runs_needed =
        runs_to_settle(&mean, &typical, change->limit, old_runs < new_runs ? old_runs : new_runs);
    change->statement = pk_intern_printf(
        &self->arena,
        "inconclusive: %spast the limit, but within noise; about %d runs a side would settle it",
        mean_is_past ? "" : "the typical run is ", change->runs_needed);
}

static int64_t count_if_constant(const papikit_statistics *summary) {
    return summary->runs && summary->min == summary->max ? summary->min : PK_ABSENT;
}

static bool has_gc(const pk_value *value) {
    return !value || value->gc != PK_ABSENT;
}

static const char *with_caveats(papikit_comparison *self, const char *statement,
                                const pk_value *before, const pk_value *after) {
    pk_text text = {0};
    pk_text_add(&text, statement);
    if (before->quality == PAPIKIT_QUALITY_ESTIMATED || after->quality == PAPIKIT_QUALITY_ESTIMATED)
        pk_text_add(&text, "; the counts are estimates");
    if (self->without_gc && (!has_gc(before) || !has_gc(after)))
        pk_text_add(&text, "; the collector's share is not known, and is included");
    return pk_intern_text(&self->arena, &text);
}

static void judge_steps(papikit_comparison *self, pk_arena *scratch, pk_change *change,
                        const pk_value *before, const pk_value *after) {
    papikit_change *figures = &change->figures;
    bool without_gc = self->without_gc && has_gc(before) && has_gc(after);
    pk_runs old = sorted_runs(scratch, before, without_gc, &figures->gc_before);
    pk_runs new = sorted_runs(scratch, after, without_gc, &figures->gc_after);
    figures->before = old.summary.mean;
    figures->after = new.summary.mean;
    change->exact_before = count_if_constant(&old.summary);
    change->exact_after = count_if_constant(&new.summary);
    if (before && after && old.summary.runs && new.summary.runs) {
        judge_runs(self, figures, &old, &new,
                   before->quality == PAPIKIT_QUALITY_SIMULATED &&
                       after->quality == before->quality);
        figures->statement = with_caveats(self, figures->statement, before, after);
    }
}

void pk_judge(papikit_comparison *self, pk_change *change, const pk_value *before,
              const pk_value *after) {
    pk_arena scratch = {0};
    pk_value old = before ? *before : *after, new = after ? *after : *before;
    pk_align_scales(&scratch, (pk_value *[]){&old, &new}, PK_SIDES);
    judge_steps(self, &scratch, change, before ? &old : NULL, after ? &new : NULL);
    pk_arena_end(&scratch, &self->arena.failed);
    change->unit = pk_intern(&self->arena, old.unit);
    if (!old.scale)
        return;
    papikit_change *figures = &change->figures;
    double *amounts[] = {&figures->before, &figures->after, &figures->gc_before,
                         &figures->gc_after};
    for (size_t i = 0; i < PK_COUNT(amounts); i++)
        *amounts[i] = pk_scaled(*amounts[i], old.scale);
    change->exact_before = change->exact_after = PK_ABSENT;
}
