/* Figures derived from counts: summaries of runs, tests of a difference, and metrics. */
#ifndef PK_STATISTICS_H
#define PK_STATISTICS_H

#include "result.h"

/* ---- statistics.c ---- */

/* These two sort `values`. */
PK_INTERNAL papikit_statistics pk_statistics_of(int64_t *values, size_t count);
PK_INTERNAL int64_t pk_median_of(int64_t *values, size_t count);

/* A value that was counted but not sampled has one run. */
PK_INTERNAL size_t pk_runs_of(const pk_value *value);
PK_INTERNAL int64_t pk_sample_of(const pk_value *value, size_t run);

/* Sets `failed` when out of memory. */
PK_INTERNAL papikit_statistics pk_value_statistics(const pk_value *value, bool *failed);

/* An event over threads or ranks: its count is their sum, and its samples are their own counts. */
PK_INTERNAL pk_value pk_value_over(pk_arena *arena, pk_list nodes, const pk_value *model);

/* ---- significance.c ---- */

/* One side of a comparison. */
typedef struct pk_runs {
    const int64_t *sorted;
    papikit_statistics summary;
} pk_runs;

/* Half the width of Welch's interval on the difference of two means. */
PK_INTERNAL double pk_welch_margin(const papikit_statistics *a, const papikit_statistics *b,
                                   double confidence);

/* The Mann-Whitney test, in its normal form, corrected for ties and for continuity. */
typedef struct pk_rank_test {
    double p_value;   /* two-sided */
    double dominance; /* the chance that a new run is above an old one, with ties as a half */
} pk_rank_test;
PK_INTERNAL pk_rank_test pk_mann_whitney(const pk_runs *old, const pk_runs *new);

/* The Hodges-Lehmann shift: the median of all differences of a new run and an old one. */
PK_INTERNAL double pk_shift_between(const pk_runs *old, const pk_runs *new);

/* The z that holds `confidence` of the normal distribution between -z and z. */
PK_INTERNAL double pk_normal_quantile(double confidence);

/* ---- metrics.c ---- */

enum { PK_METRICS_AN_EVENT = 8 };
PK_INTERNAL size_t pk_event_metrics(const pk_node *node, const pk_value *value,
                                    papikit_metric metrics[PK_METRICS_AN_EVENT]);

/* Likewise, but plain rates and shares of cores only if they are asked for. */
enum pk_metric_kind {
    PK_METRIC_PLAIN_RATE = 1, /* the count per second, for an event that has no other metric */
    PK_METRIC_CORE_SHARE = 2
};
PK_INTERNAL size_t pk_metrics_of_kinds(const pk_node *node, const pk_value *value, unsigned kinds,
                                       papikit_metric metrics[PK_METRICS_AN_EVENT]);

#endif
