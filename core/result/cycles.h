/* Where the simulator's cycles went: a result's figures `cycles`, which add up to its TOT_CYC. */
#ifndef PK_CYCLES_H
#define PK_CYCLES_H

#include "result.h"

enum { PK_CYCLE_SHARES = 9 };

PK_INTERNAL __attribute__((unused)) const char *pk_cycle_share(size_t index); /* its name */

PK_INTERNAL double pk_all_cycles(const pk_node *node);

/* A line such as "mostly waiting for memory: 81% of cycles". The node must have such figures. */
PK_INTERNAL const char *pk_cycles_summary(pk_arena *arena, const pk_node *node);

#endif
