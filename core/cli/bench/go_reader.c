/* Reading the time of one iteration from the text that Go's benchmarks print. */
#include "bench.h"

#include <stdlib.h>

static const char *full_name(timings *found, const char *package, const char *name) {
    return pk_intern_printf(&found->arena, "%s%s%.*s", package, *package ? "." : "",
                            (int)strcspn(name, " \t"), name);
}

/* Each figure comes after a tab, and before its unit. */
static double figure_of(const char *figures, const char *unit) {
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
static void add_round(timing *pool, timing round) {
    if (!pool->rounds || (pool->bytes != 0 && pool->iterations > 1.04 * round.iterations + 1)) {
        *pool = round;
        pool->rounds = 1;
        return;
    }
    if (fabs(round.ns - pool->ns) > MOST_DISAGREEMENT * pool->ns)
        pool->doubt = "its rounds differ by over 1%, as when its work is random, it blocks in a "
                      "system call or in C, or it builds a small map, whose cost follows its seed: "
                      "build that once, outside the function";
    double all = pool->iterations * pool->rounds + round.iterations, share = round.iterations / all;
    pool->ns += share * (round.ns - pool->ns);
    pool->bytes += share * (round.bytes - pool->bytes);
    pool->iterations = all / ++pool->rounds;
}

static timing pool_rounds(const char *name, pk_list rounds, long expected) {
    timing pool = {0};
    long count = 0;
    PK_EACH (const timing, round, rounds) {
        if (isnan(round->ns))
            continue;
        if (count++)
            add_round(&pool, *round);
        else
            pool = *round;
    }
    if (!count)
        die("%s reports no ns/op, so it cannot be counted: let it report one, or leave it out with "
            "-skip",
            pk_shown(name).text);
    if (count != expected)
        pool.doubt = "the output has other than one result for each of its rounds: do not print or "
                     "log lines that look like one, or give -cpu the same number twice";
    return pool;
}

/* What is gathered from a suite's output, in which its own lines are mixed with Go's. */
typedef struct go_output {
    const char *package;
    bool is_verbose;
    pk_index announced; /* With -v, Go prints each name alone before it runs the benchmark. */
    pk_index rounds;    /* each item is a timing */
} go_output;

/* A result's name may also have the number of processors, after a dash. */
static bool was_announced(timings *found, const go_output *output, const char *name) {
    const char *dash = strrchr(name, '-');
    return !output->is_verbose || pk_index_find(&output->announced, name) ||
           (dash && pk_index_find(&output->announced, pk_intern_printf(&found->arena, "%.*s",
                                                                       (int)(dash - name), name)));
}

/* A result is "BenchmarkName <tab> iterations <tab> 12.5 ns/op", and perhaps more. What the
 * benchmark prints may come before it on its line. With -count, the same name comes again. */
static void read_line(timings *found, go_output *output, char *line) {
    for (char *name = line; (name = strstr(name, "Benchmark")); name++) {
        size_t length = strcspn(name, " \t");
        const char *whole = full_name(found, output->package, name);
        if (!name[length])
            pk_index_add(&found->arena, &output->announced, whole);
        char *after_count;
        long long iterations = strtoll(name + length, &after_count, 10);
        bool has_tab = name[length + strspn(name + length, " ")] == '\t';
        if (!has_tab || iterations <= 0 || (*after_count && *after_count != '\t') ||
            !was_announced(found, output, whole))
            continue;
        timing round = {.ns = figure_of(after_count, " ns/op"),
                        .bytes = figure_of(after_count, " B/op"),
                        .iterations = (double)iterations};
        pk_index_push(&found->arena, &output->rounds, whole, &round, sizeof round);
        return;
    }
}

/* The value of a flag's last use. Go allows a second dash before a flag, and its
 * value after "=" or as the next word. */
static const char *flag_value(char *const *command, const char *flag) {
    const char *value = "";
    size_t length = strlen(flag);
    for (char *const *word = command + 1; *word; word++) {
        const char *given = *word + (strncmp(*word, "--", 2) == 0);
        if (strncmp(given, flag, length) == 0 && (!given[length] || given[length] == '='))
            value = given[length] ? given + length + 1 : pk_or_empty(word[1]);
    }
    return value;
}

void read_go(timings *found, const char *folder, char *const *command) {
    size_t length;
    char *text = output_in(found, folder, SUITE_LOG, &length);
    for (size_t i = 0; i < length; i++)
        if (text[i] == '\n')
            text[i] = '\0';
    go_output output = {"", .is_verbose = strcmp(flag_value(command, "-test.v"), "false") != 0};
    /* Older versions name the package only after any benchmarks that are skipped at first. */
    for (size_t at = 0; at < length && !*output.package; at += strlen(text + at) + 1)
        if (strncmp(text + at, "pkg: ", 5) == 0)
            output.package = text + at + 5;
    for (size_t at = 0; at < length; at += strlen(text + at) + 1) {
        char *line = text + at;
        if (strncmp(line, "--- SKIP: Benchmark", 19) == 0)
            add_skipped(found, full_name(found, output.package, line + 10));
        /* Go exits 0 if a benchmark fails after its first iteration. */
        if (strncmp(line, "--- FAIL: ", 10) == 0)
            die("%s failed", pk_shown(line + 10).text);
        read_line(found, &output, line);
    }
    long expected = strtol(flag_value(command, "-test.count"), NULL, 0);
    PK_EACH (const pk_entry, entry, output.rounds.entries)
        add_timing(found, entry->key, pool_rounds(entry->key, entry->items, expected));
    free(text);
}
