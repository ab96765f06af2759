/* The papikit, papiex and papiex-config commands. */
#ifndef CLI_H
#define CLI_H

#include "../preload/protocol.h"
#include "../result/result.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

enum { EXIT_BAD_INPUT = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* ---- support.c ---- */

PRINTF(1) void warn(const char *format, ...);
PRINTF(1) _Noreturn void die(const char *format, ...);
void must(int32_t status);     /* dies with the core's message */
void *allocated(void *memory); /* dies on NULL */
PRINTF(1) char *text_of(const char *format, ...);
PRINTF(2) void append(char **text, const char *format, ...);
char *shell_quoted(const char *word);
const char *base_name(const char *path);
const char *own_path(void);
char *installed_path(const char *relative_to_bin);
char *library_folder(void);
char *include_folder(void);
char *file_contents(const char *path, size_t *length); /* NULL if it cannot be read */
int ms_until(int64_t real_ns);                         /* rounded up, and at least 0 */
bool parse_number(const char *text, long least, long most, long *number);

/* Calls one of the core's functions that write text, with a buffer that is large enough. */
#define FETCH_TEXT(text, function, ...)                                                            \
    for (uint64_t length_ = 1 << 14, capacity_ = 0; capacity_ <= length_;) {                       \
        capacity_ = length_ + 1;                                                                   \
        (text) = allocated(realloc(text, capacity_));                                              \
        int32_t status_ = function(__VA_ARGS__, text, capacity_, &length_);                        \
        must(status_ == PAPIKIT_EBUF ? PAPIKIT_OK : status_);                                      \
    }

/* A set's events, less those with the `unwanted` traits. NULL if none is left. */
char *events_of(papikit_set set, int64_t unwanted);
bool counts_through_rusage(papikit_set set);

void print_result(FILE *stream, const papikit_result *result, int32_t format, uint32_t style);

/* ---- arguments.c ---- */

typedef enum action { RUN, HELP, VERSION, LIST, DESCRIBE, HOST, TEST, PRINT_SHELL } action;

typedef struct run_options {
    action action;
    char *events; /* comma-separated, or NULL */
    papikit_options counting;
    bool all_events, per_thread, files, simulate, rusage, memory, mpip, debug;
    bool silent, terse, no_summary, no_derived, no_gather, csv_output;
    const char *described, *folder, *prefix, *output, *json, *csv, *mpip_options;
    bool hotspots;
    const char *hotspots_event; /* NULL for the default */
    long repeat, pid;
    int64_t interval_ns; /* or 0 */
    char **words;        /* the flags as given, up to `command` */
    char **command;
    char problem[512];
} run_options;

/* `words` starts with the command's name and ends in NULL. False leaves a `problem`. */
bool parse_run_options(char **words, bool as_papiex, run_options *options);

/* The message for the flag that getopt has just refused. */
void explain_bad_flag(int refusal, char *const *words, char *problem, size_t capacity);

/* ---- The commands ---- */

void print_help(FILE *stream, const char *command);
int print_version(void);
int stat_command(char **words, bool as_papiex);
struct option;

#define END_OF_FLAGS                                                                               \
    {"help", no_argument, NULL, 'h'}, {                                                            \
        0                                                                                          \
    }

/* The next flag, or 0 once they are done and `least` to `most` other words are left. */
int next_flag(int count, char **words, const struct option *flags, int least, int most);

/* "-" stands for standard output. */
const char *output_path(const char *given);

int list_command(int count, char **words);
int doctor_command(int count, char **words);
int report_command(int count, char **words);
int compare_command(int count, char **words);
int list_events(const char *pattern, bool all, bool json);
int describe_event(const char *name, const papikit_options *options);
int describe_host(void);
char *useful_events(const papikit_options *options);

/* baseline_folders.c. NULL unless both paths are folders of baselines. */
papikit_comparison *compare_baseline_folders(char *const *folders,
                                             const papikit_compare_options *options);

/* verify.c. Returns the exit status. */
int verify_counts(bool json);

/* ---- setting.c: the environment that a measured program gets ---- */

typedef struct setting {
    char *scratch; /* a private folder */
    size_t count;
    char *variables[12]; /* NAME=VALUE */
} setting;

/* Makes the private folder, which is removed at exit. */
setting *make_setting(void);
void set_counting(setting *self, const run_options *options, const char *socket_name,
                  bool driverless);
void direct_mpip(setting *self, const char *options, const char *folder); /* either may be NULL */
void remove_scratch(void);
int print_shell_setting(const run_options *options);

/* ---- coverage.c: whether the threads account for the totals ---- */

/* What processes spent before the preloaded library could announce them. */
typedef struct loading_cost {
    int64_t cpu_ns, faults;
} loading_cost;

void add_cost_of_loading(loading_cost *sum, pid_t process);
void note_poor_coverage(pk_node *whole, loading_cost loading);

/* ---- follower.c: each thread's counters ---- */

typedef struct follower follower;

/* With NULL `events` it counts no threads, and only sees processes end. */
follower *follower_open(const char *events, const papikit_options *counting, bool debug);
const char *follower_socket_name(const follower *self);
int follower_descriptor(const follower *self);
void follower_adopt_threads(follower *self, pid_t process);

/* Answers one message. If it is the end of `root`, stores the exit status and returns the
 * connection, which holds the process until it is closed. Otherwise returns -1. */
int follower_serve(follower *self, pid_t root, int *exit_status);

/* Stops all counting, and moves the threads and processes into the result. */
void follower_report(follower *self, pk_node *whole, long rank);

/* ---- run.c: one run of the program ---- */

typedef struct outcome {
    int status;             /* as from wait */
    bool interrupted;       /* we were told to stop */
    bool used_mpi;          /* looked for only if repeats_a_rank() */
    int held_process;       /* a connection to close once the report is out, or -1 */
    papikit_result *result; /* NULL if the program could not be run */
} outcome;

typedef struct session {
    const run_options *options;
    papikit_set totals;
    bool privileged; /* to judge by its file, the kernel will not count the program */
    setting *setting;
    follower *follower;
    bool driverless; /* the program started us: see -s */
    char **subject;  /* the command line of what is measured */
    pk_job job;
} session;

void prepare_to_supervise(void);
outcome run_once(const session *self, long number); /* from 1 */
outcome run_of_killed_command(const session *self); /* for its heir */

/* ---- descriptors.c: those that we inherit ---- */

void note_inherited_descriptors(void); /* before any is opened */
void restore_descriptor_limit(void);   /* in the child */

/* The first keeps those that the report goes to. */
void release_inherited_descriptors(const run_options *options);
void close_inherited_descriptors(void);

/* ---- lookout.c: telling a signal to the process group from one to the command ---- */

typedef struct received_signal {
    int number, code;
    pid_t sender;
    bool is_shared; /* the lookout got it too */
    union sigval value;
    int64_t came_ns;
} received_signal;

typedef struct signal_batch {
    size_t count;
    received_signal items[256];
} signal_batch;

/* Adds those that wait on a signalfd. False if the batch is still empty. */
bool read_signals(int signals, signal_batch *batch);

/* As fork(), but with no signal at the child's end, so that waiting for children does not see it.
 */
pid_t fork_unseen(void);

void post_lookout(int signals, char *const *program);
void dismiss_lookout(void);
bool is_lookout(pid_t process);
signal_batch ask_lookout(void); /* what it has got since it was last asked */

/* Stops by the signal `number` until we are continued, or `program` is. That may be 0. */
void stop_with(pid_t program, int number);

/* ---- signals.c ---- */

void catch_signals(void);
void restore_signals(void); /* in the child */
int signal_descriptor(void);

/* Both take the signals that have come, and return whether one tells us to end. The second is for
 * when we have started no program. */
bool pass_signals_on(pid_t program);
bool obey_signals(void);
void ignore_signals(void);

/* When pass_signals_on() has more to do, or -1. */
int ms_until_signal_is_due(void);

/* For a program that has stopped by the signal `number`. */
void follow_into_stop(pid_t program, int number);

_Noreturn void end_as(int status);

/* ---- intervals.c and interval_lines.c: --interval ---- */

typedef struct series series;

/* Call it once the totals run. Without the flag it gives NULL, which the rest take too. */
series *start_series(const session *run);
int ms_until_interval_ends(const series *self); /* or -1 */
void end_interval_if_due(series *self);
void finish_series(series *self, pk_node *whole); /* frees it; `whole` may be NULL */
void print_interval(const session *run, const pk_node *interval); /* never waits */
void finish_printing_intervals(pk_node *whole);

/* ---- repeatable.c ---- */

extern const char mpi_repeat_advice[];

bool repeats_a_rank(const session *self);
bool file_calls_mpi(const char *path);
bool descendant_has_loaded_mpi(void);

/* ---- lookup.c ---- */

/* Exits if the program cannot be run. Returns whether it gains privilege when it is. */
bool check_runnable(const session *self);
int explain_failed_exec(const char *program, int error); /* returns the exit status */

/* ---- simulation.c ---- */

/* Gives the next run a new table and log. Call it before the totals are opened or started. */
void prepare_simulation(void);
void profile_simulation(const run_options *options, papikit_set totals); /* for --hotspots */
void check_simulator(const setting *variables); /* dies if it is not installed */
char **under_simulator(char **command);         /* in the child, just before exec */
bool simulation_is_busy(void); /* whether anything has run since the last call, or is running */
void add_simulated_threads(pk_node *whole);
void finish_simulation(pk_node *whole);

/* ---- hotspots.c: --hotspots, unless the program is simulated ---- */

typedef struct sampling {
    struct pk_stack_sampler *sampler; /* NULL if nothing is being sampled */
    char *failure;
} sampling;

void check_hotspots(const session *self); /* dies if the program cannot be sampled */
sampling start_hotspots(const run_options *options);
void stop_hotspots(sampling *self);
void finish_hotspots(sampling *self, pk_node *whole); /* frees it; `whole` may be NULL */

/* ---- usage.c: memory and rusage ---- */

enum { MEMORY_FIGURES = 8 };

typedef struct memory_use {
    bool is_known;
    int64_t kib[MEMORY_FIGURES];
} memory_use;

memory_use memory_of(pid_t process);

/* `usage` is NULL for a process that is not our child. */
void add_memory(pk_node *whole, memory_use memory, const struct rusage *usage);
void add_rusage(pk_node *whole, const struct rusage *usage);

/* ---- ending.c: how the program ended ---- */

enum { ENDING_UNKNOWN = -1 };

/* The status, as from wait, of a process that has just ended and is not our child. */
int ending_of_stranger(pid_t process, int pidfd);
void add_ending(pk_node *whole, const session *self, int status);

/* ---- privilege.c ---- */

/* While the totals run, drain their log whenever this descriptor, which may be -1, is readable. */
int exec_log_descriptor(papikit_set totals);
void drain_exec_log(papikit_set totals);

void check_for_privilege(pk_node *whole, const session *self, const struct rusage *usage);

/* ---- left_out.c: the children that --pid does not count ---- */

struct pk_out_of_scope *watch_children_left_out(const session *self); /* NULL if there are none */
void glance_at_children(struct pk_out_of_scope *children);
void note_children_left_out(pk_node *whole, struct pk_out_of_scope *children); /* frees them */

/* ---- spool.c: the program's own regions and calipers ---- */

/* Call it before the program starts, with whether that gets our environment. */
void prepare_for_regions(bool collects);

void add_regions(pk_node *whole, const char *spool);
void forget_regions(const char *spool); /* between runs */

/* ---- heir.c: reporting a rank whose command is killed outright ---- */

/* Returns false. If the command dies before it dismisses the heir, this returns true there. */
bool appoint_heir(const session *self);
void dismiss_heir(void);

/* ---- files.c: papiex's result folders ---- */

typedef struct output_folder {
    char *path;
    char *rendezvous; /* for a job: the link by which its ranks found the folder */
} output_folder;

void check_writable(const char *path);
output_folder claim_folder(const session *self);

/* For the last rank of a job to finish, returns the whole job. Otherwise NULL. */
papikit_result *write_files(const session *self, output_folder *folder, const pk_node *whole);

#endif
