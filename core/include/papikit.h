/* papikit counts what code costs a processor. A count is right, or it says why it is not.
 *
 * Conventions
 * - A function that returns int32_t gives PAPIKIT_OK or a negative status, unless it says
 *   otherwise. After a failure, papikit_error_message() names the cause and the fix.
 * - Every struct begins with `size`. Zero the struct and set `size` to its sizeof before passing
 *   it, in either direction. Zero is each option's default, and NULL options are all defaults.
 * - A function that writes text takes `buffer`, its `capacity`, and `length`, which may be NULL.
 *   It stores the text's length, less the final NUL, in `length`, and gives PAPIKIT_EBUF unless
 *   the text and the NUL fit. Pass NULL and 0 to ask for the length.
 * - A list is read by index from 0. An index past its end gives PAPIKIT_EINVAL.
 * - Text is UTF-8. Strings that the library hands out are never NULL, and last as long as the
 *   process or, when they come from a result, as long as that result.
 * - Threads, thread exit and fork need no call, and a stack of 32 KiB is enough. No function is
 *   async-signal-safe.
 * - This header compiles as C99 and as C++, and does not include papi.h.
 *
 * Beside other code that uses libpapi
 * - papikit accepts a libpapi that someone else has initialised, and never shuts it down.
 * - libpapi runs one event set on a thread. If yours is running, papikit counts through the kernel
 *   instead. While papikit's is running, your PAPI_start() gives PAPI_EISRUN. Setting
 *   PAPIKIT_SOURCES=perf,rusage avoids that.
 * - After another thread calls PAPI_shutdown(), the threads that had used libpapi go on with the
 *   kernel's generic events only. libpapi crashes if it starts its perf_event_uncore component
 *   again, so papikit then leaves that off. Events such as uncore_imc/cas_count_read/ still count.
 *
 * In a program that is set-user-id or set-group-id, or has file capabilities
 * - Loading papikit removes the environment variables that could name a file or a library: those of
 *   papikit, papiex, libpapi, libpfm and libdw. PAPIKIT_EVENTS, PAPIKIT_SOURCES and PAPIKIT_REGIONS
 *   stay. To keep its regions, such a program calls papikit_result_save().
 */
#ifndef PAPIKIT_H
#define PAPIKIT_H

#include <stdint.h>

#include "papikit_event.h"
#include "papikit_status.h"

/* A package that compiles the core into itself defines PAPIKIT_EMBEDDED to hide its symbols. */
#if !defined(__GNUC__)
#define PAPIKIT_API
#elif defined(PAPIKIT_EMBEDDED)
#define PAPIKIT_API __attribute__((visibility("hidden")))
#elif defined(__clang__) || __GNUC__ < 6
#define PAPIKIT_API __attribute__((visibility("default")))
#else
/* Bound at load, which keeps the loader's work out of the first measurement. */
#define PAPIKIT_API __attribute__((visibility("default"), noplt))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Library and errors ---------------------------------------------------------------------- */

/* This header's release. */
#define PAPIKIT_VERSION "1.2.0"

/* The release of the library that is loaded, which may be later than PAPIKIT_VERSION. */
PAPIKIT_API const char *papikit_version(void);

/* Checks the PAPIKIT_SOURCES setting and readies the calling thread. It opens no counter, may be
 * repeated, and is implied by every call that needs it. */
PAPIKIT_API int32_t papikit_init(void);

/* Closes the counters that are kept open between measurements: the calling thread's, and those of
 * regions in the scope PROCESS. */
PAPIKIT_API void papikit_release(void);

/* Destroys every set that the program made, then does papikit_release(). The library stays usable,
 * and libpapi is left initialised because others may be using it. */
PAPIKIT_API void papikit_shutdown(void);

/* The calling thread's latest failure, valid until its next one. */
PAPIKIT_API const char *papikit_error_message(void);

/* "ENOEVNT" for PAPIKIT_ENOEVNT, and "UNKNOWN" for a code that is not in the table. */
PAPIKIT_API const char *papikit_status_name(int32_t status);

/* A few words on a status. papikit_error_message() has the cause of a particular failure. */
PAPIKIT_API const char *papikit_status_description(int32_t status);

/* ---- Counting on any machine ----------------------------------------------------------------- */

/* Does nothing if instructions and cycles count here, on the hardware or under the simulator.
 * Otherwise it replaces the process with the same program under `papikit stat -w --simulate`, with
 * the arguments, environment and working folder that it began with, and returns only on failure.
 * Call it first: whatever comes before it runs twice, though buffered output is written only once.
 * The command is looked for in this library's prefix, and then on PATH. Since 1.2. */
PAPIKIT_API int32_t papikit_simulate(void);

/* The same for an interpreter, which passes NULL or "" for what it does not know. `path` is its
 * script's, or "/dev/stdin". If that is a pipe, `source` is read in its place. `folder` is the
 * working folder at the start, which may have changed before the library was loaded. Since 1.2. */
PAPIKIT_API int32_t papikit_simulate_script(const char *path, const char *source,
                                            const char *folder);

/* The same for a REPL, whose state a restart would lose. It gives PAPIKIT_ENOSUPP instead, with a
 * message that ends in `advice`, or for NULL or "" in the command line to run. Since 1.2. */
PAPIKIT_API int32_t papikit_simulate_session(const char *advice);

/* ---- Values and options ---------------------------------------------------------------------- */

/* Stands for "no number" wherever a count would be. Buffers of doubles get NaN instead. */
#define PAPIKIT_NOT_COUNTED INT64_MIN

/* What did the counting: libpapi, perf_event_open(), getrusage() or the simulator (VALGRIND). */
enum papikit_source {
    PAPIKIT_SOURCE_NONE = 0,
    PAPIKIT_SOURCE_PAPI = 1,
    PAPIKIT_SOURCE_PERF = 2,
    PAPIKIT_SOURCE_RUSAGE = 3,
    PAPIKIT_SOURCE_VALGRIND = 4,
    PAPIKIT_SOURCE_MIXED = 5,  /* a sum over threads or ranks whose sources differed */
    PAPIKIT_SOURCE_RUNTIME = 6 /* an allocator's own totals; since 1.2 */
};

/* The processor modes that are counted. The default is user mode, except where an event or its
 * source cannot keep to that: the value then says what was counted. Any other domain is honoured or
 * refused. */
enum papikit_domain {
    PAPIKIT_DOMAIN_DEFAULT = 0,
    PAPIKIT_DOMAIN_USER = 1,
    PAPIKIT_DOMAIN_KERNEL = 2,
    PAPIKIT_DOMAIN_ALL = 3
};

/* How far a count can be trusted. A value's `reason` says why it is missing or estimated. */
enum papikit_quality {
    PAPIKIT_QUALITY_NOT_COUNTED = 0,
    PAPIKIT_QUALITY_EXACT = 1,
    PAPIKIT_QUALITY_ESTIMATED = 2,
    PAPIKIT_QUALITY_SIMULATED = 3
};

/* The threads and processes that are counted. */
enum papikit_scope {
    PAPIKIT_SCOPE_DEFAULT = 0,  /* THREAD, or PROCESS when a pid is given */
    PAPIKIT_SCOPE_THREAD = 1,   /* the thread that starts the set */
    PAPIKIT_SCOPE_CHILDREN = 2, /* plus the threads and processes that it starts meanwhile */
    PAPIKIT_SCOPE_PROCESS = 3,  /* plus the threads that already exist */
    PAPIKIT_SCOPE_COMMAND = 4   /* only the programs it launches meanwhile, from their exec on */
};

/* The word for a source in saved results, such as "perf"; "" for a number outside the enum. */
PAPIKIT_API const char *papikit_source_name(int32_t source);

/* The word for a domain, such as "user"; "" for a number outside the enum. */
PAPIKIT_API const char *papikit_domain_name(int32_t domain);

