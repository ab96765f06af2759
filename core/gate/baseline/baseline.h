/* Baselines: saved measurements with a name, against which a test checks a new one. */
#ifndef PK_BASELINE_H
#define PK_BASELINE_H

#include "../compare.h"

#define PK_BASELINES_VARIABLE "PAPIKIT_BASELINES"
#define PK_ACCEPT_VARIABLE "PAPIKIT_ACCEPT"
#define PK_ACCEPT_ONLY_VARIABLE "PAPIKIT_ACCEPT_ONLY"
#define PK_INCONCLUSIVE_VARIABLE "PAPIKIT_ALLOW_INCONCLUSIVE"

/* A baseline's file is a readable part of its name, a dash, and this many digits of a digest. */
enum { PK_DIGEST_DIGITS = 12 };

/* An empty file with this ending lies beside a baseline that the latest run failed to renew. */
#define PK_STALE_ENDING ".stale"

/* ---- files.c ---- */

/* NULL if the arena has failed. */
PK_INTERNAL const char *pk_baseline_path(pk_arena *arena, const char *name,
                                         const papikit_baseline_options *options);

/* Makes the folders that are missing. */
PK_INTERNAL int32_t pk_save_baseline(pk_arena *arena, const pk_node *measured, const char *path);

/* Marks a baseline that exists as stale, or takes the mark away. */
PK_INTERNAL void pk_mark_stale(const char *path, bool is_stale);

/* papikit_result_load(), with a note if the file is marked. */
PK_INTERNAL __attribute__((unused)) int32_t pk_load_new_side(const char *path,
                                                             papikit_result **result);

/* ---- rules.c: a check's options, with those of the environment ---- */

typedef struct pk_baseline_rules {
    papikit_baseline_options options;
    const char *name, *path;
    bool all_are_accepted; /* by PAPIKIT_ACCEPT */
    bool must_exist;
} pk_baseline_rules;

/* Its texts are copied to `arena`. */
PK_INTERNAL int32_t pk_read_baseline_rules(pk_arena *arena, const char *name,
                                           const papikit_baseline_options *given,
                                           pk_baseline_rules *rules);

/* Sets `flag` if the variable says yes, and fails if it says neither yes nor no. */
PK_INTERNAL int32_t pk_read_switch(const char *variable, bool *flag);

/* Whether a name is the pattern, or matches it as a shell's would. */
PK_INTERNAL bool pk_name_matches(const char *pattern, const char *name);

/* `measured` is from pk_baseline_of(). */
PK_INTERNAL int32_t pk_compare_by_rules(pk_arena *arena, const pk_baseline_rules *rules,
                                        const pk_node *baseline, const pk_node *measured,
                                        papikit_comparison **comparison);

/* ---- contents.c ---- */

/* What is kept of `result`, with the functions of `profile` unless that is NULL. It lives in
 * `arena`, and points into both. */
PK_INTERNAL const pk_node *pk_baseline_of(pk_arena *arena, const pk_baseline_rules *rules,
                                          const pk_node *result, const pk_node *profile);

/* Whether saving `measured` over `saved` would only add noise to a diff. */
PK_INTERNAL bool pk_is_same_baseline(pk_arena *arena, const pk_node *saved,
                                     const pk_node *measured);

/* ---- names.c: the baselines that this process has checked ---- */

/* Records a check, and says whether an earlier one with its file was of another function. */
PK_INTERNAL bool pk_name_was_taken(const pk_baseline_rules *rules, const pk_node *measured);

/* ---- summary.c ---- */

/* Each count, and its change if `comparison` is not NULL. */
PK_INTERNAL const char *pk_one_line_of(pk_arena *arena, const pk_node *measured,
                                       const papikit_comparison *comparison);

#endif
