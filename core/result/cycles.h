/* Where the simulator's cycles went: a result's figures `cycles`, which add up to its TOT_CYC. */
#ifndef PK_CYCLES_H
#define PK_CYCLES_H

#include "result.h"

enum { PK_CYCLE_SHARES = 9 };

PK_INTERNAL __attribute__((unused)) const char *pk_cycle_share(size_t index); /* its name */

PK_INTERNAL double pk_all_cycles(const pk_node *node);

/* Adds a line such as "mostly waiting for memory: 81% of cycles", if there are such figures. */
PK_INTERNAL void pk_add_cycles_summary(pk_text *out, const pk_node *node);

#endif