/* The word for a quality, such as "not-counted"; "" for a number outside the enum. */
PAPIKIT_API const char *papikit_quality_name(int32_t quality);

/* The word for a scope, such as "thread"; "" for a number outside the enum. */
PAPIKIT_API const char *papikit_scope_name(int32_t scope);

/* The bits of papikit_options.flags. */
enum papikit_flag {
    PAPIKIT_SKIP_UNAVAILABLE = 1, /* an event that cannot count is not-counted, not an error */
    PAPIKIT_MULTIPLEX = 2,        /* share the counters in turns, and estimate */
    PAPIKIT_SPLIT_GC = 4,         /* keep the collector's share: see papikit_gc_begin() */
    PAPIKIT_DESCENDANTS = 8       /* since 1.1. With the scope PROCESS, also the child processes
                                     that already exist, and theirs; else PAPIKIT_ECOMBO */
};

/* How to count. For example: {.size = sizeof options, .scope = PAPIKIT_SCOPE_PROCESS}. */
typedef struct papikit_options {
    uint32_t size;
    uint32_t flags; /* papikit_flag bits */
    int32_t scope;
    int32_t domain;
    int64_t pid; /* count this process, or with THREAD or CHILDREN this thread, not the caller */
} papikit_options;

/* Bits that tell a value from a plain count of the measured code's work. Since 1.1. */
enum papikit_trait {
    PAPIKIT_TRAIT_FRACTIONAL = 1,    /* such as energy: integers have it rounded, doubles whole */
    PAPIKIT_TRAIT_LEVEL = 2,         /* a present amount, such as a temperature */
    PAPIKIT_TRAIT_WHOLE_PROCESS = 4, /* it counts the whole process, whatever the scope */
    PAPIKIT_TRAIT_WHOLE_MACHINE = 8  /* it counts the whole machine, whatever the scope */
};

/* One event's count and where it came from. An absent number is PAPIKIT_NOT_COUNTED. */
typedef struct papikit_value {
    uint32_t size;
    int32_t source;
    int32_t domain;
    int32_t quality;
    int64_t count;      /* for a sample, the median; for a region, with its inner regions */
    int64_t self;       /* a region's count without its inner regions */
    int64_t gc;         /* the collector's share of count */
    int64_t overhead;   /* what a sampler subtracted from each run */
    double share;       /* of the time that an estimate was counted, 0 to 1; else NaN */
    const char *event;  /* its name in the table, or a native event's as given */
    const char *reason; /* why the count is missing or inexact; else "" */
    double amount;      /* since 1.1, as is all below. `count` with its fraction, or NaN */
    double self_amount;
    double gc_amount;
    const char *unit; /* such as "Joules"; "" for a plain count */
    int64_t traits;   /* papikit_trait bits */
} papikit_value;

/* ---- Event sets ------------------------------------------------------------------------------ */

/* A handle. Zero, and a handle that was destroyed, give PAPIKIT_ENOEVST for ever.
 *
 * Any number of sets may run on a thread, nested or overlapping. A running set belongs to the
 * thread that started it: others get PAPIKIT_ETHREAD, and a forked child PAPIKIT_EFORKED. When
 * that thread exits, the set stops and keeps its counts. A set holds up to 384 events. */
typedef uint64_t papikit_set;

/* Makes an empty set. */
PAPIKIT_API int32_t papikit_set_create(const papikit_options *options, papikit_set *set);

/* Makes a set of the comma-separated `events`. With none (NULL or blank) it takes PAPIKIT_EVENTS,
 * or else the default events that count here. On failure `*set` is zero. A set for each block is
 * cheap, because each thread keeps its counters open. */
PAPIKIT_API int32_t papikit_set_open(const char *events, const papikit_options *options,
                                     papikit_set *set);

/* Frees the set, running or not, from any thread. */
PAPIKIT_API int32_t papikit_set_destroy(papikit_set set);

/* Appends a papikit_event, after trying it. An event that is already in the set, or does not fit
 * beside the others, gives PAPIKIT_ECNFLCT. Adding, removing and clearing give PAPIKIT_EISRUN on a
 * running set. */
PAPIKIT_API int32_t papikit_set_add(papikit_set set, int32_t event);

/* Appends an event in any spelling, or a comma-separated list: all are added or none. */
PAPIKIT_API int32_t papikit_set_add_named(papikit_set set, const char *events);

/* Removes one event; PAPIKIT_EINVAL if it is not in the set. */
PAPIKIT_API int32_t papikit_set_remove(papikit_set set, int32_t event);

/* As papikit_set_remove(), for an event in any spelling. */
PAPIKIT_API int32_t papikit_set_remove_named(papikit_set set, const char *event);

/* Removes every event. */
PAPIKIT_API int32_t papikit_set_clear(papikit_set set);

/* The number of events in the set. */
PAPIKIT_API int32_t papikit_set_size(papikit_set set, uint64_t *size);

/* The position of an event, in any spelling; PAPIKIT_ENOEVNT if it is not in the set. */
PAPIKIT_API int32_t papikit_set_find(papikit_set set, const char *event, uint64_t *index);

/* An event with its count as of the latest read, accum or stop. It reads no counter. */
PAPIKIT_API int32_t papikit_set_value(papikit_set set, uint64_t index, papikit_value *value);

/* Wall time from the start or the latest reset until the stop, or until now. */
PAPIKIT_API int32_t papikit_set_elapsed_ns(papikit_set set, int64_t *elapsed_ns);

/* Counts from zero. PAPIKIT_EISRUN if it runs; PAPIKIT_EINVAL if it is empty; PAPIKIT_ECNFLCT if
 * its events do not fit beside those of the thread's running sets, which carry on unharmed. */
PAPIKIT_API int32_t papikit_set_start(papikit_set set);

/* Stores a count for each event: zeros before the first start, the final counts after a stop.
 * A `length` below the set's size gives PAPIKIT_EBUF, with no effect. */
PAPIKIT_API int32_t papikit_set_read(papikit_set set, int64_t *counts, uint64_t length);

/* As papikit_set_read(), but keeps the fractions of events such as energy. */
PAPIKIT_API int32_t papikit_set_read_f64(papikit_set set, double *counts, uint64_t length);

/* Adds the counts to `sums` and resets the set, in one reading. The sum of an event with fractions
 * becomes PAPIKIT_NOT_COUNTED. */
PAPIKIT_API int32_t papikit_set_accum(papikit_set set, int64_t *sums, uint64_t length);

/* As papikit_set_accum(), and also for events with fractions. */
PAPIKIT_API int32_t papikit_set_accum_f64(papikit_set set, double *sums, uint64_t length);

/* Takes the counts back to zero, running or not. */
PAPIKIT_API int32_t papikit_set_reset(papikit_set set);

/* Stops, and stores the final counts unless `counts` is NULL. PAPIKIT_ENOTRUN if it is stopped. */
PAPIKIT_API int32_t papikit_set_stop(papikit_set set, int64_t *counts, uint64_t length);

/* A runtime calls this before each garbage collection, on the collecting thread. Until
 * papikit_gc_end(), that thread's running PAPIKIT_SPLIT_GC sets also count into `gc`. Pairs may
 * nest, and with no such set they do nothing. Neither call allocates or sets the error message. */
PAPIKIT_API void papikit_gc_begin(void);

/* Ends the collection that papikit_gc_begin() announced. */
PAPIKIT_API void papikit_gc_end(void);

/* A runtime with green threads calls this when another of them takes over the calling thread, which
 * begins as task 0. A set in thread scope then counts only while the task that started it is the
 * current one. Like the calls above, it never allocates. It leaves regions alone: a papikit_task
 * looks after both. */
PAPIKIT_API void papikit_task_switch(uint64_t task);

/* ---- Allocations ----------------------------------------------------------------------------- */

