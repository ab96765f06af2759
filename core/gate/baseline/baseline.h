/* Baselines: saved measurements with a name, against which a test checks a new one. */
#ifndef PK_BASELINE_H
#define PK_BASELINE_H

#include "../compare.h"

#define PK_BASELINES_VARIABLE "PAPIKIT_BASELINES"
#define PK_ACCEPT_VARIABLE "PAPIKIT_ACCEPT"

/* A baseline's file is a readable part of its name, a dash, and this many digits of a digest. */
enum { PK_DIGEST_DIGITS = 12 };

/* ---- comparison.c ---- */

/* papikit_compare(), but it allows for what only one side measured. If `measured` left work out of
 * its scope, a change within its limit is inconclusive. */
PK_INTERNAL int32_t pk_compare_with_baseline(const pk_node *baseline, const pk_node *measured,
                                             const papikit_compare_options *given,
                                             papikit_comparison **comparison);

/* ---- files.c ---- */

/* NULL if the arena has failed. */
PK_INTERNAL const char *pk_baseline_path(pk_arena *arena, const char *name,
                                         const papikit_baseline_options *options);

/* Makes the folders that are missing. */
PK_INTERNAL int32_t pk_save_baseline(pk_arena *arena, const pk_node *measured, const char *path);

/* ---- summary.c ---- */

/* Each count, and its change if `comparison` is not NULL. */
PK_INTERNAL const char *pk_one_line_of(pk_arena *arena, const pk_node *measured,
                                       const papikit_comparison *comparison);

#endif
