/* A running total of the time and faults of a process's descendants, from /proc. */
#ifndef PK_TREE_USAGE_H
#define PK_TREE_USAGE_H

#include "family.h"

typedef struct pk_cost {
    pk_usage usage;
    int64_t cpu_ns; /* finer than the sum of the usage's times */
} pk_cost;

/* Zero, with `root` set, has seen nothing yet. */
typedef struct pk_tree_usage {
    pid_t root;     /* 0 for the caller's process */
    bool is_closed; /* it follows only the processes that it knows, and no longer the root */
    struct pk_tree_member *entries;
    size_t count;
    pk_cost root_reaped;
    pk_cost unclaimed; /* the last known cost of processes that ended, and nobody here waited for */
} pk_tree_usage;

typedef struct pk_tree_total {
    pk_cost cost;
    bool is_partial; /* since the last reading a process has ended, or one is hidden */
} pk_tree_total;

/* Leaves out the children that the root has waited for, which are in the root's own account. False
 * if the descendants cannot be listed. */
PK_INTERNAL bool pk_read_tree_usage(pk_tree_usage *self, pk_tree_total *total);
PK_INTERNAL void pk_free_tree_usage(pk_tree_usage *self);

#endif
