/* `papikit bench`: a harness's suite, run on the counting clock, as one result for each benchmark.
 *
 * The files below are in order: each calls only those above it. */
#ifndef CLI_BENCH_H
#define CLI_BENCH_H

#include "../cli.h"

/* Names a baseline's harness, in its environment. */
#define HARNESS_SETTING "harness"

/* The flag with which a build tool runs us on each program that it has built. */
#define COLLECT_FLAG "--collect-in"

/* The share by which two measurements of a count may differ. Messages call it "1%". */
#define MOST_DISAGREEMENT 0.01

/* ---- programs.c ---- */

const char *make_scratch_folder(void); /* one for the process, which its exit removes */

/* Returns its wait status. Its output and errors go to `log`, or with NULL to our standard error.
 */
int run_and_wait(char *const *words, const char *log);

char *whole_file(const char *path, size_t *length); /* NULL if it cannot be read */

/* Looks for it on PATH, and exits if it is not there. */
char *program_bytes(const char *program, size_t *length);

/* ---- readers.c: each harness's machine-readable output ---- */

/* In a harness's own folder, these are its standard output and the file that it was told to write.
 */
#define SUITE_LOG "log"
#define SUITE_REPORT "report"

#define WITH_COLLECTOR                                                                             \
    "it includes the collector, which can hide or fake a change of several percent: "

typedef struct timing {
    double ns;          /* of one iteration */
    double bytes;       /* that it allocates, if the harness counts them */
    double iterations;  /* of a mean round, only if the harness times its setup along with them */
    int rounds;         /* that are pooled, or 0 after the first */
    double threads_ns;  /* of all iterations, only if `ns` is from some threads' CPU clocks */
    double waiting_ns;  /* roughly, and only if it `waits` */
    bool is_manual;     /* the benchmark gave the time itself, from any source */
    bool waits;         /* its time grows with the run's waiting */
    bool needs_ticks;   /* its time is another when its runtime may preempt it */
    const char *caveat; /* why it is an estimate, or NULL */
    const char *doubt;  /* why it may not be one iteration's, or NULL */
} timing;

typedef struct timings {
    pk_arena arena;
    pk_index by_name; /* each item is a timing */
    pk_list skipped;  /* names */
} timings;

/* For a benchmark that another run of the suite had. It dies if this one lacks it. */
const timing *timing_of(const timings *found, const char *name);

void add_timing(timings *found, const char *name, timing time); /* dies if the name is taken */
void add_skipped(timings *found, const char *name);

/* SUITE_LOG or SUITE_REPORT, to be freed. NULL if it is missing. */
char *output_in(timings *found, const char *folder, const char *name, size_t *length);

/* They die if a benchmark failed, or if they cannot read it. */
void read_google_benchmark(timings *found, const char *folder, char *const *command);
void read_rust_criterion(timings *found, const char *folder, char *const *command);
void read_haskell_criterion(timings *found, const char *folder, char *const *command);
void read_tasty_bench(timings *found, const char *folder, char *const *command);

/* ---- go_reader.c ---- */

void read_go(timings *found, const char *folder, char *const *command);

/* ---- setup.c: taking out what a benchmark does once, however many its iterations ---- */

long long unused_iteration_count(const timings *found); /* a small one */

/* `brief` is the same suite, run for that count. */
void take_out_setup(timings *found, const timings *brief);

/* ---- harnesses.c ---- */

/* A variable that holds a list. Our items go before the user's, which therefore prevail. */
typedef struct settings_list {
    const char *variable, *items, *separator;
} settings_list;

typedef struct harness {
    const char *name;
    const char *marks[2];     /* its programs contain one of these */
    const char *report_flag;  /* the report's path follows it. Without a dash, it is a variable */
    const char *flags[6];     /* each is left out if the user gives it */
    const char *variables[3]; /* likewise */
    settings_list settings;
    long ns_an_event; /* above 1 if no flag can make its runs short enough */
    void (*read)(timings *found, const char *folder, char *const *command); /* NULL: not measured */
    const char *iterations_flag; /* a format. Only for a harness that times a benchmark's setup */
    const char *filter_flag;     /* a format. Only for one that reads its threads' CPU clocks */
    const char *manual_mark;     /* in a program whose benchmarks may give any time, unannounced */
    const char *caveat;          /* why all of its counts are estimates, or NULL */
    const char *exact_mark;      /* in a program to which the caveat does not apply */
    bool counts_bytes;
    bool is_tickless;  /* Its runtime would preempt a benchmark's threads by chance. */
    bool checks_ticks; /* with one more run, in which it does */
} harness;

/* Its row, less a `manual_mark` or a `caveat` that does not apply to it. Dies if it has none. */
harness harness_of(const char *program);

/* Sets the variables, and returns the command that makes the suite report into `folder`. */
char **prepare_suite(const harness *self, char *const *command, const char *folder);

/* The command, with a flag that fixes the count, or that chooses one benchmark. Its words last
 * until the next call of either. */
char **with_iterations(const harness *self, char *const *command, long long count);
char **with_filter(const harness *self, char *const *command, const char *name);

/* `cargo bench` or `go test`, made to run its programs through `runner`. NULL for any other. */
char **through_build_tool(char *const *command, char *const *runner);

/* ---- suite.c ---- */

/* Leaves a result for each benchmark in `folder`, or dies. That of one which was skipped has no
 * values. `events` ends in NULL. */
void measure_suite(char *const *command, const char *const *events, const char *folder);

/* ---- baselines.c ---- */

typedef struct benchmarks {
    pk_list results;
    pk_list skipped; /* names */
} benchmarks;

/* Those of a suite's program, or of all those of a build tool. It dies if none has a result. */
benchmarks measure_benchmarks(char *const *command, const char *const *events);

void save_benchmarks(pk_list results, const char *folder);
void mark_benchmarks_stale(const char *folder); /* until they are saved again */
void name_stale_benchmarks(const char *folder);

/* Copies the baselines of those that were skipped, marked as stale, so that they cannot pass. */
void carry_over_skipped(pk_list skipped, const char *old_folder, const char *new_folder);

void print_benchmarks(benchmarks all);

#endif
