/* Running a program, or attaching to one, and collecting its counts without disturbing it. */
#ifndef CLI_SUPERVISE_H
#define CLI_SUPERVISE_H

#include "../../preload/allocations/table.h"
#include "../../preload/protocol.h"
#include "../cli.h"

/* ---- environment.c: what a measured program gets from us ---- */

typedef struct run_environment {
    const char *folder; /* private, for the program's journals; NULL if TMPDIR is not writable */
    size_t count;
    char *variables[16]; /* NAME=VALUE */
} run_environment;

const char *make_run_folder(void); /* It is removed at exit. */
void remove_run_folder(void);

/* The first two take over the strings that they are given. `mpip` is a library's path, or NULL. */
void add_variable(run_environment *self, char *assignment);
void add_preloads(run_environment *self, bool follow, bool allocations, char *mpip);
void add_run_variables(run_environment *self, const run_options *options, const char *socket_name);

void record_variable_count(pk_node *whole, const run_environment *self);

/* ---- allocation_profile.c and allocations.c: the program's calls of malloc ---- */

void add_allocation_profile(pk_node *whole, const allocation_table *table);

void offer_allocation_events(void); /* to the command's own sets */

/* Without the first, the rest do nothing. */
void prepare_allocations(const run_options *options, run_environment *environment);
void restart_allocations(void);        /* before each run */
void expect_allocations_of_self(void); /* in the child */
void report_allocations(pk_node *whole);

/* ---- coverage.c: what the per-thread figures lack, and what taking them adds ---- */

typedef struct coverage {
    pk_arena arena;
    pk_list failed; /* of pid_t: the threads whose counters could not be opened */
    const char *first_failure;
    int64_t loading_ns, loading_faults; /* before the preloaded library could announce a process */
    bool was_preloaded;
} coverage;

void add_cost_of_loading(coverage *self, pid_t process);
void add_failed_thread(coverage *self, pid_t thread, const char *reason);
void forget_failed_thread(coverage *self, pid_t thread); /* Its exec announces it again. */

/* `threads_seen` is from threads_in_exec_log(). Add the threads first. */
void note_missing_threads(pk_node *whole, const coverage *self, int64_t threads_seen);
void doubt_context_switches(pk_node *whole);

/* ---- follower.c: each thread's counters ---- */

typedef struct follower follower;

/* With NULL `events` it counts no threads, and only sees processes end. */
follower *follower_open(const char *events, const papikit_options *counting, bool debug);
const char *follower_socket_name(const follower *self);
int follower_descriptor(const follower *self);
void follower_adopt_threads(follower *self, pid_t process);

/* Answers one message. If it is the end of `root`, stores the exit status and returns the
 * connection, on which the process waits until it is closed. Otherwise returns -1. */
int follower_serve(follower *self, pid_t root, int *exit_status);

/* Stops all counting, and moves the threads and processes into the result. */
void follower_report(follower *self, pk_node *whole, long rank, int64_t threads_seen);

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
    bool privileged; /* the program's file is set-user-id or the like, so perf will drop it */
    run_environment environment;
    follower *follower;
    bool driverless;      /* the program started us: see -s */
    pk_list command_line; /* of what is measured, with its secrets masked */
    pk_job job;
} session;

void prepare_to_supervise(void);
outcome run_once(const session *self, long number); /* from 1 */
outcome run_of_killed_command(const session *self); /* for its watchdog */

/* ---- repeat.c ---- */

/* The status is that of the first run that failed. A signal ends the series. */
outcome run_repeatedly(const session *self);

/* ---- descriptors.c: the descriptors that we inherit ---- */

void note_inherited_descriptors(void); /* before any is opened */
void restore_descriptor_limit(void);   /* in the child */

/* The first keeps those that the report goes to. */
void release_inherited_descriptors(const run_options *options);
void close_inherited_descriptors(void);

/* ---- sentinel.c: telling a signal to the process group from one to the command ---- */

typedef struct received_signal {
    int number, code;
    pid_t sender;
    bool is_shared; /* the sentinel got it too */
    union sigval value;
    int64_t received_ns;
} received_signal;

typedef struct signal_batch {
    size_t count;
    received_signal items[256];
} signal_batch;