/* ALLOC_BYTES and ALLOC_COUNT come from a reader that a language's binding registers. Without one
 * they are those of malloc, which is counted only under `papikit stat`. Since 1.2. */
enum papikit_allocations_flag {
    PAPIKIT_ALLOCATIONS_COUNT = 1,  /* the reader knows the number of allocations too */
    PAPIKIT_ALLOCATIONS_PROCESS = 2 /* it takes the scope PROCESS, as well as THREAD */
};

/* What a papikit_allocation_reader says of the totals that it stored. */
enum papikit_reading {
    PAPIKIT_READING_EXACT = 0,
    PAPIKIT_READING_SHARED = 1,  /* other threads add to this thread's totals, if there are any */
    PAPIKIT_READING_PARTIAL = 2, /* the totals may lack some allocations */
    PAPIKIT_READING_NONE = 3     /* there are no totals */
};

/* Stores two running totals, the bytes and then the number, less the binding's own. It returns a
 * papikit_reading, and must not allocate. It also runs when a counting thread exits, but never
 * for papikit_gc_begin() or _end(): the collector's share is zero. */
typedef int32_t (*papikit_allocation_reader)(int32_t scope, int64_t *totals);

/* Gets 1 before counting starts and -1 after it stops, on any thread. The totals need to advance
 * only while the sum is above zero. */
typedef void (*papikit_allocation_watcher)(int32_t change);

/* Makes `reader` the source of ALLOC_BYTES and ALLOC_COUNT. Call it once, before any set is made.
 * `watcher` may be NULL, and `flags` has papikit_allocations_flag bits. */
PAPIKIT_API void papikit_allocations_register(papikit_allocation_reader reader,
                                              papikit_allocation_watcher watcher, uint32_t flags);

/* ---- Results --------------------------------------------------------------------------------- */

/* What a scope, a sampler, regions, hotspots or a whole program measured. A result never changes,
 * so threads may share it. One that comes back through `papikit_result **` is yours to free; one
 * through `const papikit_result **` is a part that lives as long as its parent. */
typedef struct papikit_result papikit_result;

/* The set's counts as a result. A running set is read first. */
PAPIKIT_API int32_t papikit_set_result(papikit_set set, papikit_result **result);

/* Frees a result and all its parts. NULL is ignored. */
PAPIKIT_API void papikit_result_free(papikit_result *result);

/* What a result is of, and how long its lists are. A number that does not apply is -1. */
typedef struct papikit_result_info {
    uint32_t size;
    int32_t scope;
    const char *name; /* of a region or a thread; else "" */
    int64_t elapsed_ns;
    int64_t calls;     /* of a region */
    int64_t discarded; /* calls of a region that were not counted; the notes say why */
    int64_t runs;      /* of a sampler */
    int64_t rank;
    int64_t pid;
    int64_t tid;
    int64_t lost_samples; /* overflows that are in no hotspot */
    uint64_t values;      /* from here on, the lengths of the lists below */
    uint64_t metrics;
    uint64_t regions;
    uint64_t threads;
    uint64_t hotspots;
    uint64_t notes;
    uint64_t gaps; /* since 1.1, as is all below */
    uint64_t environment;
    int64_t complete;   /* 1 if nothing that should have been counted is missing; else 0 */
    uint64_t functions; /* the length of their list */
    uint64_t intervals; /* likewise */
    int64_t end_ns;     /* of an interval, since its run began */
    uint64_t lines;     /* the length of their list. Since 1.2 */
} papikit_result_info;

/* Fills in `info`, whose lengths bound the `index` of the calls below. */
PAPIKIT_API int32_t papikit_result_describe(const papikit_result *result,
                                            papikit_result_info *info);

/* One event's count and its origin. Events are in the order that they were asked for. */
PAPIKIT_API int32_t papikit_result_value(const papikit_result *result, uint64_t index,
                                         papikit_value *value);

/* The position of an event, in any spelling; PAPIKIT_ENOEVNT if it is not in the result. */
PAPIKIT_API int32_t papikit_result_find(const papikit_result *result, const char *event,
                                        uint64_t *index);

/* The spread of one event's count over repeated runs. */
typedef struct papikit_statistics {
    uint64_t size;
    uint64_t runs;
    int64_t min;
    int64_t max;
    double median;
    double mean;
    double stddev; /* of the sample; NaN for one run */
} papikit_statistics;

/* Over the runs of the value at `index`. A count that was not sampled is one run. A value that was
 * not counted has none, and no numbers. */
PAPIKIT_API int32_t papikit_result_statistics(const papikit_result *result, uint64_t index,
                                              papikit_statistics *statistics);

/* Each run's count, in order; `length` must cover papikit_statistics.runs. */
PAPIKIT_API int32_t papikit_result_samples(const papikit_result *result, uint64_t index,
                                           int64_t *counts, uint64_t length);

/* As papikit_result_samples(), but keeps fractions. Since 1.1. */
PAPIKIT_API int32_t papikit_result_samples_f64(const papikit_result *result, uint64_t index,
                                               double *amounts, uint64_t length);

/* A figure derived from the counts. One with a missing input or a zero divisor is left out. */
typedef struct papikit_metric {
    uint64_t size;
    double value;
    const char *event; /* the count that it is printed beside */
    const char *unit;  /* such as "insn per cycle" */
    char name[288];    /* unique in the result, such as "ipc" or "PAGE_FAULTS_per_second" */
} papikit_metric;

/* One of the result's derived metrics. */
PAPIKIT_API int32_t papikit_result_metric(const papikit_result *result, uint64_t index,
                                          papikit_metric *metric);

/* The regions directly inside a result, a thread or a region. */
PAPIKIT_API int32_t papikit_result_region(const papikit_result *result, uint64_t index,
                                          const papikit_result **region);

/* One thread's own counts and regions. */
PAPIKIT_API int32_t papikit_result_thread(const papikit_result *result, uint64_t index,
                                          const papikit_result **thread);

/* The counts over time of `papikit stat --interval`, in order. They add up to the totals.
 * Since 1.1. */
PAPIKIT_API int32_t papikit_result_interval(const papikit_result *result, uint64_t index,
                                            const papikit_result **interval);

/* The samples that fell in one native symbol. papikit_function has more, and a demangled name. */
typedef struct papikit_hotspot {
    uint64_t size;
    const char *function; /* "?" where no symbol covers the address */
    const char *module;   /* the file that holds it */
    int64_t samples;
    double share; /* of the recorded samples, 0 to 1 */
} papikit_hotspot;

/* The profile's hotspots, hottest first. */
PAPIKIT_API int32_t papikit_result_hotspot(const papikit_result *result, uint64_t index,
                                           papikit_hotspot *hotspot);

/* A function of a profile, whether that was sampled, simulated or traced. Since 1.1. */
typedef struct papikit_function {
    uint32_t size;
    int32_t quality;    /* of `self_count`. Under the simulator, `count` is an estimate */
    int64_t line;       /* where it is defined; -1 if unknown */
    int64_t calls;      /* -1 if unknown */
    int64_t self_count; /* without its callees. Over repeats, this and `count` are means */
    int64_t count;      /* with its callees, counting recursion once */
    const char *name;   /* "?" where no symbol covers the code */
    const char *module; /* the program or library that holds it, or a Python module's name */
    const char *file;   /* its source; "" if unknown */
    const char *event;  /* what the counts are of */
} papikit_function;

/* The profile's functions, hottest first by `self_count`, and one event after another if the
 * simulator profiled several. PAPIKIT_FORMAT_FOLDED gives the stacks. */
PAPIKIT_API int32_t papikit_result_function(const papikit_result *result, uint64_t index,
                                            papikit_function *function);

/* What a function counted itself at one line of its source. A function has all of its lines, which
 * add up to its `self_count`, or none. Since 1.2. */
