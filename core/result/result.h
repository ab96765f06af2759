/* The typed model of a result, and the builder through which everything fills one.
 *
 * A result is a tree of nodes: the whole, and its ranks, processes, threads and regions. They live
 * in one arena, where each name is stored once. fields.c says how each field is saved and merged.
 *
 * An absent field is PK_ABSENT, NaN, NULL, or for a word or a flag -1. */
#ifndef PK_RESULT_H
#define PK_RESULT_H

#include "../base/arena.h"
#include "../base/nature.h"
#include "../os/job.h"

#define PK_ABSENT PAPIKIT_NOT_COUNTED

enum { PK_MAX_EVENTS_A_NODE = 1024, PK_MAX_JOB_SIZE = 1 << 24 };

typedef struct pk_setting {
    const char *name, *value;
} pk_setting;

typedef struct pk_figure {
    const char *name;
    int64_t number;
} pk_figure;

typedef struct pk_range {
    int64_t first, last;
} pk_range;

/* In every record, `unknown` has the keys of a later release, each with its JSON as the value. */

typedef struct pk_value {
    const char *event, *reason;
    int32_t source, domain, quality;
    int32_t level;      /* 1 for a level, such as a temperature, which does not add up over time */
    int32_t misdefined; /* 1 if it is known to count something else, and so feeds no metric */
    int32_t whole_machine; /* 1 if it counts all of a host, whatever the scope */
    int32_t whole_process; /* likewise */
    int32_t secondary;     /* 1 if a baseline has it unasked, so it gets only a generous limit */
    const char *unit;
    double scale; /* 0 for whole numbers: see units.h. It is not saved, and is in no table */
    int64_t count, self, gc, overhead;
    double share;
    pk_list cores;               /* of pk_figure: each kind of core's part of the count */
    pk_list samples, gc_samples; /* of int64_t, one for each run */
    pk_list unknown;
} pk_value;

/* Across nodes, an event's values mostly differ in these two numbers alone, and share the rest. */
typedef struct pk_stored_value {
    const pk_value *shared;
    int64_t count, self;
} pk_stored_value;

typedef struct pk_hotspot {
    const char *function, *module;
    int64_t samples;
    double share;
    pk_list unknown;
} pk_hotspot;

/* What a node's functions and stacks count, and how. functions.h builds all three. */
typedef struct pk_profile {
    const char *event, *method, *reason;
    int32_t quality;
    int64_t period, samples, lost_samples, throttled_samples;
    int64_t runs; /* the counts are means over these, and the samples are sums */
    pk_list unknown;
} pk_profile;

/* papikit_function describes these. */
typedef struct pk_function {
    const char *name, *module, *file;
    int64_t line, calls, self_count, count;
    int64_t spread; /* the standard deviation of `self_count` over runs */
    pk_list unknown;
} pk_function;

/* papikit_line and lines.h describe these. */
typedef struct pk_line {
    const char *file;
    int64_t line;
    const char *function, *event;
    int64_t count;
    int64_t function_index; /* among the functions of the event's profile */
    int64_t hash;           /* of its text */
    pk_list unknown;
} pk_line;

/* Columns of int64_t. A stack is its parent and one more function, and has that one's own count. */
typedef struct pk_stacks {
    pk_list parents, functions, counts;
    pk_list unknown;
} pk_stacks;

/* papikit_gap describes these. */
typedef struct pk_gap {
    const char *what, *where, *region, *reason;
    int64_t count;
    pk_list unknown;
} pk_gap;

/* What a note has besides its sentence: see notes.h. */
typedef struct pk_note_kind {
    const char *kind;
    pk_list figures; /* of pk_figure */
    pk_list unknown;
} pk_note_kind;

typedef struct pk_imbalance {
    double ratio;
    int64_t slowest_rank;
    int64_t ranks; /* how many it is over */
    pk_list unknown;
} pk_imbalance;

typedef struct pk_thread_imbalance {
    double ratio;
    int64_t threads, slowest_ns, slowest_tid;
    pk_list unknown;
} pk_thread_imbalance;

/* The fields that most regions and threads lack, kept apart so that those stay small. */
typedef struct pk_facts {
    int32_t scope, descendants, complete;
    const char *host, *job;
    int64_t runs, run, passes, job_size, thread_count, period, lost_samples, exit_status, signal;
    pk_list threads, processes, ranks, failed_runs; /* of pk_node * */
    pk_list intervals;                              /* likewise */
    pk_list command, notes;                         /* of const char * */
    pk_list note_kinds;                             /* of pk_note_kind, one for each note */
    pk_list rusage, memory, cycles;                 /* of pk_figure */
    pk_list environment, unknown;                   /* of pk_setting */
    pk_list missing_ranks;                          /* of pk_range */
    pk_list hotspots, functions, lines, gaps;
    pk_list sources;                     /* of pk_setting: the hash of each file of `lines` */
    pk_list profile, stacks;             /* at most one each */
    pk_list other_profiles;              /* of pk_node *: those of another event or method */
    pk_list imbalance, thread_imbalance; /* at most one each */
    const char *fail_over;               /* a baseline's own limits */
    int64_t calls_per_run;
    int64_t waiting_ns, blocked_ns; /* in one call; the second with waiting for others' work */
    int64_t began_ns;          /* by its host's monotonic clock, if it counts the whole machine */
    int64_t end_ns;            /* of an interval, since the start of its run */
    int64_t slowest_thread_ns; /* of a region that is a sum over threads */
} pk_facts;

