/* The harnesses that `papikit bench` knows, and the build tools that run them. */
#include "../../format/json.h"
#include "../../simulator/protocol.h"
#include "bench.h"

#include <stdlib.h>

/* Each measures for some ten million events, so that its own work is under 0.1% of a count.
 */
static const harness harnesses[] = {
    {"Go",
     {"test.benchtime"},
     NULL,
     /* With -v, a benchmark's own output cannot come between its name and its time. Go need not
      * clear memory that is new, so a first round only warms the heap up. The other two check
      * each other, and are long enough to average out random work. Longer ones could reach the
      * memory limit. */
     {"-test.run=^$", "-test.bench=.", "-test.benchtime=50ms", "-test.v", "-test.benchmem",
      "-test.count=3"},
     /* The first keeps the number of processors out of the names. With the other two, the collector
      * runs only if memory is short: a short run would have a few of its cycles, or one more. */
     {"GOMAXPROCS=1", "GOGC=off", "GOMEMLIMIT=1GiB"},
     /* The first stops the heap profiler, which unwinds the stack at random allocations. The second
      * keeps memory from counting as new whenever the runtime happens to have given it back. The
      * third keeps the collector from running alongside. With 2, it would crash Go 1.19. */
     .settings = {"GODEBUG", "memprofilerate=0,madvdontneed=0,gcstoptheworld=1", ","},
     .ns_an_event = 1,
     .read = read_go,
     .iterations_flag = "-test.benchtime=%lldx",
     .manual_mark = "testing.(*B).ReportMetric",
     .caveat = "the scavenger of this version of Go cannot be stopped, and can move it by several "
               "percent",
     .exact_mark = SIM_GO_SCAVENGER,
     .is_tickless = true,
     .checks_ticks = true,
     .counts_bytes = true},
    {"criterion (Rust)",
     {"CRITERION_HOME"},
     "CRITERION_HOME=",
     /* Version 0.3 takes only whole seconds. */
     {"--bench", "--noplot", "--warm-up-time=1", "--measurement-time=1", "--sample-size=10",
      "--nresamples=100"},
     .ns_an_event = 50,
     .read = read_rust_criterion},
    /* The first version that can leave the collector out. GHCRTS=-T is as for criterion. Progress
     * is shown by a thread, even while a benchmark runs, and tasty 1.4 would refuse the flag. */
    {"tasty-bench 0.5",
     {"(CPU \"mutcpu\" or", "libHStasty-bench-0.5"},
     "--csv=",
     {"--stdev=20", "--time-mode=mutcpu"},
     {"TASTY_HIDE_PROGRESS=true"},
     .settings = {"GHCRTS", "-T", " "},
     .ns_an_event = 1,
     .read = read_tasty_bench,
     .is_tickless = true,
     .counts_bytes = true},
    {"tasty-bench",
     {"Test.Tasty.Bench", "libHStasty-bench-"},
     "--csv=",
     {"--stdev=20"},
     {"TASTY_HIDE_PROGRESS=true"},
     .ns_an_event = 1,
     .read = read_tasty_bench,
     .is_tickless = true,
     .caveat = WITH_COLLECTOR "use tasty-bench 0.5 or later"},
    {"criterion (Haskell)",
     {"Criterion.Types", "libHScriterion-"},
     "--json=",
     /* Whatever its limit, it runs for over a second. */
     {"--time-limit=0.1", "--resamples=10"},
     /* For the collector's time and the bytes. It needs no -rtsopts. */
     .settings = {"GHCRTS", "-T", " "},
     .ns_an_event = 20,
     .read = read_haskell_criterion,
     .counts_bytes = true},
    {"Google Benchmark",
     {"benchmark_min_time", "libbenchmark"},
     "--benchmark_out=",
     {"--benchmark_min_time=0.01", "--benchmark_out_format=json"},
     /* Else a first iteration that fills a table could last so long, and be the only one. Versions
      * before 1.7 ignore the variable, and would refuse the flag. */
     {"BENCHMARK_MIN_WARMUP_TIME=1e-9"},
     .ns_an_event = 1,
     .read = read_google_benchmark,
     .filter_flag = "--benchmark_filter=^%s$"},
    /* `cargo bench` also runs each library's and program's tests, as a suite with no benchmark. */
    {"Rust's own", {"RUST_TEST_THREADS"}, .read = NULL},
};

static bool has_mark(const char *bytes, size_t length, const char *mark) {
    return length && mark && memmem(bytes, length, mark, strlen(mark));
}

harness harness_of(const char *program) {
    size_t length = 0;
    char *bytes = program_bytes(program, &length);
    const harness *found = NULL;
    for (const harness *row = harnesses; row < harnesses + COUNT(harnesses); row++)
        for (size_t i = 0; !found && i < COUNT(row->marks); i++)
            found = has_mark(bytes, length, row->marks[i]) ? row : NULL;
    if (!found)
        die("%s has no harness that `papikit bench` knows: give it `cargo bench`, `go test`, or a "
            "program that is built with Google Benchmark, criterion, tasty-bench or Go's testing. "
            "Any other harness reports counts under `papikit stat --simulate --clock TOT_INS`",
            program);
    harness own = *found;
    if (!has_mark(bytes, length, own.manual_mark))
        own.manual_mark = NULL;
    if (has_mark(bytes, length, own.exact_mark))
        own.caveat = NULL;
    free(bytes);
    return own;
}