typedef struct papikit_line {
    uint64_t size;
    int64_t line; /* 0 for code that the compiler gave no line */
    int64_t count;
    const char *file;
    const char *function; /* the innermost, where functions are inlined */
    const char *event;
} papikit_line;

/* The profile's source lines, hottest first, and one event after another. */
PAPIKIT_API int32_t papikit_result_line(const papikit_result *result, uint64_t index,
                                        papikit_line *line);

/* A line on something that is missing or went wrong. */
PAPIKIT_API int32_t papikit_result_note(const papikit_result *result, uint64_t index,
                                        const char **note);

/* A note's kind, such as "other-threads". Programs go by the kind and the figures, which
 * docs/reference/notes.md lists. The sentence is for people, and may change in any release. Since
 * 1.2. */
PAPIKIT_API int32_t papikit_result_note_kind(const papikit_result *result, uint64_t index,
                                             const char **kind);

/* A note's figure, such as "cpu_ns"; PAPIKIT_NOT_COUNTED if the note lacks it. Since 1.2. */
PAPIKIT_API int32_t papikit_result_note_figure(const papikit_result *result, uint64_t index,
                                               const char *name, int64_t *figure);

/* The names of a note's figures, by `position` from 0: "" past the last. Since 1.2. */
PAPIKIT_API int32_t papikit_result_note_figure_name(const papikit_result *result, uint64_t index,
                                                    uint64_t position, const char **name);

/* Adds a note on what only a binding knows, such as the kind "lazy-result". Only for a result that
 * is yours to free, before any other thread has it. Since 1.2. */
PAPIKIT_API int32_t papikit_result_add_note(papikit_result *result, const char *kind,
                                            const char *text);

/* Adds a figure to the note that was added last. Since 1.2. */
PAPIKIT_API int32_t papikit_result_add_figure(papikit_result *result, const char *name,
                                              int64_t figure);

/* Something that should have been counted, and was not. The values that it touches are not exact,
 * and the result is not complete. Gaps add up when results merge. */
typedef struct papikit_gap {
    uint64_t size;
    int64_t count;      /* how many are missing */
    const char *what;   /* a word such as "process", "rank", "call" or "ending" */
    const char *where;  /* what it touches: "totals", "regions", "everything" or "nothing" */
    const char *region; /* with "regions", the one region's path, or else "". A last part of "*"
                         * stands for calls that got no region of their own */
    const char *reason;
} papikit_gap;

/* One of the result's gaps. */
PAPIKIT_API int32_t papikit_result_gap(const papikit_result *result, uint64_t index,
                                       papikit_gap *gap);

/* One fact about where a result was measured: "processor", "libc", "runtime", "hash_seed" and so
 * on, or an environment variable that changes what is run or counted. */
typedef struct papikit_setting {
    uint64_t size;
    const char *name;
    const char *value;
} papikit_setting;

/* One of the facts about where the result was measured. */
PAPIKIT_API int32_t papikit_result_environment(const papikit_result *result, uint64_t index,
                                               papikit_setting *setting);

/* Adds a fact to the environment of this process's later results, or replaces one. A binding gives
 * its "runtime", such as "OCaml 5.1.1", and its "hash_seed". Up to 32 names, of 1,024 bytes each,
 * as are their values. */
PAPIKIT_API int32_t papikit_environment_record(const char *name, const char *value);

/* A result as a flat table, as in CSV: a row for each event of the whole, its regions, its ranks,
 * its threads and their regions. Only ranks' and threads' rows have a rank or a pid. An absent
 * number is PAPIKIT_NOT_COUNTED. */
typedef struct papikit_row {
    uint32_t size;
    int32_t source;
    int32_t domain;
    int32_t quality;
    int64_t rank;
    int64_t pid;
    int64_t tid;
    int64_t calls;
    int64_t elapsed_ns;
    int64_t value;
    int64_t self;
    int64_t gc;
    int64_t overhead;
    const char *thread; /* its name, where there is a tid; else "" */
    const char *region; /* its path, as "solve/sweep"; valid until the next row is read */
    const char *event;
    double amount; /* this and the rest are as in papikit_value */
    double self_amount;
    double gc_amount;
    const char *unit;
    int64_t traits;
} papikit_row;

/* An iterator over a result's rows. */
typedef struct papikit_rows papikit_rows;

/* Begins reading the result's `count` rows. The result must outlive them. */
PAPIKIT_API int32_t papikit_result_rows(const papikit_result *result, papikit_rows **rows,
                                        uint64_t *count);

/* Reads the next row; PAPIKIT_EINVAL after the last. */
PAPIKIT_API int32_t papikit_rows_next(papikit_rows *rows, papikit_row *row);

/* Frees the iterator, and leaves its result alone. NULL is ignored. */
PAPIKIT_API void papikit_rows_free(papikit_rows *rows);

/* The ways to write a result or a comparison. Only JSON can be loaded again. */
enum papikit_format {
    PAPIKIT_FORMAT_TEXT = 0,
    PAPIKIT_FORMAT_JSON = 1,
    PAPIKIT_FORMAT_CSV = 2,
    PAPIKIT_FORMAT_HTML = 3,       /* a whole page that needs no network */
    PAPIKIT_FORMAT_HTML_TABLE = 4, /* a fragment, for notebooks */
    PAPIKIT_FORMAT_MARKDOWN = 5,   /* comparisons only */
    PAPIKIT_FORMAT_TERSE = 6,      /* lines of count, then name */
    PAPIKIT_FORMAT_FOLDED = 7      /* a profile's stacks, as "main;solve 120"; since 1.1 */
};

/* The format that a file's suffix asks for, in any letter case: .txt, .csv, .html, .md or .folded.
 * Any other path is JSON. */
PAPIKIT_API int32_t papikit_format_for(const char *path);

/* Bits that adjust PAPIKIT_FORMAT_TEXT. */
enum papikit_style {
    PAPIKIT_STYLE_COLOR = 1,
    PAPIKIT_STYLE_NO_METRICS = 2,
    PAPIKIT_STYLE_NO_THREADS = 4
};

/* PAPIKIT_STYLE_COLOR if `descriptor` is a terminal and NO_COLOR is unset or empty; else 0. */
PAPIKIT_API uint32_t papikit_style_for(int32_t descriptor);

/* Writes the result in a papikit_format, with papikit_style bits. */
PAPIKIT_API int32_t papikit_result_format(const papikit_result *result, int32_t format,
                                          uint32_t style, char *buffer, uint64_t capacity,
                                          uint64_t *length);

/* Saves the result in a papikit_format. The file is replaced atomically, so a failure leaves the
 * old one whole. */
PAPIKIT_API int32_t papikit_result_save(const papikit_result *result, int32_t format,
                                        const char *path);

/* Reads a JSON result of up to 4 GiB, with regions up to 128 deep, or a journal of regions. Given a
 * directory, it merges the journals in it, or else the ranks of its job.
 * PAPIKIT_EIO, PAPIKIT_EFORMAT or PAPIKIT_ELIMIT for a bad file. */
PAPIKIT_API int32_t papikit_result_load(const char *path, papikit_result **result);

/* As papikit_result_load(), from `length` bytes of JSON in memory. */
PAPIKIT_API int32_t papikit_result_parse(const char *json, uint64_t length,
                                         papikit_result **result);

/* What the results that papikit_result_merge() takes are to each other. */
enum papikit_merge {
    PAPIKIT_MERGE_SUM = 0,   /* parts of one run: adds totals and regions, and joins threads */
    PAPIKIT_MERGE_RANKS = 1, /* likewise, and records missing ranks and each region's imbalance */
    PAPIKIT_MERGE_RUNS = 2   /* repeats of one measurement: their counts become samples */
};

/* Makes one result of `count`; PAPIKIT_EMISMATCH if they do not belong together. Among repeats, a
 * region that a run never entered counts as zero there, and a run that failed while others did not
 * is named in the notes and left out of the samples. */
