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

static void add_timing(timings *found, const char *name, timing time) {
    name = pk_intern(&found->arena, name);
    if (has_timing(found, name))
        die("two benchmarks are called %s: give each a name of its own", pk_shown(name).text);
    if (!*name || !(time.ns >= 0 && time.ns < 1e18))
        die("the harness gave no time for the benchmark \"%s\"", pk_shown(name).text);
    pk_index_push(&found->arena, &found->by_name, name, &time, sizeof time);
}

static void add_skipped(timings *found, const char *name) {
    PK_PUSH(&found->arena, &found->skipped, const char *, pk_intern(&found->arena, name));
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

static const char *gos_name(timings *found, const char *package, const char *name) {
    return pk_intern_printf(&found->arena, "%s%s%.*s", package, *package ? "." : "",
                            (int)strcspn(name, " \t"), name);
}

/* Each figure comes after a tab, and before its unit. */
static double gos_figure(const char *figures, const char *unit) {
    for (char *end; (figures = strchr(figures, '\t')); figures++) {
        double figure = strtod(figures, &end);
        if (strncmp(end, unit, strlen(unit)) == 0)
            return figure;
    }
    return NAN;
}

/* Rounds are pooled, less those that used new memory, which Go need not clear. The first did. So
 * did one that allocates, and is clearly longer than the next: Go sized it from a trial on such
 * memory. */
static void add_gos_round(timing *pool, timing round) {
    static const double most_difference = 0.01;
    if (!pool->rounds || (pool->bytes != 0 && pool->iterations > 1.04 * round.iterations + 1)) {
        *pool = round;
        pool->rounds = 1;
        return;
    }
    if (fabs(round.ns - pool->ns) > most_difference * pool->ns)
        pool->doubt = "its rounds differ by over 1%, as when its work is random, or each builds a "
                      "small map with a new seed: build that once, outside the function";
    double all = pool->iterations * pool->rounds + round.iterations, share = round.iterations / all;
    pool->ns += share * (round.ns - pool->ns);
    pool->bytes += share * (round.bytes - pool->bytes);
    pool->iterations = all / ++pool->rounds;
}

static timing pool_gos_rounds(const char *name, pk_list rounds, long expected) {
    timing pool = {0};
    long count = 0;
    PK_EACH (const timing, round, rounds) {
        if (isnan(round->ns))
            continue;
        if (count++)
            add_gos_round(&pool, *round);
        else
            pool = *round;
    }
    if (!count)
        die("%s reports no ns/op, so it cannot be counted: let it report one, or leave it out with "
            "-skip",
            pk_shown(name).text);
    if (count != expected)
        pool.doubt = "the output has other than one result for each of its rounds: do not print or "
                     "log lines that look like one";
    return pool;
}

/* What is gathered from a suite's output, in which its own lines are mixed with Go's. */
typedef struct gos_output {
    const char *package;
    bool is_verbose;
    pk_index announced; /* With -v, Go prints each name alone before it runs the benchmark. */
    pk_index rounds;    /* each item is a timing */
} gos_output;

/* A result's name may also have the number of processors, after a dash. */
static bool was_announced(timings *found, const gos_output *output, const char *name) {
    const char *dash = strrchr(name, '-');
    return !output->is_verbose || pk_index_find(&output->announced, name) ||
           (dash && pk_index_find(&output->announced, pk_intern_printf(&found->arena, "%.*s",
                                                                       (int)(dash - name), name)));
}

/* A result is "BenchmarkName <tab> iterations <tab> 12.5 ns/op", and perhaps more. What the
 * benchmark prints may come before it on its line. With -count, the same name comes again. */
static void read_gos_line(timings *found, gos_output *output, char *line) {
    for (char *name = line; (name = strstr(name, "Benchmark")); name++) {
        size_t length = strcspn(name, " \t");
        const char *whole = gos_name(found, output->package, name);
        if (!name[length])
            pk_index_add(&found->arena, &output->announced, whole);
        char *after_count;
        long long iterations = strtoll(name + length, &after_count, 10);
        bool has_tab = name[length + strspn(name + length, " ")] == '\t';
        if (!has_tab || iterations <= 0 || (*after_count && *after_count != '\t') ||
            !was_announced(found, output, whole))
            continue;
        timing round = {.ns = gos_figure(after_count, " ns/op"),
                        .bytes = gos_figure(after_count, " B/op"),
                        .iterations = (double)iterations};
        pk_index_push(&found->arena, &output->rounds, whole, &round, sizeof round);
        return;
    }
}

/* The value of a flag's last use. Go allows a second dash before a flag, and its
 * value after "=" or as the next word. */
static const char *gos_flag(char *const *command, const char *flag) {
    const char *value = "";
    size_t length = strlen(flag);
    for (char *const *word = command + 1; *word; word++) {
        const char *given = *word + (strncmp(*word, "--", 2) == 0);
        if (strncmp(given, flag, length) == 0 && (!given[length] || given[length] == '='))
            value = given[length] ? given + length + 1 : pk_or_empty(word[1]);
    }
    return value;
}

static char *text_in(timings *found, const char *folder, const char *name, size_t *length) {
    *length = 0;
    return whole_file(pk_intern_printf(&found->arena, "%s/%s", folder, name), length);
}

void read_go(timings *found, const char *folder, char *const *command) {
    size_t length;
    char *text = text_in(found, folder, SUITE_LOG, &length);
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\n')
            text[i] = '\0';
    gos_output output = {"", .is_verbose = strcmp(gos_flag(command, "-test.v"), "false") != 0};
    /* Older versions name the package only after any benchmarks that are skipped at first. */
    for (size_t at = 0; at < length && !*output.package; at += strlen(text + at) + 1)
        if (strncmp(text + at, "pkg: ", 5) == 0)
            output.package = text + at + 5;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1) {
        char *line = text + at;
        if (strncmp(line, "--- SKIP: Benchmark", 19) == 0)
            add_skipped(found, gos_name(found, output.package, line + 10));
        /* Go exits 0 if a benchmark fails after its first iteration. */
        if (strncmp(line, "--- FAIL: ", 10) == 0)
            die("%s failed", pk_shown(line + 10).text);
        read_gos_line(found, &output, line);
    }
    long expected = strtol(gos_flag(command, "-test.count"), NULL, 0);
    PK_EACH (const pk_entry, entry, output.rounds.entries)
        add_timing(found, entry->key, pool_gos_rounds(entry->key, entry->items, expected));
    free(text);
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
    char *text = text_in(found, folder, SUITE_REPORT, &length);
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