typedef struct papikit_result {
    struct pk_store *store;
    const char *name;
    int64_t elapsed_ns, calls, discarded, rank, pid, tid;
    pk_list values;  /* of pk_stored_value */
    pk_list regions; /* of pk_node * */
    pk_facts *facts; /* or NULL */
} pk_node;

typedef struct pk_store {
    pk_arena arena;
    pk_node whole;
    pk_facts facts;
    pk_list recent; /* for each position among a node's values, the last `shared` stored there */
} pk_store;

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define PK_EACH_NODE(node, list)                                                                   \
    for (pk_node **node##_at = (list).items, *node;                                                \
         node##_at && node##_at < (pk_node **)(list).items + (list).count &&                       \
         (node = *node##_at, true);                                                                \
         node##_at++)

/* Declares `value`, and its position `value_index`. */
#define PK_EACH_VALUE(value, node)                                                                 \
    for (size_t value##_index = 0, value##_once = 1; value##_once; value##_once = 0)               \
        for (pk_value value; value##_index < (node)->values.count &&                               \
                             (value = pk_value_at(node, value##_index), true);                     \
             value##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- Reading ---- */

static inline int64_t pk_or(int64_t number, int64_t if_absent) {
    return number == PK_ABSENT ? if_absent : number;
}

/* For numbers from 0 up. */
static inline int64_t pk_capped_sum(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline const char *pk_or_empty(const char *text) {
    return text ? text : "";
}

static inline const pk_node *pk_whole_of(const pk_node *node) {
    return &node->store->whole;
}

static inline pk_value pk_value_at(const pk_node *node, size_t index) {
    const pk_stored_value *stored = &PK_AT(const pk_stored_value, node->values, index);
    pk_value value = *stored->shared;
    value.count = stored->count;
    value.self = stored->self;
    return value;
}

/* All absent, for a node that has none. */
PK_INTERNAL const pk_facts *pk_facts_of(const pk_node *node);

/* The position of an event, or -1: by its exact name, and in any spelling. */
PK_INTERNAL int pk_position_of(const pk_node *node, const char *event);
PK_INTERNAL int pk_find_event(const pk_node *node, const char *spelling);

/* By its exact name. If the node lacks it, its `event` is NULL and it is not counted. */
PK_INTERNAL pk_value pk_value_called(const pk_node *node, const char *event);
/* Whether the node or any region below it has a value from the simulator. */
PK_INTERNAL bool pk_has_simulated_counts(const pk_node *node);
/* Whether a region has no counted call to show. */
PK_INTERNAL bool pk_is_blank(const pk_node *region);

/* Cuts `path` back to its first `parent_length` bytes, and adds a region: "solve/sweep". So that no
 * two regions have one path, a backslash goes before each / and \ in a name, and before the name
 * "*", which in a gap means any region. */
PK_INTERNAL void pk_extend_path(pk_text *path, size_t parent_length, const char *name);
PK_INTERNAL const char *pk_path_below(pk_arena *arena, const char *parent_path, const char *name);

/* Whether a thread's row is the sum of many exited threads, which `thread_count` may number. */
static inline bool pk_is_shared_row(const pk_node *member) {
    return member->tid == 0;
}

/* Whether an event counts nanoseconds. */
PK_INTERNAL bool pk_is_time(const char *event);

/* A part has no scope of its own, and counts as a thread. */
static inline int32_t pk_scope_of(const pk_node *node) {
    return pk_facts_of(node)->scope < 0 ? PAPIKIT_SCOPE_THREAD : pk_facts_of(node)->scope;
}
/* Whom a result counts, in words that are equal only for results that count the same. */
PK_INTERNAL const char *pk_scope_words(const pk_node *node);

/* A part answers for its whole. */
PK_INTERNAL bool pk_is_complete(const pk_node *node);

/* ---- Flat rows, for CSV and for the bindings' tables ---- */

typedef struct pk_row {
    const pk_node *member; /* the rank or thread that the row is in; NULL for the result's own */
    const pk_node *node;
    const char *path; /* of its region below the member or the result; else "" */
    pk_value value;
} pk_row;

/* False after the last row. The path is valid until the next call. */
PK_INTERNAL bool pk_next_row(papikit_rows *rows, pk_row *row);

/* ---- Building ----
 *
 * Only the first call and the last can fail. In between, a lack of memory is remembered, and calls
 * give something harmless to write to. Texts are copied, except those assigned straight to a field,
 * which must come from pk_name(). */

/* A result with this host and environment. NULL if out of memory. */
PK_INTERNAL pk_node *pk_begin_result(int32_t scope);

/* A result with every field absent. NULL if out of memory. */
PK_INTERNAL pk_node *pk_empty_result(void);

/* Adds up the gaps and hands the result over, or frees it and fails. `whole` may be NULL. A result
 * may be built on further, and finished again. */
PK_INTERNAL int32_t pk_finish_result(pk_node *whole, papikit_result **result);

static inline pk_arena *pk_arena_of(const pk_node *node) {
    return &node->store->arena;
}

static inline const char *pk_name(const pk_node *node, const char *text) {
    return pk_intern(pk_arena_of(node), text);
}

PK_INTERNAL pk_facts *pk_edit_facts(pk_node *node);

/* Appends a node with no values to one of the lists of `parent`. */
PK_INTERNAL pk_node *pk_add_node(pk_node *parent, pk_list *list);

/* Likewise, but a copy of a node of any result, less what only a whole result has. */
PK_INTERNAL pk_node *pk_add_copy(pk_node *parent, pk_list *list, const pk_node *original);

/* Saves memory when the number of values is known. */
PK_INTERNAL void pk_reserve_values(pk_node *node, size_t count);

/* `counted` has its numbers as the source read them. `nature` is NULL for a plain count. */
PK_INTERNAL pk_value pk_value_from(const papikit_value *counted, const pk_nature *nature);
PK_INTERNAL void pk_add_value(pk_node *node, const pk_value *value);
PK_INTERNAL void pk_copy_values(pk_node *node, const pk_node *original);

/* Makes an exact value an estimate. Any other keeps the reason that it has. */
static inline void pk_doubt(pk_value *value, const char *reason) {
    if (value->quality != PAPIKIT_QUALITY_EXACT)
        return;
    value->quality = PAPIKIT_QUALITY_ESTIMATED;
    value->reason = reason;
}

/* Lowers the quality of the node's counted values from `source`, or with 0 from any source. */
PK_INTERNAL void pk_lower_quality(pk_node *node, int32_t source, int32_t quality,
                                  const char *reason);

/* Makes a result one rank's, or with NULL nobody's. */
PK_INTERNAL void pk_set_job(pk_node *whole, const pk_job *job);

PK_INTERNAL void pk_add_figure(pk_node *node, pk_list *figures, const char *name, int64_t number);

/* Adds up the hotspots of each function, and gives them to the node, hottest first. On entry their
 * `share` is a weight, in any unit. */
PK_INTERNAL void pk_set_hotspots(pk_node *node, pk_list hotspots);

/* ---- Gaps ---- */

#define PK_TOUCHES_TOTALS "totals"
#define PK_TOUCHES_REGIONS "regions"
#define PK_TOUCHES_EVERYTHING "everything"
#define PK_TOUCHES_NOTHING "nothing"

/* Records a gap in a whole result, and makes estimates of the values from `source` (0: any) that
 * it touches: the totals, the summed regions, or both. Add the values first. For a gap that names
 * one region, and for threads, the caller uses pk_lower_quality() with the gap's reason. */
PK_INTERNAL void pk_add_gap(pk_node *whole, pk_gap gap, int32_t source);

/* Makes estimates of the values from `source` in all the regions below a node. */
PK_INTERNAL void pk_lower_regions(const pk_node *node, int32_t source, const char *reason);

/* Only records, for a gap whose values are marked already. */
PK_INTERNAL void pk_record_gap(pk_node *whole, pk_gap gap);

/* Joins gaps that differ only in their count, and puts a line for each among the notes, where
 * programs that know nothing of gaps look. */
PK_INTERNAL void pk_settle_gaps(pk_node *whole);

PK_INTERNAL const char *pk_gap_line(pk_arena *arena, const pk_gap *gap);

PK_INTERNAL void pk_add_missing_ranks_gap(pk_node *whole);

/* Adds to a list of ranges. Numbers must come in order. */
PK_INTERNAL void pk_extend_ranges(pk_arena *arena, pk_list *ranges, int64_t number);
PK_INTERNAL const char *pk_ranges_text(pk_arena *arena, pk_list ranges); /* "3, 100-102" */

/* ---- Older files ---- */

PK_INTERNAL void pk_upgrade_result(pk_node *whole);

/* A journal of 1.1 marks a misdefined value only by its reason, which may be NULL. */
PK_INTERNAL bool pk_was_misdefinition(const char *reason);

/* ---- The environment ---- */

/* Names the model behind simulated counts. */
#define PK_SIMULATOR_SETTING "simulator"

/* How many environment variables a whole program was started with. Its start-up reads each one. */
#define PK_VARIABLES_SETTING "variables"

PK_INTERNAL void pk_add_environment(pk_node *whole);

/* The variables that are set, of those that change what is run or counted, in order of name. */
PK_INTERNAL pk_list pk_recorded_variables(pk_arena *arena);

/* A command line as a list of texts, with *** for each password, token or key in it. */
PK_INTERNAL pk_list pk_masked_command(pk_arena *arena, const char *const *words, size_t count);

PK_INTERNAL const char *pk_setting_in(pk_list settings, const char *name); /* or NULL */

#endif