PAPIKIT_API int32_t papikit_result_merge(const papikit_result *const *results, uint64_t count,
                                         int32_t how, papikit_result **merged);

/* ---- Profile and sample ---------------------------------------------------------------------- */

/* The bits of papikit_sampling.flags. */
enum papikit_sampling_flag {
    PAPIKIT_SETTLE = 1, /* after `warmup`, warm up until the counts stop falling: up to 30 calls */
    /* Since 1.2: */
    PAPIKIT_WARM_LONG = 2,         /* and for about 6 million instructions or 4,200 calls */
    PAPIKIT_ONLY_CALLS_ASKED = 4,  /* for a baseline: only `warmup`, and then one call a run */
    PAPIKIT_NO_HOTSPOTS = 8,       /* for a baseline: make no further call for them */
    PAPIKIT_ONLY_EVENTS_ASKED = 16 /* for a baseline: nor for cycles and allocations */
};

/* Sampling ends at `runs` or at `budget_ns`, whichever is set and comes first; with neither, after
 * a second or 1,000 runs. There is at least one run, and at most 1,000,000. */
typedef struct papikit_sampling {
    uint64_t size;
    uint64_t runs;
    int64_t budget_ns;
    uint64_t warmup; /* calls made first, and not recorded */
    uint64_t flags;  /* papikit_sampling_flag bits; since 1.1 */
} papikit_sampling;

/* A function to measure. It must return: no exception or longjmp() may cross the library. */
typedef void (*papikit_work)(void *context);

/* Measures repeated calls of `work`, less the measured cost of measuring. Events that do not fit
 * together are counted in several exact passes, so a run may take several calls. */
PAPIKIT_API int32_t papikit_sample(papikit_work work, void *context, const char *events,
                                   const papikit_options *options, const papikit_sampling *sampling,
                                   papikit_result **result);

/* papikit_sample() with one run. */
PAPIKIT_API int32_t papikit_profile(papikit_work work, void *context, const char *events,
                                    const papikit_options *options, papikit_result **result);

/* The same without a callback, for other languages. On one thread:
 *
 *     while (papikit_sampler_next(sampler, &step) == PAPIKIT_OK && step != PAPIKIT_STEP_DONE) {
 *         f = step == PAPIKIT_STEP_WORK ? work : nothing;      (collect garbage here, if asked)
 *         papikit_sampler_begin(sampler); f(); papikit_sampler_end(sampler);
 *     }
 *
 * Call `nothing` exactly as `work` is called: its cost is what gets subtracted. A failure of begin
 * or end is repeated by the following next, so they need no check. */
typedef struct papikit_sampler papikit_sampler;

/* What the caller does next: leave the loop, call the work, or call an empty function. */
enum papikit_step { PAPIKIT_STEP_DONE = 0, PAPIKIT_STEP_WORK = 1, PAPIKIT_STEP_NOTHING = 2 };

/* Makes a sampler. The arguments are those of papikit_sample(). */
PAPIKIT_API int32_t papikit_sampler_open(const char *events, const papikit_options *options,
                                         const papikit_sampling *sampling,
                                         papikit_sampler **sampler);

/* Stores the next papikit_step. */
PAPIKIT_API int32_t papikit_sampler_next(papikit_sampler *sampler, int32_t *step);

/* Starts counting the step's call. */
PAPIKIT_API int32_t papikit_sampler_begin(papikit_sampler *sampler);

/* Stops counting the step's call. */
PAPIKIT_API int32_t papikit_sampler_end(papikit_sampler *sampler);

/* 1 if this step is the place to collect garbage, and else 0. A baseline's run may have thousands
 * of calls, and then only its first is. Since 1.2. */
PAPIKIT_API int32_t papikit_sampler_begins_run(const papikit_sampler *sampler);

/* The runs as a result; PAPIKIT_EORDER before PAPIKIT_STEP_DONE. */
PAPIKIT_API int32_t papikit_sampler_result(papikit_sampler *sampler, papikit_result **result);

/* Frees the sampler, at any step. NULL is ignored. */
PAPIKIT_API void papikit_sampler_free(papikit_sampler *sampler);

/* ---- Regions --------------------------------------------------------------------------------- */

/* Begins a call of a region: a named stretch of a thread, nested and summed over calls.
 *
 * Every failure is also recorded in the notes of papikit_regions_result(), so a program may ignore
 * what these calls return. PAPIKIT_REGIONS=off turns them off. PAPIKIT_OUTPUT=FILE, or DIR/ for
 * many processes, keeps them in a journal that papikit_result_load() reads during the run and after
 * any ending.
 * Limits: 1,024 bytes a name, 128 deep, and 4,096 distinct regions a thread. */
PAPIKIT_API int32_t papikit_region_begin(const char *name);

/* Ends a call of a region; PAPIKIT_EORDER unless `name` is the innermost open one. If it is open
 * further out, it and the regions inside it are closed, and those calls are discarded. */
PAPIKIT_API int32_t papikit_region_end(const char *name);

/* As papikit_region_end(), but the call is unfinished: a coroutine will begin it again. */
PAPIKIT_API int32_t papikit_region_pause(const char *name);

/* As papikit_region_end(), but the call is discarded, and `reason` goes into the notes. */
PAPIKIT_API int32_t papikit_region_discard(const char *name, const char *reason);

/* How many regions are open on this thread. */
PAPIKIT_API uint64_t papikit_region_depth(void);

/* The name of the innermost open region, valid until that region ends; "" if there is none, or if
 * it is past a limit. */
PAPIKIT_API const char *papikit_region_name(void);

/* Chooses the events of all regions, as for papikit_set_open(), and clears the counts so far.
 * PAPIKIT_EISRUN while any region is open. Without this call, regions count PAPIKIT_EVENTS or the
 * default events on their own thread, and what cannot count is not-counted.
 *
 * The scope is THREAD or PROCESS, with no pid. For PROCESS the counters open at the first region,
 * and stay open. A call that begins while another thread has one open is estimated, since both
 * count the same work. */
PAPIKIT_API int32_t papikit_regions_configure(const char *events, const papikit_options *options);

/* The finished calls so far, summed and for each thread. With a non-zero `reset` they are also
 * cleared, and calls that are still open go into the next result. Safe while other threads run. */
PAPIKIT_API int32_t papikit_regions_result(int32_t reset, papikit_result **result);

/* Adds what only a binding knows, such as the kind "hook-on", to the notes of the regions and of
 * their journal. The first note of a kind stays until they are reset. Since 1.2. */
PAPIKIT_API int32_t papikit_regions_add_note(const char *kind, const char *text);

/* ---- Tasks ----------------------------------------------------------------------------------- */

/* A coroutine, a fiber or a green thread, whose runtime reports each switch. The regions that it
 * begins are open only during its turns, inside whatever is open where it is resumed. Turns nest:
 * a task may resume another, which is suspended first. It may move to another thread between turns.
 *
 * A switch adds some of papikit's own work to the task's clocks and hardware events. Once it has
 * had 10 turns of under 0.1 ms while it measures, those are labelled as estimates. So is
 * a region in the scope PROCESS, which misses the work between turns. Since 1.1. */
typedef struct papikit_task papikit_task;

/* Makes a suspended task. With a non-zero `owns_sets`, the sets in thread scope that it starts, a
 * sampler's included, also count only during its turns. */
PAPIKIT_API int32_t papikit_task_create(int32_t owns_sets, papikit_task **task);

/* Begins a turn on the calling thread. This and the next two take NULL too. */
PAPIKIT_API void papikit_task_resume(papikit_task *task);

/* Ends the turn. Returns 1 if the task has regions or sets to come back to. If it returns 0, the
 * task is as good as new, and may stand for another. */
