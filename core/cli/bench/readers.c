/* Reading the time of one iteration from each harness's machine-readable output. */
#include "../../format/json.h"
#include "bench.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool has_timing(const timings *found, const char *name) {
    return pk_index_find(&found->by_name, name);
}

const timing *timing_of(const timings *found, const char *name) {
    const pk_entry *entry = pk_index_find(&found->by_name, name);
    if (!entry)
        die("%s was measured in only one of the suite's runs", pk_shown(name).text);
    return entry->items.items;
}

void add_timing(timings *found, const char *name, timing time) {
    name = pk_intern(&found->arena, name);
    if (has_timing(found, name))
        die("two benchmarks are called %s: give each a name of its own", pk_shown(name).text);
    if (!*name || !(time.ns >= 0 && time.ns < 1e18))
        die("the harness gave no time for the benchmark \"%s\"", pk_shown(name).text);
    pk_index_push(&found->arena, &found->by_name, name, &time, sizeof time);
}

void add_skipped(timings *found, const char *name) {
    PK_PUSH(&found->arena, &found->skipped, const char *, pk_intern(&found->arena, name));
}

char *output_in(timings *found, const char *folder, const char *name, size_t *length) {
    *length = 0;
    return whole_file(pk_intern_printf(&found->arena, "%s/%s", folder, name), length);
}

/* Google Benchmark writes these words bare, as JSON forbids, for counters that divide by zero. */
static void blank_non_numbers(char *text) {
    static const char *const words[] = {"\": NaN", "\": -NaN", "\": Infinity", "\": -Infinity"};
    for (size_t i = 0; i < COUNT(words); i++)
        for (char *at = text; (at = strstr(at, words[i]));)
            memcpy(memset(at, ' ', strlen(words[i])), "\":null", sizeof "\":null" - 1);
}

/* NULL if it is missing or empty, as it is when no benchmark ran. */
static json_t *json_in(const char *folder, const char *name) {
    size_t length = 0;
    char *path = text_of("%s/%s", folder, name), *text = whole_file(path, &length);
    json_t *json = NULL;
    json_error_t error;
    if (length) {
        blank_non_numbers(text);
        json = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, &error);
    }
    if (length && !json)
        die("cannot read the harness's report: %s", error.text);
    free(path);
    free(text);
    return json;
}

static double number_of(const json_t *json) {
    return json_is_number(json) ? json_number_value(json) : NAN;
}

static double ns_in(const char *unit) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    for (size_t i = 0; i < COUNT(units); i++)
        if (strcmp(unit, units[i]) == 0)
            return pow(1000, (double)i);
    return NAN;
}

/* Real time, whose place manual time takes, has the work that a benchmark hands to other threads.
 * But with threads of the harness's own it depends on their order, and only CPU time repeats. */
static timing googles_timing(const json_t *run) {
    const char *name = pk_text_in(run, "run_name");
    double unit = ns_in(pk_text_in(run, "time_unit")),
           real = number_of(json_object_get(run, "real_time")) * unit,
           cpu = number_of(json_object_get(run, "cpu_time")) * unit,
           threads = json_number_value(json_object_get(run, "threads"));
    bool is_manual = strstr(name, "/manual_time");
    if (threads <= 1)
        return (timing){.ns = real, .is_manual = is_manual};
    timing time = {.ns = cpu, .threads_ns = cpu * number_of(json_object_get(run, "iterations"))};
    /* A thread's real time can have the work of all the harness's threads, but no more. */
    if (is_manual || real > 1.1 * threads * cpu)
        time.doubt = "its count is of the harness's threads alone, and not of what its real or "
                     "manual time covers: run it on one thread";
    else if (strstr(name, "/process_time"))
        time.doubt = "each of its threads times the whole process, so its count depends on their "
                     "order: run it on one thread, or without MeasureProcessCPUTime()";
    return time;
}

void read_google_benchmark(timings *found, const char *folder, char *const *command) {
    (void)command;
    json_t *report = json_in(folder, SUITE_REPORT), *run;
    size_t i;
    json_array_foreach (json_object_get(report, "benchmarks"), i, run) {
        const char *name = pk_text_in(run, "run_name"),
                   *summary = pk_text_in(run, "aggregate_name");
        if (json_is_true(json_object_get(run, "error_occurred")))
            die("%s failed: %s", pk_shown(name).text,
                pk_shown(pk_text_in(run, "error_message")).text);
        /* A benchmark may report only the statistics of its repetitions. */
        bool is_first = *summary ? strcmp(summary, "median") == 0 && !has_timing(found, name)
                                 : !json_number_value(json_object_get(run, "repetition_index"));
        if (is_first && json_is_true(json_object_get(run, "skipped")))
            add_skipped(found, name);
        else if (is_first)
            add_timing(found, name, googles_timing(run));
    }
    json_decref(report);
}

/* Both criterions take ever longer samples. In the later half, the harness's own work is least. */
static size_t first_long_sample(const json_t *samples) {
    return json_array_size(samples) / 2;
}

