/* What all parts of the papikit, papiex and papiex-config commands share. Each folder has its own
 * header, and uses only those after it in this list: commands/, bench/, papiex/, supervise/,
 * simulate/. */
#ifndef CLI_H
#define CLI_H

#include "../result/result.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/types.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

enum { EXIT_BAD_INPUT = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* ---- support.c: messages, strings and paths ---- */

PRINTF(1) void warn(const char *format, ...);
PRINTF(1) _Noreturn void die(const char *format, ...);
extern void (*before_dying)(void); /* die() calls it after its message, if it is set */
void must(int32_t status);         /* dies with the core's message */
bool succeeded(int32_t status);    /* warns with it */
void *allocated(void *memory);     /* dies on NULL */
PRINTF(1) char *text_of(const char *format, ...);
PRINTF(2) void append(char **text, const char *format, ...);
size_t count_words(char *const *words); /* up to NULL */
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
bool counts_through(papikit_set set, int32_t source);

void print_result(FILE *stream, const papikit_result *result, int32_t format, uint32_t style);

/* ---- output.c ---- */

/* "-" stands for standard output. */
const char *output_path(const char *given);

char *folder_of(const char *path);     /* with a final slash */
void check_writable(const char *path); /* dies if a result could not be saved there */

/* ---- The flags of `papikit stat` and `papiex` ---- */

typedef enum action { RUN, HELP, VERSION, LIST, DESCRIBE, HOST, TEST, PRINT_SHELL } action;

enum { PROBLEM_SIZE = 512 };

typedef struct run_options {
    action action;
    char *events; /* comma-separated, or NULL */
    papikit_options counting;
    bool all_events, per_thread, files, simulate, rusage, memory, mpip, debug;
    bool silent, terse, no_summary, no_derived, no_gather, csv_output;
    const char *described, *folder, *prefix, *output, *json, *csv, *mpip_options, *caches;
    const char *clock;
    bool hotspots;
    char *hotspots_events; /* with commas between; NULL for the default */
    long repeat, pid;
    int64_t interval_ns; /* or 0 */
    char **words;        /* the flags as given, up to `command` */
    char **command;
    char problem[PROBLEM_SIZE];
} run_options;

/* Whether the program gets PYTHONPERFSUPPORT, which shows Python's functions in a native profile.
 * A user's own setting stays, and so do the map files that it makes. */
bool asks_for_python_frames(const run_options *options);

int32_t profiled_allocations(const run_options *options); /* the event of --hotspots, or 0 */

#endif