PAPIKIT_API int32_t papikit_task_suspend(papikit_task *task);

/* During its turn, this ends the turn and leaves the task's regions and sets to whoever resumed it.
 * Between turns, on any thread, it discards the task's unfinished calls. */
PAPIKIT_API void papikit_task_free(papikit_task *task);

/* The `task` of a runtime that cannot tell its tasks apart. */
#define PAPIKIT_UNKNOWN_TASK UINT64_MAX

/* For a runtime that cannot report switches. These are papikit_region_begin() and _end(), so a call
 * counts all that its thread does meanwhile, but calls that tasks interleave are discarded: one
 * that another task ends, one that waits inside another task's, and those of tasks around them.
 * Any other call of a task that has waited is labelled as an estimate.
 *
 * `task` is any number for the caller, or 0 for the thread's own code, whose regions may enclose
 * tasks. `turn` is any number that differs after the caller may have waited. Where tasks cannot be
 * told apart, pass PAPIKIT_UNKNOWN_TASK: calls of one name that are open together are discarded. */
PAPIKIT_API int32_t papikit_task_region_begin(const char *name, uint64_t task, uint64_t turn);

/* Ends a call that papikit_task_region_begin() began. */
PAPIKIT_API int32_t papikit_task_region_end(const char *name, uint64_t task, uint64_t turn);

/* ---- Hotspots -------------------------------------------------------------------------------- */

/* Runs in a signal handler, on the sampled thread: it must be async-signal-safe. */
typedef void (*papikit_overflow)(void *context, uint64_t address);

/* Names code that no file's symbols cover, such as a JIT compiler's. papikit_hotspots_stop() asks
 * it first, once for each distinct address. It sets both strings, which are copied at once, and
 * returns 1; or it returns 0 to leave the address to the files. */
typedef int32_t (*papikit_symbolizer)(void *context, uint64_t address, const char **function,
                                      const char **module);

/* How papikit_hotspots_start() samples.
 *
 * The default period of a clock is 1.03 ms, or 4 ms on a timer where perf_event_open() is denied,
 * and the least is 50 us. That of a hardware event is 1,030,307, or in the scope process whatever
 * gives 1,000 samples a second, and the least is 10,000. That of page faults is 17, or 31 in the
 * scope process. The period varies around that mean, so that no loop keeps step with it, unless
 * there is a callback or you ask for one under 10,000.
 *
 * The scope thread cannot sample context switches, which its signal would cause. Code is named at
 * the stop, so keep its libraries loaded until then. */
typedef struct papikit_hotspots_options {
    uint64_t size;
    int64_t period;    /* events, or nanoseconds of a clock, between samples; 0 picks one */
    uint64_t capacity; /* samples to make room for; 0 is 262,144 */
    papikit_overflow callback;
    void *context; /* for both functions */
    papikit_symbolizer symbolizer;
    int64_t scope; /* thread, the default; or process, which has no callback and needs no capacity.
                    * Since 1.1 */
} papikit_hotspots_options;

/* Records where the calling thread is each time that `event` (NULL: TASK_CLOCK) overflows. It
 * borrows SIGURG until the last thread stops, or SIGPROF if the program handles SIGURG. In the
 * scope process it records every thread and every new child instead, and runs a thread of its own.
 * One at a time on a thread, which must be the one that stops it: else PAPIKIT_EISRUN.
 *
 * Under the simulator the event is a simulated one, and TOT_INS stands in for a clock. No signal is
 * sent there, so there is no callback. */
PAPIKIT_API int32_t papikit_hotspots_start(const char *event,
                                           const papikit_hotspots_options *options);

/* Stops, and unless `result` is NULL gives the samples by function. */
PAPIKIT_API int32_t papikit_hotspots_stop(papikit_result **result);

/* ---- Tracing --------------------------------------------------------------------------------- */

/* For a runtime that can report each call and return: a profile of its functions, with their calls.
 * Start, calibrate, set the runtime's hook, calibrate again, run the program, and stop. A thread
 * takes part from its first report, and only what it does inside functions is counted. With no
 * trace running, the calls that a hook makes do nothing. Since 1.1.
 *
 * The hook costs the same for all calls of one kind. The runtime numbers its kinds from 1. */
enum papikit_trace_kind { PAPIKIT_TRACE_PASS = 0, PAPIKIT_TRACE_KINDS = 8 };

/* Starts the process's one trace, or gives PAPIKIT_EISRUN. A NULL `event` is TASK_CLOCK, or under
 * the simulator TOT_INS. `bias`, which may be NULL, says how a hooked program's counts still differ
 * once the hook is taken off. It becomes the reason of a count that the hook adds to. */
PAPIKIT_API int32_t papikit_trace_start(const char *event, const char *bias);

/* Measures the hook's cost, on the thread that will stop the trace. `work` calls one function,
 * which makes a hundred or more calls of `kind` to an empty one. Do each kind without the hook, and
 * then with it. With it, a kind comes after any others that its `work` reports more than once. */
PAPIKIT_API int32_t papikit_trace_calibrate(uint32_t kind, int32_t hooked, papikit_work work,
                                            void *context);

/* A function's number in this trace, or 0 on failure. It is slow: pause first, and keep the answer.
 * Comparisons match `name` and `module`. The texts are copied; what is unknown is NULL, or 0. */
PAPIKIT_API uint32_t papikit_trace_function(const char *name, const char *module, const char *file,
                                            int64_t line);

/* Reports a call of `function`. A `kind` of 0 counts no call: it is for a function that was running
 * before its thread took part. */
PAPIKIT_API void papikit_trace_enter(uint32_t function, uint32_t kind);

/* Reports a return from `function` and from any functions inside it, and ignores one that was not
 * entered. Returns 1 if the stack is now empty, and else 0. */
PAPIKIT_API int32_t papikit_trace_leave(uint32_t function);

/* For a call of the hook that has nothing to report. Its kind is PAPIKIT_TRACE_PASS. */
PAPIKIT_API void papikit_trace_pass(void);

/* Leaves out all that the thread does until the next of the three calls above returns. */
PAPIKIT_API void papikit_trace_pause(void);

/* For green threads. Pauses, returns the thread's stack, and gives it another: one that was
 * returned on this thread, or with 0 an empty one. */
PAPIKIT_API uint32_t papikit_trace_switch(uint32_t stack);

/* Adds a gap for threads that the hook missed, or with none a note. */
PAPIKIT_API void papikit_trace_caveat(int64_t threads, const char *reason);

/* Stops on every thread, and unless `result` is NULL gives the functions. PAPIKIT_EFORKED in a
 * forked child, which is not traced and may start a trace of its own. */
PAPIKIT_API int32_t papikit_trace_stop(papikit_result **result);

/* ---- Comparing ------------------------------------------------------------------------------- */

/* How the counts changed between two results. */
typedef struct papikit_comparison papikit_comparison;

/* The bits of papikit_compare_options.flags. */
enum papikit_compare_flag {
    PAPIKIT_COMPARE_WITHOUT_GC = 1 /* compare and limit each count less the collector's share */
};

/* The limits and the statistics of papikit_compare(). */
typedef struct papikit_compare_options {
    uint64_t size;
    double confidence;     /* of the intervals, between 0 and 1; 0 is 0.95 */
    const char *fail_over; /* limits on growth in percent, as "TOT_INS=2,PAGE_FAULTS=10"; or NULL */
    uint64_t flags;        /* papikit_compare_flag bits; since 1.1 */
} papikit_compare_options;

