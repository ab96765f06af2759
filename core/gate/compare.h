/* The typed model of a comparison, and what the files that make one share. */
#ifndef PK_COMPARE_H
#define PK_COMPARE_H

#include "../result/functions.h"

#include <math.h>

typedef struct pk_change {
    papikit_change figures;
    int64_t exact_before, exact_after; /* where all the runs agree; else PK_ABSENT */
    const char *unit;                  /* or NULL */
    const char *counted;               /* the event whose counts it has, or NULL */
    bool is_secondary; /* its limit is a default one, which can only add a failure */
    bool is_refused;   /* among folders: its baseline could not be compared */
} pk_change;

/* A setting on which the two environments differ. A side that lacks it has NULL. */
typedef struct pk_difference {
    const char *name, *before, *after;
} pk_difference;

typedef struct pk_limit {
    const char *event; /* as the old result names it, or a secondary cost's name */
    double percent;    /* NaN for "off" */
} pk_limit;

enum { PK_OLD, PK_NEW, PK_SIDES };

typedef struct pk_function_side {
    bool is_present;
    int64_t self_count, calls;
    double spread;
} pk_function_side;

/* The functions of one name and module, on both sides. */
typedef struct pk_function_change {
    const char *name, *module, *file;
    int64_t line;
    pk_function_side sides[PK_SIDES];
    int64_t difference; /* of the own counts */
    double margin;      /* what noise alone could make of it, or NaN if that is unknown */
    bool is_real;       /* not zero, and not within the margin */
    const char *statement;
    /* For a standard library's function: the user's under which it changed most, or NULL. */
    const struct pk_function_change *caller;
    bool has_other_callers; /* that one does not account for the change */
} pk_function_change;

static inline double pk_function_percent(const pk_function_change *change) {
    int64_t before = change->sides[PK_OLD].self_count;
    return before ? 100 * (double)change->difference / (double)before : NAN;
}

/* A line that grew, or a block of edited lines that grew in sum, where it is in the new source. */
typedef struct pk_line_change {
    const pk_function_change *function;
    const char *file;
    int64_t line, last_line;
    int64_t old_line; /* PK_ABSENT if nothing was counted there */
    int64_t before, after;
    const char *statement;
} pk_line_change;

typedef struct pk_profile_change {
    pk_profile profiles[PK_SIDES];
    pk_list functions; /* of pk_function_change */
    pk_list changed; /* pointers to those that differ: the real changes first, the largest first */
    pk_stack_view stacks[PK_SIDES]; /* one tree, with each side's counts */
    pk_list lines;                  /* of pk_line_change, the largest first */
    pk_list sources;                /* of pk_setting: the hash of each of the new side's files */
} pk_profile_change;

/* Among folders of baselines, one that both have. */
typedef struct pk_compared_part {
    const char *name;
    papikit_comparison *comparison;
} pk_compared_part;

struct papikit_comparison {
    pk_arena arena;
    double confidence;
    bool without_gc, insists_without_gc, is_of_baselines, is_of_folders;
    bool has_limits;
    bool has_widened; /* from a thread to its process, which can only overstate a growth */
    uint64_t failures, inconclusive;
    uint64_t checked_in_part; /* the inconclusive changes that are within their limit */
    uint64_t improved;        /* the changes that fell so far that their limit no longer bites */
    uint64_t refused;         /* of folders: the baselines that could not be compared */
    uint64_t skipped; /* of folders: other results and subfolders; inconclusive under a limit */
    pk_list parts;    /* of folders: owned, and pointed into by the changes */
    pk_list limits, changes, differences;
    pk_list notes;                    /* of const char * */
    const pk_profile_change *profile; /* or NULL, unless both sides have functions */
};

/* The exit status of a gate. */
typedef enum pk_gate_verdict { PK_PASSES, PK_FAILS, PK_REFUSED, PK_INCONCLUSIVE } pk_gate_verdict;

static inline pk_gate_verdict pk_verdict_of(const papikit_comparison *self) {
    if (self->refused)
        return PK_REFUSED;
    if (self->failures)
        return PK_FAILS;
    return self->inconclusive ? PK_INCONCLUSIVE : PK_PASSES;
}

/* A whole result that has a name. Between baselines, an event that only one side measured is passed
 * over unless it has a limit, and the collector's share is left out if both have it. */