/* Appends the signals that are pending on a signalfd. False if the batch is still empty. */
bool read_signals(int signals, signal_batch *batch);

/* The child has no exit signal, so wait() sees it only with __WCLONE. */
pid_t fork_without_sigchld(void);

void start_sentinel(int signals, char *const *program);
void stop_sentinel(void);
bool is_sentinel(pid_t process);
signal_batch ask_sentinel(void); /* what it has got since it was last asked */

/* Stops by the signal `number` until we are continued, or `program` is. That may be 0. */
void stop_with(pid_t program, int number);

/* ---- signals.c ---- */

void catch_signals(void);
void restore_signals(void); /* in the child */
int signal_descriptor(void);

/* Both take the signals that have come, and return whether one tells us to end. The second is for
 * when we have started no program. */
bool forward_signals(pid_t program);
bool obey_signals(void);
void ignore_signals(void);

/* When forward_signals() has more to do, or -1. */
int ms_until_signal_is_due(void);

/* For a program that has stopped by the signal `number`. */
void follow_into_stop(pid_t program, int number);

/* Ends with a status as from wait, by a signal if need be. */
_Noreturn void end_as(int status);

/* If the program failed, makes die() end as it did. The first failure stays, unless a signal
 * follows. */
void keep_failed_status(int status);

/* ---- intervals.c and interval_lines.c: --interval ---- */

typedef struct series series;

/* Call it once the totals run. Without the flag it gives NULL, which the rest take too. */
series *start_series(const session *run);
int ms_until_interval_ends(const series *self); /* or -1 */
void end_interval_if_due(series *self);
void finish_series(series *self, pk_node *whole); /* frees it; `whole` may be NULL */
void print_interval(const session *run, const pk_node *interval); /* never waits */
void finish_printing_intervals(pk_node *whole);

/* ---- mpi.c ---- */

extern const char mpi_repeat_advice[];

bool repeats_a_rank(const session *self);
bool file_calls_mpi(const char *path);
bool descendant_has_loaded_mpi(void);

/* ---- lookup.c ---- */

char *find_program(const char *program); /* the file that exec would run, or NULL with errno set */

/* Exits if the program cannot be run. Returns whether it gains privilege when it is. */
bool check_runnable(const session *self);
int explain_failed_exec(const char *program, int error); /* returns the exit status */

/* ---- hotspots.c: --hotspots, unless the program is simulated ---- */

typedef struct sampling {
    struct pk_stack_sampler *sampler; /* NULL if nothing is being sampled */
    char *failure;
    bool has_python_maps; /* to remove afterwards */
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
int ending_of_attached(pid_t process, int pidfd);
void add_ending(pk_node *whole, const session *self, int status);

/* ---- privilege.c ---- */

/* While the totals run, drain their log whenever this descriptor, which may be -1, is readable. */
int exec_log_descriptor(papikit_set totals);
void drain_exec_log(papikit_set totals);

/* How many threads the program and its descendants had, or 0 if the log cannot tell. */
int64_t threads_in_exec_log(const session *self);

void check_for_privilege(pk_node *whole, const session *self, const struct rusage *usage);

/* ---- out_of_scope.c: the children that --pid does not count ---- */

struct pk_out_of_scope *watch_children_left_out(const session *self); /* NULL if there are none */
void poll_children_left_out(struct pk_out_of_scope *children);
void note_children_left_out(pk_node *whole, struct pk_out_of_scope *children); /* frees them */

/* ---- regions.c: the program's own regions and calipers ---- */

/* Call it before the program starts. `collects`: the program will get our variables. */
void prepare_for_regions(const char *folder, bool collects);

void add_regions(pk_node *whole, const char *folder);
void forget_regions(const char *folder); /* between runs */

/* ---- papi_hl.c: the regions of libpapi's high-level calls ---- */

void expect_papi_hl(void); /* before each run */
void add_papi_hl_regions(pk_node *whole, const session *self, pid_t program);

/* ---- watchdog.c: reporting a rank whose command is killed outright ---- */

/* Returns false in the command. If the command dies before stop_watchdog(), it also returns true,
 * in the watchdog's process. */
bool start_watchdog(const session *self);
void stop_watchdog(void);

#endif