/* Compares the totals and the regions. PAPIKIT_EMISMATCH if a value is missing on one side, if the
 * two differ in source, domain, scope or exit status, if ranks are missing, or if an event with a
 * limit was not counted. With any limit, also if a result is not complete or the jobs differ in
 * size, or the simulators' models differ; with none, the notes warn of those. PAPIKIT_EINVAL if an
 * event has two limits.
 *
 * A limit on TOT_INS brings generous ones on the costs that instructions leave out, where both
 * results have them: "collector", "waiting", ALLOC_BYTES and TOT_CYC. Name one to set its limit, or
 * write "waiting=off". The first two, and "EVENT per call" in a region whose number of calls has
 * changed, are further changes. Two baselines are compared less the collector's share. */
PAPIKIT_API int32_t papikit_compare(const papikit_result *before, const papikit_result *after,
                                    const papikit_compare_options *options,
                                    papikit_comparison **comparison);

/* Frees the comparison. NULL is ignored. */
PAPIKIT_API void papikit_comparison_free(papikit_comparison *comparison);

/* How many changes there are, and how many of them are past their limit. */
PAPIKIT_API int32_t papikit_comparison_size(const papikit_comparison *comparison, uint64_t *changes,
                                            uint64_t *failures);

/* The lengths of a comparison's lists. It passes only with no failed and no inconclusive change. */
typedef struct papikit_comparison_info {
    uint64_t size;
    uint64_t changes;
    uint64_t failures;
    uint64_t inconclusive;
    uint64_t notes;
} papikit_comparison_info;

/* Fills in `info`. */
PAPIKIT_API int32_t papikit_comparison_describe(const papikit_comparison *comparison,
                                                papikit_comparison_info *info);

/* A line to read beside the changes: a warning, a difference between the two environments, or a
 * note of either result. */
PAPIKIT_API int32_t papikit_comparison_note(const papikit_comparison *comparison, uint64_t index,
                                            const char **note);

/* One event's change. Absent numbers are NaN. The strings last as long as the comparison. */
typedef struct papikit_change {
    uint32_t size;
    int32_t failed;     /* 1 if past its limit and, given samples, more than noise; else 0 */
    const char *region; /* its path, as "solve/sweep"; "" for the totals */
    const char *event;
    const char *statement; /* what can be said, in plain words */
    double before;         /* the count, or the mean of the samples */
    double after;
    double percent;
    double low; /* Welch's interval on `percent`, where both sides have samples */
    double high;
    double limit;
    int32_t inconclusive; /* since 1.1, as is all below. 1 if past its limit but within noise */
    int32_t runs_needed;  /* on each side, to settle an inconclusive change; else 0 */
    double shift;         /* the typical run's change in percent (Hodges-Lehmann), given samples */
    double p_value;       /* of the Mann-Whitney test, two-sided */
    double gc_before;     /* with PAPIKIT_COMPARE_WITHOUT_GC: the share that was taken off */
    double gc_after;
} papikit_change;

/* One change: those of the totals come first, and then those of each region. */
PAPIKIT_API int32_t papikit_comparison_change(const papikit_comparison *comparison, uint64_t index,
                                              papikit_change *change);

/* Writes the comparison as text, JSON, Markdown or an HTML page. If both results have functions, it
 * also lists those that changed most. */
PAPIKIT_API int32_t papikit_comparison_format(const papikit_comparison *comparison, int32_t format,
                                              uint32_t style, char *buffer, uint64_t capacity,
                                              uint64_t *length);

/* Saves what papikit_comparison_format() writes, and replaces the file atomically. */
PAPIKIT_API int32_t papikit_comparison_save(const papikit_comparison *comparison, int32_t format,
                                            const char *path);

/* ---- Baselines ------------------------------------------------------------------------------- */

/* A baseline is a saved measurement with a name, against which a test checks a new one. The first
 * check saves it, unless the variable CI is set: then that is a failure. PAPIKIT_ACCEPT=1 saves new
 * ones, PAPIKIT_ACCEPT_ONLY=PATTERN saves those whose names match, and PAPIKIT_BASELINES overrides
 * the folder. Two checks with one name are a failure. Since 1.1. */
enum papikit_baseline_flag {
    PAPIKIT_BASELINE_ACCEPT = 1,         /* save, and compare nothing */
    PAPIKIT_BASELINE_READ_ONLY = 2,      /* do not save a baseline that is missing */
    PAPIKIT_BASELINE_WITH_GC = 4,        /* leave the collector's share in */
    PAPIKIT_BASELINE_NO_ENVIRONMENT = 8, /* ignore the variables above */
    /* Since 1.2: */
    PAPIKIT_BASELINE_ALLOW_INCONCLUSIVE = 16, /* as PAPIKIT_ALLOW_INCONCLUSIVE=1 does */
    PAPIKIT_BASELINE_WITHOUT_GC = 32, /* refuse a baseline that lacks the collector's share */
    PAPIKIT_BASELINE_RERUN = 64       /* a name that comes again is the same check, as in a REPL */
};

/* Where a baseline is kept, and its limits. */
typedef struct papikit_baseline_options {
    uint64_t size;
    uint64_t flags;        /* papikit_baseline_flag bits */
    const char *folder;    /* NULL is "baselines" */
    const char *fail_over; /* as for papikit_compare(). NULL is 2% on each event, and "" no limit */
    const char *file;      /* in the folder. NULL makes one up from the name; "" only summarises */
    const char *suite_fail_over; /* since 1.2. If not NULL, it takes the place of the 2%, and
                                    `fail_over` overrides it for this baseline alone */
} papikit_baseline_options;

/* Measures `work`, and checks it against the baseline `name`. With no `events` it counts
 * PAPIKIT_EVENTS, or else TOT_INS. PAPIKIT_EMISMATCH unless it passes or is saved. Unless it
 * plainly passes, the reason goes to standard error, with the functions that changed most. */
PAPIKIT_API int32_t papikit_check(const char *name, papikit_work work, void *context,
                                  const char *events, const papikit_baseline_options *options);

/* The same in parts, for other languages: open a sampler, give it the baseline's name, collect
 * garbage once, take its steps, and check its result. The protocol is in docs/reference/gate.md.
 *
 * This sampler has papikit_check()'s default events, and the scope PROCESS by default. It warms up,
 * and each run is the mean of many calls if they are short. Its last step is one more call, whose
 * hotspots go into the result if they can be had. `hotspots` may be NULL. */
PAPIKIT_API int32_t papikit_sampler_open_for_baseline(const char *events,
                                                      const papikit_options *options,
                                                      const papikit_sampling *sampling,
                                                      const papikit_hotspots_options *hotspots,
                                                      papikit_sampler **sampler);

/* Before the first step: the arguments with which the result will be checked. The sampler then
 * takes more runs while they could settle the verdict. Since 1.2. */
PAPIKIT_API int32_t papikit_sampler_expect(papikit_sampler *sampler, const char *name,
                                           const papikit_baseline_options *options);

/* What a function that is given to papikit_allocator_declare() does. */
enum papikit_allocator_role {
    PAPIKIT_ALLOCATES = 0,
    PAPIKIT_FREES = 1,
    PAPIKIT_RESIZES = 2,
    PAPIKIT_ALLOCATES_ZEROED = 3, /* its first two arguments are those of calloc() */
    PAPIKIT_WRITE_BARRIER = 4     /* its first argument is the address that it writes to */
};

/* Names a function of a runtime's own allocator. In simulated baselines each call of it then counts
 * as a fixed number of instructions, as malloc's do, whatever state its heap is in. Since 1.2. */
PAPIKIT_API void papikit_allocator_declare(uint64_t address, int32_t role);

/* Names a runtime's table of recent lookups, in place of any earlier one. In simulated baselines, a
 * miss that only a collision caused then costs the same as a hit. `entries` is a power of two. Each
 * begins with a 32-bit tag, which a lookup loads and a miss stores, and has its key's address at
 * byte 8. To compare the costs, this calls `look_up(key)` twice, which must miss and then hit.
 * Since 1.2. */
PAPIKIT_API void papikit_lookup_table_declare(const void *table, uint64_t entries,
                                              uint64_t entry_bytes, papikit_work look_up,
                                              void *key);