static int is_visible(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Each benchmark has a folder, up to three levels down, with its latest run in "new". */
static void read_criterions_folder(timings *found, const char *folder, const char *target) {
    json_t *about = json_in(folder, "new/benchmark.json"),
           *sample = json_in(folder, "new/sample.json");
    if (about) {
        const json_t *times = json_object_get(sample, "times");
        double ns = 0, iterations = 0;
        for (size_t i = first_long_sample(times); i < json_array_size(times); i++) {
            ns += number_of(json_array_get(times, i));
            iterations += number_of(json_array_get(json_object_get(sample, "iters"), i));
        }
        add_timing(found,
                   pk_intern_printf(&found->arena, "%s::%s", target, pk_text_in(about, "full_id")),
                   (timing){.ns = ns / iterations});
    }
    json_decref(about);
    json_decref(sample);
    pk_list entries = {0};
    struct stat kind;
    if (lstat(folder, &kind) == 0 && S_ISDIR(kind.st_mode))
        must(pk_list_folder(&found->arena, folder, is_visible, &entries));
    PK_EACH (const char *, entry, entries)
        read_criterions_folder(found, *entry, target);
}

void read_rust_criterion(timings *found, const char *folder, char *const *command) {
    enum { HASH_DIGITS = 16 }; /* which cargo adds to the target's name, after a dash */
    const char *name = base_name(command[0]), *dash = strrchr(name, '-');
    bool has_hash = dash && strspn(dash + 1, "0123456789abcdef") == HASH_DIGITS;
    int length = has_hash ? (int)(dash - name) : (int)strlen(name);
    read_criterions_folder(found, pk_intern_printf(&found->arena, "%s/" SUITE_REPORT, folder),
                           pk_intern_printf(&found->arena, "%.*s", length, name));
}

static size_t column_called(const json_t *report, const char *name) {
    const json_t *keys = json_object_get(report, "reportKeys");
    size_t column = 0;
    while (column < json_array_size(keys) &&
           strcmp(pk_or_empty(json_string_value(json_array_get(keys, column))), name) != 0)
        column++;
    return column;
}

/* NaN if it was not recorded. */
static double sum_of_long_samples(const json_t *report, const char *name) {
    const json_t *samples = json_object_get(report, "reportMeasured");
    size_t column = column_called(report, name);
    double sum = 0;
    for (size_t i = first_long_sample(samples); i < json_array_size(samples); i++)
        sum += number_of(json_array_get(json_array_get(samples, i), column));
    return sum;
}

/* The file is ["criterion", version, reports]. The collector is left out: each sample begins with
 * an empty nursery, so collections fall at the same few points of an iteration, at an untypical
 * cost. */
void read_haskell_criterion(timings *found, const char *folder, char *const *command) {
    static const char without_statistics[] =
        WITH_COLLECTOR "link the program with -rtsopts, so that GHCRTS=-T applies";
    (void)command;
    json_t *file = json_in(folder, SUITE_REPORT), *report;
    size_t position;
    json_array_foreach (json_array_get(file, 2), position, report) {
        double iterations = sum_of_long_samples(report, "iters"),
               collector = sum_of_long_samples(report, "gcWallSeconds"),
               seconds = sum_of_long_samples(report, "time") - (isnan(collector) ? 0 : collector);
        add_timing(found, pk_text_in(report, "reportName"),
                   (timing){.ns = seconds * 1e9 / iterations,
                            .bytes = sum_of_long_samples(report, "allocated") / iterations,
                            .caveat = isnan(collector) ? without_statistics : NULL});
    }
    json_decref(file);
}

/* Takes a CSV field's quotes away in place, and returns what follows its comma. */
static char *end_field(char *field) {
    char *from = field, *to = field;
    for (bool is_quoted = false; *from && (is_quoted || *from != ','); from++) {
        if (*from == '"' && !(is_quoted && from[1] == '"'))
            is_quoted = !is_quoted;
        else
            *to++ = *(from += *from == '"');
    }
    char *rest = from + (*from == ',');
    *to = '\0';
    return rest;
}

/* After its heading, each row is a name, picoseconds, their spread and perhaps bytes. Every name
 * begins with the root's. */
void read_tasty_bench(timings *found, const char *folder, char *const *command) {
    (void)command;
    size_t length;
    char *text = output_in(found, folder, SUITE_REPORT, &length);
    for (char *end = text ? strchr(text, '\n') : NULL; end && end[1]; end = strchr(end, '\n')) {
        char *name = end + 1, *time = end_field(name);
        double ps = strtod(time, &end);
        const char *after_spread = *end == ',' ? end + 1 + strcspn(end + 1, ",\n") : "";
        add_timing(found, name + (strncmp(name, "All.", 4) == 0 ? 4 : 0),
                   (timing){.ns = end > time ? ps / 1000 : NAN,
                            .bytes = *after_spread == ',' ? strtod(after_spread + 1, NULL) : NAN});
    }
    free(text);
}
