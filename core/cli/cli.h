/* The papikit, papiex and papiex-config commands. They use the core through its public header. */
#ifndef CLI_H
#define CLI_H

#include "../include/papikit.h"
#include "../preload/protocol.h"

#include <jansson.h>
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
char *file_contents(const char *path, size_t *length); /* NULL if it cannot be read */
bool parse_number(const char *text, long least, long most, long *number);

/* Calls one of the core's functions that write text, with a buffer that is large enough. */
#define FETCH_TEXT(text, function, ...)                                                            \
    for (uint64_t length_ = 1 << 14, capacity_ = 0; capacity_ <= length_;) {                       \
        capacity_ = length_ + 1;                                                                   \
        (text) = allocated(realloc(text, capacity_));                                              \
        int32_t status_ = function(__VA_ARGS__, text, capacity_, &length_);                        \
        must(status_ == PAPIKIT_EBUF ? PAPIKIT_OK : status_);                                      \
    }

void print_result(FILE *stream, const papikit_result *result, int32_t format, uint32_t style);
json_t *json_of_result(const papikit_result *result);
papikit_result *result_of_json(const json_t *json);
json_t *json_of_text(const char *bytes); /* with invalid UTF-8 replaced */
void push(json_t *object, const char *key, json_t *item);
PRINTF(2) void add_note(json_t *document, const char *format, ...);

/* ---- arguments.c ---- */

typedef enum action { RUN, HELP, VERSION, LIST, DESCRIBE, HOST, TEST, PRINT_SHELL } action;

typedef struct run_options {
    action action;
    char *events; /* comma-separated, or NULL */
    papikit_options counting;
    bool all_events, per_thread, files, simulate, rusage, memory, mpip, debug;
    bool silent, terse, no_summary, no_derived;
    const char *described, *folder, *prefix, *output, *json, *csv, *mpip_options;
    long repeat, pid;
    char **words; /* the flags as given, up to `command` */
    char **command;
    char problem[512];
} run_options;

/* `words` starts with the command's name and ends in NULL. False leaves a `problem`. */
bool parse_run_options(char **words, bool as_papiex, run_options *options);

/* The message for the flag that getopt has just refused. */
void explain_bad_flag(int refusal, char *const *words, char *problem, size_t capacity);

/* ---- The commands ---- */

char *library_folder(void);
void print_help(FILE *stream, const char *command);
int print_version(void);
int stat_command(char **words, bool as_papiex);
int list_command(int count, char **words);
int doctor_command(int count, char **words);
int report_command(int count, char **words);
int compare_command(int count, char **words);
int list_events(const char *pattern, bool all, bool json);
int describe_event(const char *name, const papikit_options *options);
int describe_host(void);
char *useful_events(const papikit_options *options);

/* ---- setting.c: the environment that a measured program gets ---- */

typedef struct setting {
    char *scratch, *simulation; /* private folders */
    size_t count;
    char *variables[8]; /* NAME=VALUE */
} setting;

/* Makes the private folders, which are removed at exit. */
setting *make_setting(const run_options *options);
void set_counting(setting *self, const run_options *options, const char *socket_name,
                  bool driverless);
void empty_folder(const char *path);
void remove_scratch(void);
int print_shell_setting(const run_options *options);

/* ---- follower.c: each thread's counters ---- */

typedef struct follower follower;

/* With NULL `events` it counts no threads, and only sees processes end. */
follower *follower_open(const char *events, const papikit_options *counting, bool debug);
const char *follower_socket_name(const follower *self);
int follower_descriptor(const follower *self);
void follower_adopt_threads(follower *self, pid_t process);

/* Answers one message. If it is the end of `root`, returns its connection, which holds the
 * process until it is closed. Otherwise returns -1. */
int follower_serve(follower *self, pid_t root);

/* Stops all counting, and moves the threads and processes into the document. */
void follower_report(follower *self, json_t *document, long rank);

/* ---- run.c: one run of the program ---- */

typedef struct outcome {
    int status;       /* as from wait */
    bool interrupted; /* we were told to stop */
    int held_process; /* a connection to close once the report is out, or -1 */
    json_t *document; /* NULL if the program could not be run */
} outcome;

typedef struct session {
    const run_options *options;
    papikit_set totals;
    papikit_set witness; /* processor time alone, to check the totals against; or 0 */
    bool privileged;     /* the kernel will not count the program */
    int dumps;           /* from watch_dumps() */
    setting *setting;
    follower *follower;
    bool driverless;  /* the program started us: see -s */
    char **subject;   /* the command line of what is measured */
    long rank, ranks; /* -1 outside a job */
    char *job;
} session;

void prepare_to_supervise(void);
outcome run_once(const session *self);
_Noreturn void end_as(int status);

/* ---- lookup.c ---- */

/* Exits if the program cannot be run. Returns whether it gains privilege when it is. */
bool check_runnable(const run_options *options);
int explain_failed_exec(const char *program, int error); /* returns the exit status */

/* ---- simulation.c ---- */

char **under_simulator(char **command, const char *folder);
int watch_dumps(const char *folder); /* -1 for no folder */
void keep_dumps(int watcher, const char *folder);
void finish_simulation(json_t *document, const session *self, pid_t root, bool lost);

/* ---- document.c: what a run adds to its counts ---- */

json_t *memory_of(pid_t process);
json_t *rusage_json(const struct rusage *usage);
void add_regions(json_t *document, const char *spool);
void add_coverage_note(json_t *document);
/* Lowers the quality of the totals that came from `source`. */
void downgrade(json_t *document, const char *source, int32_t quality, const char *reason);
void add_identity(json_t *document, const session *self);

/* ---- job.c and files.c: papiex's result folders ---- */

typedef struct output_folder {
    char *path;
    char *rendezvous; /* for a job: the link by which its ranks found the folder */
} output_folder;

char *job_identity(void);
void check_writable(const char *path);
output_folder claim_folder(const session *self);

/* For the last rank of a job to finish, returns the whole job. Otherwise NULL. */
papikit_result *write_files(const session *self, output_folder *folder, const json_t *document,
                            const papikit_result *result);

#endif