/* The outcome of checking a result against its baseline, and the message for it. */
typedef struct papikit_verdict papikit_verdict;

/* Saves or compares `result`, with the functions of `profile` unless that is NULL. Only the events
 * that both sides have are compared, each less the collector's share if both have that. A failed
 * check is a verdict, and not an error. */
PAPIKIT_API int32_t papikit_baseline_check(const char *name, const papikit_result *result,
                                           const papikit_result *profile,
                                           const papikit_baseline_options *options,
                                           papikit_verdict **verdict);

/* How a check ended. A test should fail for PAPIKIT_OUTCOME_FAILED alone. */
enum papikit_outcome {
    PAPIKIT_OUTCOME_PASSED = 0,
    PAPIKIT_OUTCOME_SAVED = 1,
    PAPIKIT_OUTCOME_NO_BASELINE = 2,  /* only with PAPIKIT_BASELINE_READ_ONLY, or an empty `file` */
    PAPIKIT_OUTCOME_INCONCLUSIVE = 3, /* only where inconclusive results are allowed */
    PAPIKIT_OUTCOME_FAILED = 4        /* past its limit, refused, or inconclusive */
};

/* A verdict's papikit_outcome and its texts, which last as long as the verdict. */
typedef struct papikit_verdict_info {
    uint32_t size;
    int32_t outcome;
    const char *summary; /* one line of the counts and their changes */
    const char *message; /* all that a test should say, beginning with the name */
    int64_t is_news;     /* since 1.2. 1 if the message is worth showing, even for a pass */
} papikit_verdict_info;

/* Fills in `info`. */
PAPIKIT_API int32_t papikit_verdict_describe(const papikit_verdict *verdict,
                                             papikit_verdict_info *info);

/* Frees the verdict. NULL is ignored. */
PAPIKIT_API void papikit_verdict_free(papikit_verdict *verdict);

/* ---- Events, components and the machine ------------------------------------------------------ */

/* A papikit_event's name, such as "TOT_INS"; "" for any other number. */
PAPIKIT_API const char *papikit_event_name(int32_t event);

/* What a papikit_event counts; "" for any other number. */
PAPIKIT_API const char *papikit_event_description(int32_t event);

/* The table's events, by index: 0 past the end. */
PAPIKIT_API int32_t papikit_event_at(uint64_t index);

/* The papikit_event that a spelling means; 0 for any other text, native events and names with :u
 * or :k included. It tries nothing. */
PAPIKIT_API int32_t papikit_event_find(const char *spelling);

/* An event, and how it would be counted here. */
typedef struct papikit_event_info {
    uint32_t size;
    int32_t event;  /* its papikit_event, or 0 for a native event */
    int32_t status; /* PAPIKIT_OK if it counts here; else what adding it would give */
    int32_t source;
    int32_t domain;
    int32_t quality;
    const char *name;
    const char *description;
    const char *reason;     /* why it does not count, and the least change that helps; else "" */
    const char *definition; /* since 1.1, as is all below. What a preset is made of here, or "" */
    const char *caveat;     /* why its counts would not be exact; else "" */
} papikit_event_info;

/* Looks up any spelling, and tries the event with `options`. An event that exists succeeds even
 * if it cannot count here; a name that is wrong gives PAPIKIT_ENOEVNT. */
PAPIKIT_API int32_t papikit_event_describe(const char *event, const papikit_options *options,
                                           papikit_event_info *info);

/* One of libpapi's components. */
typedef struct papikit_component_info {
    uint32_t size;
    int32_t counters;
    const char *name;
    const char *description;
    const char *disabled_reason; /* "" if it is enabled */
} papikit_component_info;

/* Describes a component, enabled or not. papikit_machine_info.components is their number. */
PAPIKIT_API int32_t papikit_component_describe(uint64_t index, papikit_component_info *info);

/* Writes the names of a component's native events, each ending in a newline. */
PAPIKIT_API int32_t papikit_component_events(uint64_t index, char *buffer, uint64_t capacity,
                                             uint64_t *length);

/* The processor, and what it lets this process count. */
typedef struct papikit_machine_info {
    uint32_t size;
    int32_t hardware_counters; /* how many hardware events fit at once; 0 if none count */
    int32_t cpus;
    int32_t sockets;
    int32_t cores_per_socket;
    int32_t threads_per_core;
    int32_t max_mhz;
    int32_t virtualized;
    int32_t paranoid; /* kernel.perf_event_paranoid; INT32_MIN if it cannot be read */
    int32_t components;
    const char *vendor;
    const char *model;
    const char *libpapi_version;
} papikit_machine_info;

/* Fills in `info`. */
PAPIKIT_API int32_t papikit_machine_describe(papikit_machine_info *info);

/* Writes what this machine can count, why, and the least change that gives more, as text or
 * JSON. */
PAPIKIT_API int32_t papikit_doctor(int32_t format, char *buffer, uint64_t capacity,
                                   uint64_t *length);

/* ---- Timers ---------------------------------------------------------------------------------- */

/* Monotonic wall time from an arbitrary origin. */
PAPIKIT_API int64_t papikit_real_ns(void);

/* The processor time of the calling thread. */
PAPIKIT_API int64_t papikit_thread_cpu_ns(void);

/* The processor time of the whole process. */
PAPIKIT_API int64_t papikit_process_cpu_ns(void);

/* ---- Binding at load, under clang ------------------------------------------------------------ */

/* clang lacks `noplt`, so a function's first call would have the loader look it up. The calls that
 * fall inside a measurement go through pointers instead, which the loader fills at the start. */
/* clang-format off */
#if defined(__clang__) && !defined(PAPIKIT_EMBEDDED) && !defined(PK_BASE_H)
#define PAPIKIT_BIND_AT_LOAD(type, name, parameters, call) \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wstatic-in-inline\"") \
    static __typeof__(&(name)) volatile name##_at_load __attribute__((unused)) = (name); \
    extern __inline__ __attribute__((gnu_inline, always_inline)) type name parameters { call; } \
    _Pragma("clang diagnostic pop")
#else
#define PAPIKIT_BIND_AT_LOAD(type, name, parameters, call)
#endif
#define PAPIKIT_BIND_CALL(name, parameters, arguments) \
    PAPIKIT_BIND_AT_LOAD(int32_t, name, parameters, return name##_at_load arguments)

PAPIKIT_BIND_CALL(papikit_set_read, (papikit_set s, int64_t *c, uint64_t n), (s, c, n))
PAPIKIT_BIND_CALL(papikit_set_read_f64, (papikit_set s, double *c, uint64_t n), (s, c, n))
PAPIKIT_BIND_CALL(papikit_set_accum, (papikit_set s, int64_t *c, uint64_t n), (s, c, n))
PAPIKIT_BIND_CALL(papikit_set_accum_f64, (papikit_set s, double *c, uint64_t n), (s, c, n))
PAPIKIT_BIND_CALL(papikit_set_stop, (papikit_set s, int64_t *c, uint64_t n), (s, c, n))
PAPIKIT_BIND_CALL(papikit_set_reset, (papikit_set s), (s))
PAPIKIT_BIND_CALL(papikit_set_result, (papikit_set s, papikit_result **r), (s, r))
PAPIKIT_BIND_CALL(papikit_sampler_end, (papikit_sampler *s), (s))
PAPIKIT_BIND_CALL(papikit_region_begin, (const char *n), (n))
PAPIKIT_BIND_CALL(papikit_region_end, (const char *n), (n))
PAPIKIT_BIND_CALL(papikit_region_pause, (const char *n), (n))
PAPIKIT_BIND_CALL(papikit_task_suspend, (papikit_task *t), (t))
PAPIKIT_BIND_CALL(papikit_hotspots_stop, (papikit_result **r), (r))
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
