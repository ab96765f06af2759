/* Notes: what a reader should know about a result. Code acts on a note's kind and figures. Its
 * sentence is for people, and nothing reads it. */
#ifndef PK_NOTES_H
#define PK_NOTES_H

#include "result.h"

/* The kinds, as saved results spell them, with their figures in backquotes. A test checks that
 * docs/reference/notes.md lists the same. */

/* What was counted */
#define PK_NOTE_GAP "gap"                         /* repeats a gap, for readers of notes alone */
#define PK_NOTE_OTHER_THREADS "other-threads"     /* `cpu_ns` or `instructions` */
#define PK_NOTE_OTHER_PROCESSES "other-processes" /* `cpu_ns` or `instructions` */
#define PK_NOTE_LAZY_RESULT "lazy-result"
#define PK_NOTE_TOO_SMALL "too-small"
#define PK_NOTE_ITERATION_UNCLEAR "iteration-unclear"
#define PK_NOTE_SHARED_PROCESS "shared-process"
#define PK_NOTE_STALE "stale"
#define PK_NOTE_EVENTS_DROPPED "events-dropped"
#define PK_NOTE_PRIVILEGE_UNCHECKED "privilege-unchecked"
#define PK_NOTE_COLLECTOR_ELSEWHERE "collector-elsewhere" /* `collections` */
#define PK_NOTE_STOLEN_TIME "stolen-time"                 /* `percent` */
#define PK_NOTE_HOOK_ON "hook-on"
#define PK_NOTE_COLD_START "cold-start"

/* What only a binding knows of its runtime */
#define PK_NOTE_COMPILER "compiler"       /* `compile_ns`, if it is known */
#define PK_NOTE_OTHER_TASKS "other-tasks" /* `threads`, if their number is known */
#define PK_NOTE_PARALLEL_COLLECTIONS "parallel-collections" /* `collections`, if they are known */

/* Regions */
#define PK_NOTE_REGION_ERROR "region-error"
#define PK_NOTE_REGION_SCOPES "region-scopes"
#define PK_NOTE_REGION_THREADS "region-threads"
#define PK_NOTE_REGIONS_UNAVAILABLE "regions-unavailable"
#define PK_NOTE_REGIONS_RESET "regions-reset"
#define PK_NOTE_PAPI_HL "papi-hl"                   /* `processes` */
#define PK_NOTE_PAPI_HL_LEFT_OUT "papi-hl-left-out" /* `files` */
#define PK_NOTE_TIME_SPAN "time-span"               /* `journals`, `from_unix_s`, `to_unix_s` */

/* Whole programs */
#define PK_NOTE_KILLED "killed" /* `signal` */
#define PK_NOTE_OUTLIVED "outlived"
#define PK_NOTE_THREADS_MISSING "threads-missing" /* `threads`, if their number is known */
#define PK_NOTE_LOADING_MISSED "loading-missed"
#define PK_NOTE_THREADS_SHORT "threads-short"
#define PK_NOTE_INTERVALS_UNPRINTED "intervals-unprinted" /* `intervals` */
#define PK_NOTE_USAGE_PARTIAL "usage-partial"
#define PK_NOTE_USAGE_SIMULATED "usage-simulated"
#define PK_NOTE_JOB_UNNAMED "job-unnamed"
#define PK_NOTE_JOB_SIZE_UNKNOWN "job-size-unknown"

/* The simulator */
#define PK_NOTE_LONG_DOUBLE "long-double"
#define PK_NOTE_ROUNDING_MODE "rounding-mode"
#define PK_NOTE_FLOAT_CONTROLS "float-controls"
#define PK_NOTE_FLOAT_FLAGS "float-flags"
#define PK_NOTE_MEMORY_LIMIT "memory-limit"
#define PK_NOTE_VFORK_WRITES "vfork-writes"
#define PK_NOTE_SYSTEM_CALL "system-call" /* `number` */
#define PK_NOTE_SECCOMP_FILTER "seccomp-filter"
#define PK_NOTE_DESCRIPTOR_LIMIT "descriptor-limit"
#define PK_NOTE_ADDRESS_SPACE "address-space"
#define PK_NOTE_HANDLED_FAULTS "handled-faults"
#define PK_NOTE_CLOCK_WAITED "clock-waited" /* `waited_ns` */
#define PK_NOTE_CLOCK_STALLED "clock-stalled"
#define PK_NOTE_CLOCK_DRIFTED "clock-drifted"           /* `drift_ns` */
#define PK_NOTE_CLOCK_UNREAD "clock-unread"             /* `work_ns` */
#define PK_NOTE_SIMULATED_COUNTERS "simulated-counters" /* `counters`, `without_kernel`, `cold` */
#define PK_NOTE_COUNTERS_REFUSED "counters-refused"     /* `events` */
#define PK_NOTE_PROGRAM_NAME "program-name"             /* only in files of 1.1 */
#define PK_NOTE_SIMULATOR_MESSAGE "simulator-message"