static bool has_flag(char *const *words, const char *flag) {
    size_t length = strcspn(flag, "=");
    for (; *words; words++)
        if (strcspn(*words, "=") == length && strncmp(*words, flag, length) == 0)
            return true;
    return false;
}

static void set_variable(const char *assignment, bool overrides) {
    char *name = text_of("%s", assignment), *value = name;
    strsep(&value, "=");
    setenv(name, value, overrides);
    free(name);
}

static void add_settings(const settings_list *ours) {
    const char *given = pk_or_empty(getenv(ours->variable));
    char *start = text_of("%s%s", ours->items, ours->separator);
    char *whole = text_of("%s%s", start, given);
    bool is_added = strncmp(given, start, strlen(start)) == 0; /* for an earlier run */
    if (!is_added)
        setenv(ours->variable, whole, true);
    free(whole);
    free(start);
}

/* The command, with `count` words put in before the one at `position`. */
static char **with_words(char *const *command, size_t position, const char *const *words,
                         size_t count) {
    size_t length = count_words(command);
    char **all = allocated(calloc(length + count + 1, sizeof *all));
    char **rest =
        mempcpy(mempcpy(all, command, position * sizeof *all), words, count * sizeof *all);
    memcpy(rest, command + position, (length - position) * sizeof *all);
    return all;
}

char **prepare_suite(const harness *self, char *const *command, const char *folder) {
    static char *report;
    const char *flags[COUNT(self->flags) + 1];
    size_t count = 0;
    for (size_t i = 0; i < COUNT(self->flags) && self->flags[i]; i++)
        if (!has_flag(command + 1, self->flags[i]))
            flags[count++] = self->flags[i];
    for (size_t i = 0; i < COUNT(self->variables) && self->variables[i]; i++)
        set_variable(self->variables[i], false);
    if (self->settings.variable)
        add_settings(&self->settings);
    free(report);
    report = self->report_flag ? text_of("%s%s/" SUITE_REPORT, self->report_flag, folder) : NULL;
    if (report && has_flag(command + 1, report))
        die("leave out %.*s: `papikit bench` gives that flag to read the results",
            (int)strcspn(report, "="), report);
    if (report && *report == '-')
        flags[count++] = report;
    else if (report)
        set_variable(report, true);
    return with_words(command, 1, flags, count);
}

/* There it overrides the user's. The next call frees it. */
static char **with_last_flag(char *const *command, char *flag) {
    static char *latest;
    free(latest);
    latest = flag;
    return with_words(command, count_words(command), &(const char *){flag}, 1);
}

char **with_iterations(const harness *self, char *const *command, long long count) {
    return with_last_flag(command, text_of(self->iterations_flag, count));
}

/* Kinds of regular expression differ in their escapes, but a dot matches in all. */
char **with_filter(const harness *self, char *const *command, const char *name) {
    char *pattern = text_of("%s", name);
    for (char *special = pattern; (special = strpbrk(special, "\\^$|?*+()[]{}"));)
        *special = '.';
    char *flag = text_of(self->filter_flag, pattern);
    free(pattern);
    return with_last_flag(command, flag);
}

/* A TOML list of strings can be written as JSON. */
static char *cargos_runner(char *const *runner) {
    json_t *words = json_array();
    for (; *runner; runner++)
        json_array_append_new(words, pk_json_text(*runner));
    char *list = allocated(json_dumps(words, 0));
    char *flag = text_of("--config=target.'cfg(all())'.runner=%s", list);
    json_decref(words);
    free(list);
    return flag;
}

/* Go splits it at spaces. It has both kinds of quotes, and no escapes. */
static char *gos_runner(char *const *runner) {
    char *flag = text_of("-exec=");
    for (; *runner; runner++)
        append(&flag, strchr(*runner, '\'') ? "\"%s\" " : "'%s' ", *runner);
    return flag;
}

char **through_build_tool(char *const *command, char *const *runner) {
    static const struct {
        const char *name, *verb;
        char *(*flag_for)(char *const *runner);
    } tools[] = {{"cargo", "bench", cargos_runner}, {"go", "test", gos_runner}};
    for (size_t i = 0; i < COUNT(tools); i++) {
        for (size_t at = 1; strcmp(base_name(command[0]), tools[i].name) == 0; at++) {
            if (!command[at])
                die("of %s's commands, `papikit bench` takes only `%s %s`", tools[i].name,
                    tools[i].name, tools[i].verb);
            if (strcmp(command[at], tools[i].verb) == 0)
                return with_words(command, at + 1, &(const char *){tools[i].flag_for(runner)}, 1);
        }
    }
    return NULL;
}
