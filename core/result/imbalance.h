/* How unevenly a region's elapsed time is spread over ranks, and over threads. */
#ifndef PK_IMBALANCE_H
#define PK_IMBALANCE_H

#include "result.h"

/* The time that one rank, process or thread spent in a region. */
typedef struct pk_load {
    int64_t rank;
    int64_t slowest_ns; /* of its slowest thread */
    int64_t known_ns;   /* the sum over those threads whose own times are known */
    pk_thread_imbalance known;
    bool is_partial; /* it has a gap, so the ratio leaves it out */
} pk_load;

/* The load of a summed region, as far as the region itself records it. */
PK_INTERNAL pk_load pk_load_of(const pk_node *region, int64_t rank);

/* Whether a rank's times cannot stand beside the others', since it has a gap or was killed. */
PK_INTERNAL bool pk_is_partial_rank(const pk_node *rank);

/* These set a region's fields from the loads that it is the sum of. Loads come in order of rank.
 * `ranks` counts the ranks that are not partial, including those that never entered the region. */
PK_INTERNAL void pk_weigh_threads(pk_node *region, pk_list loads);
PK_INTERNAL void pk_weigh_ranks(pk_node *region, pk_list loads, int64_t ranks);

/* Weighs each region of a whole result whose threads account for all of that region's time. */
PK_INTERNAL void pk_weigh_by_thread_rows(pk_node *whole);

#endif