/* Profiles */
#define PK_NOTE_NO_FUNCTIONS "no-functions"
#define PK_NOTE_NO_NAMES "no-names"
#define PK_NOTE_EVENT_REPLACED "event-replaced"
#define PK_NOTE_STACKS_CUT_SHORT "stacks-cut-short" /* `percent` */
#define PK_NOTE_PYTHON_TRAMPOLINES "python-trampolines"
#define PK_NOTE_NOT_SAMPLED "not-sampled"
#define PK_NOTE_SAMPLED_IN_STEP "sampled-in-step"     /* `percent` */
#define PK_NOTE_THREADS_UNSAMPLED "threads-unsampled" /* `threads`, if their number is known */
#define PK_NOTE_TOO_MANY_FUNCTIONS "too-many-functions"
#define PK_NOTE_TOO_MANY_STACKS "too-many-stacks"
#define PK_NOTE_STACKS_TOO_DEEP "stacks-too-deep"
#define PK_NOTE_TRACE_CAVEAT "trace-caveat"

/* Merged results. A note that came from their parts also has the figure `parts`. */
#define PK_NOTE_RUN_FAILED "run-failed" /* `run`, and `exit_status` or `signal` */
#define PK_NOTE_ALL_RUNS_FAILED "all-runs-failed"
#define PK_NOTE_FAILED_RUNS_KEPT "failed-runs-kept" /* `runs` */
#define PK_NOTE_RUNS_STOPPED "runs-stopped"         /* `done`, `wanted` */
#define PK_NOTE_RUNS_NESTED "runs-nested"
#define PK_NOTE_LAST_RUN_THREADS "last-run-threads"
#define PK_NOTE_INTERVALS_LEFT_OUT "intervals-left-out"
#define PK_NOTE_MIXED_PERIODS "mixed-periods"
#define PK_NOTE_PROFILE_APART "profile-apart"
#define PK_NOTE_PROFILE_PARTIAL "profile-partial" /* `ranks` */
#define PK_NOTE_MIXED_COMMANDS "mixed-commands"
#define PK_NOTE_RANKS_WITH_GAPS "ranks-with-gaps"

/* A note of an older file whose sentence upgrade.c does not know. */
#define PK_NOTE_OTHER "other"

typedef struct pk_note {
    const char *kind, *text;
    pk_list figures; /* of pk_figure */
} pk_note;

PK_INTERNAL pk_note pk_note_at(const pk_node *node, size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define PK_EACH_NOTE(note, node)                                                                   \
    for (size_t note##_index = 0, note##_once = 1; note##_once; note##_once = 0)                   \
        for (pk_note note; note##_index < pk_facts_of(node)->notes.count &&                        \
                           (note = pk_note_at(node, note##_index), true);                          \
             note##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool pk_note_is(const pk_note *note, const char *kind) {
    return strcmp(note->kind, kind) == 0;
}

/* The node's first note of a kind. Its `kind` is NULL if there is none. */
PK_INTERNAL pk_note pk_find_note(const pk_node *node, const char *kind);

/* PK_ABSENT if the note has no such figure. */
PK_INTERNAL int64_t pk_note_figure(const pk_note *note, const char *name);

PK_INTERNAL PK_PRINTF(3) void pk_add_note(pk_node *node, const char *kind, const char *format, ...);

/* Gives the node's latest note a figure, or replaces one. */
PK_INTERNAL void pk_set_note_figure(pk_node *node, const char *name, int64_t number);

/* Adds a copy of a note of any result. */
PK_INTERNAL void pk_copy_note(pk_node *node, const pk_note *note);

PK_INTERNAL void pk_remove_notes(pk_node *node, const char *kind);

#endif
