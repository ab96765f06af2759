/* A running total of what a process's descendants have spent, from the kernel's accounts. */
#ifndef PK_LEDGER_H
#define PK_LEDGER_H

#include "../os/family.h"

typedef struct pk_cost {
    pk_usage usage;
    int64_t cpu_ns; /* finer than the sum of the usage's times */
} pk_cost;

/* Zero, with `root` set, has seen nothing yet. */
typedef struct pk_ledger {
    pid_t root;     /* 0 for the caller's process */
    bool is_closed; /* it follows only the processes that it knows, and no longer the root */
    struct pk_ledger_entry *entries;
    size_t count;
    pk_cost root_reaped;
    pk_cost unclaimed; /* the last known cost of processes that ended, and nobody here waited for */
} pk_ledger;

typedef struct pk_ledger_total {
    pk_cost cost;
    bool is_partial; /* since the last reading a process has ended, or one is hidden */
} pk_ledger_total;

/* Leaves out the children that the root has waited for, which are in the root's own account. False
 * if the descendants cannot be listed. */
PK_INTERNAL bool pk_read_ledger(pk_ledger *self, pk_ledger_total *total);
PK_INTERNAL void pk_free_ledger(pk_ledger *self);

#endif