static inline bool pk_is_baseline(const pk_node *node) {
    return node->name && pk_facts_of(node)->scope > 0;
}

/* A baseline leaves to its caller a stack with less than one part in this many, callees included.
 */
enum { PK_FINEST_BASELINE_STACK = 200 };

/* changes.c */
PK_INTERNAL pk_change pk_blank_change(papikit_comparison *self, const char *path,
                                      const char *event);
PK_INTERNAL void pk_add_change(papikit_comparison *self, const pk_change *change);
/* The change of an event in the whole, outside any region; or NULL. */
PK_INTERNAL papikit_change *pk_total_change(const papikit_comparison *self, const char *event);

/* limits.c. The new side's own limits override those of `list`. */
#define PK_COLLECTOR_COST "collector"
#define PK_WAITING_COST "waiting"
PK_INTERNAL int32_t pk_read_limits(papikit_comparison *self, const char *list,
                                   const pk_node *before, const pk_node *after);
PK_INTERNAL const pk_limit *pk_find_limit(const papikit_comparison *self, const char *event);
PK_INTERNAL double pk_limit_on(const papikit_comparison *self, const char *event); /* or NaN */

/* Whether a list limits anything but the secondary costs. */
PK_INTERNAL bool pk_limits_an_event(const char *list, const pk_node *node);

/* secondary.c: the costs that instructions leave out. The first judges the change of an event that
 * has no limit, if it is one of them, and says so. */
PK_INTERNAL bool pk_judge_secondary_event(papikit_comparison *self, pk_change *change,
                                          const pk_value *before, const pk_value *after);
PK_INTERNAL void pk_add_secondary_changes(papikit_comparison *self, const pk_node *before,
                                          const pk_node *after);

/* unchecked.c: a limit on a count that lacks some of the work has not been checked. */
PK_INTERNAL void pk_doubt_unchecked_changes(papikit_comparison *self, const pk_node *before,
                                            const pk_node *after);

/* differences.c: what a reader should know about the pair. It comes after the changes. */
PK_INTERNAL void pk_note_differences(papikit_comparison *self, const pk_node *before,
                                     const pk_node *after);

/* comparable.c: refuses results that cannot be compared. */
PK_INTERNAL int32_t pk_check_comparable(papikit_comparison *self, const pk_node *before,
                                        const pk_node *after);
PK_INTERNAL PK_PRINTF(2) void pk_add_comparison_note(papikit_comparison *self, const char *format,
                                                     ...);

/* significance.c works on the runs of the two sides. */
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

/* verdict.c. Given a change's place and limit, fills in its figures and its statement. Either value
 * may be NULL, and then only the other's figure is filled in. */
PK_INTERNAL void pk_judge(papikit_comparison *self, pk_change *change, const pk_value *before,
                          const pk_value *after);

/* compare_functions.c */
PK_INTERNAL void pk_compare_functions(papikit_comparison *self, const pk_node *before,
                                      const pk_node *after);

/* library_callers.c: sets each function's `caller`. */
PK_INTERNAL void pk_find_library_callers(papikit_comparison *comparison,
                                         pk_profile_change *profile);

/* compare_lines.c. `positions` has, for each function of a side, that of its change. */
PK_INTERNAL void pk_compare_lines(papikit_comparison *comparison, pk_profile_change *profile,
                                  const pk_node *const nodes[PK_SIDES],
                                  uint32_t *const positions[PK_SIDES]);

/* What a function is matched by. `file` and `order` are set only where several share a name. */
typedef struct pk_function_key {
    const char *name, *module, *file;
    int64_t order;
    bool lacks_file, lacks_line; /* it stands for several that could not be told apart */
} pk_function_key;

/* namesakes.c: a key for each function of each side. `renamed` is from pk_renamed_modules(). */
PK_INTERNAL void pk_key_functions(pk_arena *arena, const pk_node *const nodes[PK_SIDES],
                                  const pk_index *renamed, pk_function_key *keys[PK_SIDES]);

/* function_names.c. The first leaves off what a compiler adds to its copies of a function. The
 * second finds the programs and libraries that were built under another name, by their functions:
 * it gives the new file name of each old one. */
PK_INTERNAL const char *pk_plain_function_name(pk_arena *arena, const char *name);
PK_INTERNAL pk_index pk_renamed_modules(pk_arena *arena, const pk_node *before,
                                        const pk_node *after);

#endif
