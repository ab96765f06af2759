/* The typed model of a comparison, and what the files that make one share. */
#ifndef PK_COMPARE_H
#define PK_COMPARE_H

#include "result.h"

typedef struct pk_change {
    papikit_change figures;
    int64_t exact_before, exact_after; /* where all the runs agree; else PK_ABSENT */
} pk_change;

/* A setting on which the two environments differ. A side that lacks it has NULL. */
typedef struct pk_difference {
    const char *name, *before, *after;
} pk_difference;

typedef struct pk_limit {
    const char *event; /* as the old result names it */
    double percent;
} pk_limit;

struct papikit_comparison {
    pk_arena arena;
    double confidence;
    bool without_gc;
    uint64_t failures, inconclusive;
    pk_list limits, changes, differences;
    pk_list notes; /* of const char * */
};

/* limits.c */
PK_INTERNAL int32_t pk_read_limits(papikit_comparison *self, const char *list,
                                   const pk_node *before);
PK_INTERNAL double pk_limit_on(const papikit_comparison *self, const char *event); /* or NaN */

/* comparable.c: refuses results that cannot be compared, and notes what a reader should know. */
PK_INTERNAL int32_t pk_check_comparable(papikit_comparison *self, const pk_node *before,
                                        const pk_node *after);

/* verdict.c. Given a change's place and limit, fills in its figures and its statement. Either value
 * may be NULL, and then only the other's figure is filled in. */
PK_INTERNAL void pk_judge(papikit_comparison *self, pk_change *change, const pk_value *before,
                          const pk_value *after);

#endif
