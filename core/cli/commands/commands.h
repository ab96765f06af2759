/* The command line: flags, help, and a function for each subcommand. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "../cli.h"

#include <getopt.h>

/* ---- arguments.c ---- */

/* `words` starts with the command's name and ends in NULL. False leaves a `problem`. */
bool parse_run_options(char **words, bool as_papiex, run_options *options);

/* As getopt_long(), but it takes no abbreviations, which any new flag could break. For a bad flag
 * it returns '?', with the `problem`. */
int next_exact_flag(int count, char **words, const char *letters, const struct option *flags,
                    char problem[PROBLEM_SIZE]);

/* ---- The commands ---- */

void print_help(FILE *stream, const char *command);
int print_version(void);
int stat_command(char **words, bool as_papiex);

#define END_OF_FLAGS                                                                               \
    {"help", no_argument, NULL, 'h'}, {                                                            \
        0                                                                                          \
    }

/* The next flag, or 0 once they are done and `least` to `most` other words are left. */
int next_flag(int count, char **words, const char *letters, const struct option *flags, int least,
              int most);

int list_command(int count, char **words);
int doctor_command(int count, char **words);
int report_command(int count, char **words);
int compare_command(int count, char **words);
int bench_command(int count, char **words);
int list_events(const char *pattern, bool all, bool json);
int describe_event(const char *name, const papikit_options *options);
int describe_host(void);
char *useful_events(const papikit_options *options);

/* ---- compare.c and baseline_folders.c: the gate ---- */

typedef struct gate_options {
    papikit_compare_options comparing;
    int32_t format;
    const char *page; /* or NULL */
    bool allows_inconclusive;
    const char **accepted; /* patterns of the baselines that may grow */
    size_t accepted_count;
} gate_options;

/* The flags that `compare` and `bench` share. */
enum {
    FIRST_GATE_FLAG = 256,
    GATE_FAIL_OVER,
    GATE_CONFIDENCE,
    GATE_WITHOUT_GC,
    GATE_INCONCLUSIVE,
    GATE_ACCEPT,
    GATE_FORMAT,
    GATE_JSON,
    GATE_MARKDOWN,
    GATE_HTML,
    FIRST_OTHER_FLAG
};

/* clang-format off */
#define GATE_FLAGS                                                                                 \
    {"fail-over", required_argument, NULL, GATE_FAIL_OVER},                                        \
    {"confidence", required_argument, NULL, GATE_CONFIDENCE},                                      \
    {"without-gc", no_argument, NULL, GATE_WITHOUT_GC},                                            \
    {"allow-inconclusive", no_argument, NULL, GATE_INCONCLUSIVE},                                  \
    {"accept", required_argument, NULL, GATE_ACCEPT},                                              \
    {"format", required_argument, NULL, GATE_FORMAT},                                              \
    {"json", no_argument, NULL, GATE_JSON},                                                        \
    {"markdown", no_argument, NULL, GATE_MARKDOWN},                                                \
    {"html", required_argument, NULL, GATE_HTML}
/* clang-format on */

gate_options new_gate_options(int word_count);
void take_gate_flag(int flag, gate_options *options);

/* The file, if `path` is a folder of one baseline, and else `path`. The caller frees it. */
char *only_baseline_in(const char *path);

/* NULL unless both paths are folders of baselines. */
papikit_comparison *compare_baseline_folders(char *const *folders, const gate_options *options);

/* Compares two results or folders, prints the comparison, and returns the exit status. */
int run_gate(char *const *paths, gate_options options);

/* ---- verify_work.c and verify.c: counting work whose cost is known ---- */

typedef struct known_cost {
    const char *event; /* NULL after the last */
    double each_iteration;
} known_cost;

typedef struct known_work {
    const char *name;
    void (*run)(int64_t iterations);
    int64_t iterations;
    int tolerance_percent;
    known_cost costs[17];
} known_work;

extern const known_work known_works[]; /* The last has no name. */
bool can_run_here(const known_work *work);
int verify_counts(bool json); /* returns the exit status */

#endif
