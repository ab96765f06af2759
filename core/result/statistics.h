/* Figures derived from counts: summaries of runs, and metrics. */
#ifndef PK_STATISTICS_H
#define PK_STATISTICS_H

#include "result.h"

/* ---- statistics.c ---- */

/* These two sort `values`. */
PK_INTERNAL papikit_statistics pk_statistics_of(int64_t *values, size_t count);
PK_INTERNAL int64_t pk_median_of(int64_t *values, size_t count);

PK_INTERNAL size_t pk_index_of_largest(const double *values, size_t count); /* the first of ties */

/* A value that was counted but not sampled has one run. */
PK_INTERNAL size_t pk_runs_of(const pk_value *value);
PK_INTERNAL int64_t pk_sample_of(const pk_value *value, size_t run);

/* Sets `failed` when out of memory. */
PK_INTERNAL papikit_statistics pk_value_statistics(const pk_value *value, bool *failed);

/* An event over threads or ranks: its count is their sum, and its samples are their own counts. */
PK_INTERNAL pk_value pk_value_over(pk_arena *arena, pk_list nodes, const pk_value *model);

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
