/* Counting one iteration of each benchmark in a program.
 *
 * On a clock that ticks with instructions or cycles, the harness's times are the counts. Two things
 * need a second run, in which the event also adds EXTRA_WEIGHT ticks: the difference is its count.
 * One is any other event, which may be too rare to pace a harness. The other is a benchmark that
 * waits, whose time is more than its work, or that gives its own time, which may be anything.
 * Waiting need not repeat, and a heavier run may have too few iterations to reach a rare one. So
 * such a count is checked by a third run, with OTHER_WEIGHT. */
#include "../../result/notes.h"
#include "bench.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXTRA_WEIGHT = 10, OTHER_WEIGHT = 1, WAITING_WEIGHT = 100, SHOWN_BYTES = 4096 };

/* Shares of a time. Under the first, a difference between two runs may be the harness's own work.
 * Waiting that is under the second stays in a count. */
static const double least_waiting = 0.01, slight_waiting = 0.001;

/* Of a time that is all work, when OTHER_WEIGHT makes each event tick twice. */
static const double least_doubling = 1.9;

static const double least_handed_over = 0.002; /* of a time, to threads that are not timed */

static const double most_rounding = 0.0002; /* of a count */

static const double fraction_step = 0.0001;

typedef struct suite_run {
    timings times;
    papikit_result *whole; /* of `papikit stat`, or NULL before the run */
    bool has_ticks;        /* even if its harness is tickless */
} suite_run;

typedef struct suite {
    const harness *harness;
    char *const *command;
    suite_run by_instructions, by_cycles;
    pk_arena arena;
    pk_index results; /* each value is a benchmark's pk_node */
} suite;

static void show_end_of(const char *log) {
    size_t length = 0;
    char *text = whole_file(log, &length);
    size_t skipped = length > SHOWN_BYTES ? length - SHOWN_BYTES : 0;
    if (text)
        fwrite(text + skipped, 1, length - skipped, stderr);
    free(text);
}

static void check_run(const char *program, int status, const papikit_result *whole) {
    if (WIFSIGNALED(status))
        die("%s was killed by signal %d", program, WTERMSIG(status));
    if (status)
        die("%s failed, with exit status %d", program, WEXITSTATUS(status));
    if (!pk_is_complete(whole) && pk_facts_of(whole)->gaps.count)
        die("%s: %s", program, pk_gap_line(pk_arena_of(whole), pk_facts_of(whole)->gaps.items));
    if (pk_find_note(whole, PK_NOTE_CLOCK_STALLED).kind)
        die("%s: %s", program, pk_find_note(whole, PK_NOTE_CLOCK_STALLED).text);
}

/* `extra` is NULL, or a second item for --clock. */
static void run_command(suite *self, char *const *given, suite_run *run, const char *pace,
                        const char *extra) {
    static int runs;
    pk_arena *arena = &self->arena;
    char *folder = text_of("%s/run-%d", make_scratch_folder(), ++runs);
    mkdir(folder, 0700); /* A failure shows when the log is opened. */
    char *log = text_of("%s/" SUITE_LOG, folder), *saved = text_of("%s/whole.json", folder);
    long ns = self->harness->ns_an_event;
    const char *clock =
        pk_intern_printf(arena, "%s=%ld%s%s%s", pace, ns, extra ? "," : "", pk_or_empty(extra),
                         self->harness->is_tickless && !run->has_ticks ? ",tickless" : "");
    const char *const stat[] = {own_path(), "stat", "--simulate", "--clock", clock, "-e",
                                "TOT_INS",  "-w",   "--json",     saved,     "--"};
    char **command = prepare_suite(self->harness, given, folder);
    char **words = allocated(calloc(COUNT(stat) + count_words(command) + 1, sizeof *words));
    memcpy(mempcpy(words, stat, sizeof stat), command, count_words(command) * sizeof *words);
    int status = run_and_wait(words, log);
    if (status)
        show_end_of(log);
    else
        must(papikit_result_load(saved, &run->whole));
    check_run(command[0], status, run->whole);
    self->harness->read(&run->times, folder, command);
    must(run->times.arena.failed ? pk_out_of_memory() : PAPIKIT_OK);
    free(words);
    free(command);
    free(saved);
    free(log);
    free(folder);
}

static void free_run(suite_run *run) {
    pk_arena_free(&run->times.arena);
    papikit_result_free(run->whole);
}

static bool may_lack_other_threads(const suite_run *run, const char *name) {
    double timed_ns = timing_of(&run->times, name)->threads_ns;
    pk_note unread = pk_find_note(run->whole, PK_NOTE_CLOCK_UNREAD);
    return timed_ns > 0 && unread.kind &&
           (double)pk_note_figure(&unread, "work_ns") > least_handed_over * timed_ns;
}

/* Threads that the harness does not time may work for any benchmark. Only a run of its own tells.
 */
static void doubt_handed_over_work(suite *self, suite_run *run, const char *pace) {
    PK_EACH (pk_entry, entry, run->times.by_name.entries) {
        timing *time = entry->items.items;
        if (time->doubt || !may_lack_other_threads(run, entry->key))
            continue;
        suite_run alone = {0};
        char **command = with_filter(self->harness, self->command, entry->key);
        run_command(self, command, &alone, pace, NULL);
        if (may_lack_other_threads(&alone, entry->key))
            time->doubt = "its count is of the harness's threads alone, and others worked too: run "
                          "it on one thread, which counts them all";
        free_run(&alone);
        free(command);
    }
}

/* Go's output does not say which times a benchmark gave itself. Those that come from a clock double
 * when each event ticks twice. */
static void find_manual_times(suite *self, suite_run *run, char *const *briefly,
                              const suite_run *brief, const char *pace) {
    suite_run doubled = {0};
    run_command(self, briefly, &doubled, pace,
                pk_intern_printf(&self->arena, "%s=%ld", pace, self->harness->ns_an_event));
    PK_EACH (pk_entry, entry, run->times.by_name.entries)
        PK_AT(timing, entry->items, 0).is_manual = timing_of(&doubled.times, entry->key)->ns <
                                                   1.5 * timing_of(&brief->times, entry->key)->ns;
    free_run(&doubled);
}

/* A benchmark that is never preempted may leave its work to threads that never get to run. */
static void find_benchmarks_that_need_ticks(suite *self, suite_run *run, const char *pace) {
    suite_run ticking = {.has_ticks = true};
    run_command(self, self->command, &ticking, pace, NULL);
    PK_EACH (pk_entry, entry, run->times.by_name.entries) {
        timing *time = entry->items.items;
        double change = timing_of(&ticking.times, entry->key)->ns - time->ns;
        time->needs_ticks = fabs(change) > MOST_DISAGREEMENT * time->ns;
    }
    free_run(&ticking);
}

static void run_suite(suite *self, suite_run *run, const char *pace, const char *extra) {
    run_command(self, self->command, run, pace, extra);
    if (!extra)
        doubt_handed_over_work(self, run, pace);
    if (!extra && self->harness->checks_ticks)
        find_benchmarks_that_need_ticks(self, run, pace);
    if (!self->harness->iterations_flag || !run->times.by_name.entries.count)
        return;
    suite_run brief = {0};
    char **command =
        with_iterations(self->harness, self->command, unused_iteration_count(&run->times));
    run_command(self, command, &brief, pace, extra);
    if (!extra && self->harness->manual_mark)
        find_manual_times(self, run, command, &brief, pace);
    take_out_setup(&run->times, &brief.times);
    free_run(&brief);
    free(command);
}

static void run_weighted(suite *self, suite_run *run, const char *pace, const char *event,
                         long weight) {
    long ns = weight * self->harness->ns_an_event;
    run_suite(self, run, pace, pk_intern_printf(&self->arena, "%s=%ld", event, ns));
}

/* The runs that count one event. The last two are made when a benchmark first needs them. */
typedef struct event_runs {
    const char *event, *pace;
    suite_run *plain, weighted, other;
} event_runs;

/* Longer waits change nothing for a benchmark that has none. A heavier event would: the harness
 * would choose fewer iterations, and so spread occasional costs differently. But a loop that keeps
 * to a schedule makes up for a longer wait, and shows only as its time fails to follow its work. */
static void find_benchmarks_that_wait(suite *self, event_runs *runs) {
    suite_run *plain = runs->plain;
    const char *pace = runs->pace;
    if (!pk_find_note(plain->whole, PK_NOTE_CLOCK_WAITED).kind)
        return;
    suite_run stretched = {0}, doubled = {0};
    run_suite(self, &stretched, pace, pk_intern_printf(&self->arena, "waiting=%d", WAITING_WEIGHT));
    run_weighted(self, &doubled, pace, pace, OTHER_WEIGHT);
    PK_EACH (pk_entry, entry, plain->times.by_name.entries) {
        timing *time = entry->items.items;
        double change = timing_of(&stretched.times, entry->key)->ns - time->ns;
        time->waits = fabs(change) > least_waiting * time->ns ||
                      timing_of(&doubled.times, entry->key)->ns < least_doubling * time->ns;
        time->waiting_ns = time->waits ? change / (WAITING_WEIGHT - 1) : 0;
    }
    if (strcmp(runs->event, pace) == 0)
        runs->other = doubled; /* the very run that checks this event's counts */
    else
        free_run(&doubled);
    free_run(&stretched);
}

static pk_node *begin_benchmark(const suite *self, const char *name, const papikit_result *whole) {
    pk_node *result = allocated(pk_empty_result());
    result->name = pk_name(result, name);
    pk_facts *facts = pk_edit_facts(result);
    facts->scope = PAPIKIT_SCOPE_PROCESS;
    PK_PUSH(pk_arena_of(result), &facts->environment, pk_setting,
            {pk_name(result, HARNESS_SETTING), pk_name(result, self->harness->name)});
    PK_EACH (const pk_setting, setting, pk_facts_of(whole)->environment)
        if (strcmp(setting->name, "clock") != 0 && strcmp(setting->name, PK_VARIABLES_SETTING) != 0)
            PK_PUSH(pk_arena_of(result), &facts->environment, pk_setting,
                    {pk_name(result, setting->name), pk_name(result, setting->value)});
    PK_EACH_NOTE (note, whole)
        if (!pk_note_is(&note, PK_NOTE_CLOCK_WAITED) && !pk_note_is(&note, PK_NOTE_CLOCK_DRIFTED) &&
            !pk_note_is(&note, PK_NOTE_CLOCK_UNREAD))
            pk_copy_note(result, &note);
    return result;
}

/* In events, as if it had no waiting. */
static double time_of(const suite *self, const suite_run *run, const char *name) {
    return timing_of(&run->times, name)->ns / (double)self->harness->ns_an_event;
}

/* Rounding would turn 10.49 and 10.51 into a change of 10%, and hide one from 0.2 to 0.4. But where
 * the count is a small part of the time that it was taken from, its fraction is noise. */
static bool needs_fraction(double count, double time) {
    return count > fraction_step && count > 0.01 * time &&
           fabs(count - round(count)) > most_rounding * count;
}

static void add_count(pk_node *result, const papikit_result *whole, const char *event, double count,
                      double time, const char *doubt) {
    pk_value value = pk_value_at(whole, 0); /* for its source, domain and quality */
    value.event = event;
    value.count = llround(fmax(count, 0));
    if (needs_fraction(count, time)) {
        value.unit = "";
        value.scale = fraction_step;
        value.count = llround(count / fraction_step);
    }
    if (doubt) {
        value.quality = PAPIKIT_QUALITY_ESTIMATED;
        value.reason = doubt;
    }
    pk_add_value(result, &value);
}

static double weighed_count(suite *self, event_runs *runs, const char *name, long weight) {
    suite_run *run = weight == EXTRA_WEIGHT ? &runs->weighted : &runs->other;
    if (!run->whole)
        run_weighted(self, run, runs->pace, runs->event, weight);
    return (time_of(self, run, name) - time_of(self, runs->plain, name)) / (double)weight;
}

/* Whether its time is other than a count of the event. */
static bool needs_weighing(const event_runs *runs, const timing *given) {
    return strcmp(runs->event, runs->pace) != 0 || given->waits || given->is_manual;
}

/* NULL if there is none. An earlier one explains later ones: the rounds of a benchmark that spins
 * never agree, and its time does not follow its work. */
static const char *doubt_about(suite *self, event_runs *runs, const char *name, double count) {
    const timing *given = timing_of(&runs->plain->times, name);
    bool has_no_work = strcmp(runs->event, runs->pace) == 0 && count < 1;
    if (given->needs_ticks && !given->waits)
        return "its count moves by over 1% in a run with preemption, so it spins, leaves work to "
               "another goroutine, or depends on their order: block until such work is done, "
               "inside the timed part";
    if (given->is_manual && has_no_work)
        return "its manual time does not come from the program's clocks, so it counts nothing";
    if (given->doubt || !needs_weighing(runs, given))
        return given->doubt;
    const char *when_weighted = timing_of(&runs->weighted.times, name)->doubt;
    if (when_weighted || !given->waits)
        return when_weighted;
    if (has_no_work)
        return "it waits for a fixed moment, so more work would not lengthen it";
    if (fabs(weighed_count(self, runs, name, OTHER_WEIGHT) - count) > 1 + MOST_DISAGREEMENT * count)
        return "its waiting is rare or does not repeat, so its work cannot be told from that: take "
               "the waiting out of the timed part";
    return NULL;
}

static void count_benchmark(suite *self, event_runs *runs, pk_node *result, const char *name) {
    const timing *given = timing_of(&runs->plain->times, name);
    bool is_pace = strcmp(runs->event, runs->pace) == 0;
    double time = time_of(self, runs->plain, name);
    double count =
        needs_weighing(runs, given) ? weighed_count(self, runs, name, EXTRA_WEIGHT) : time;
    const char *doubt = doubt_about(self, runs, name, count);
    double least = given->waiting_ns > slight_waiting * given->ns ? 0 : least_waiting;
    bool waits = is_pace && time - count > least * time;
    if (is_pace && !waits)
        count = time;
    const char *caveat = given->caveat ? given->caveat : self->harness->caveat;
    const char *reason =
        is_pace && !waits ? caveat : "it is the difference between two runs of the suite";
    add_count(result, runs->plain->whole, runs->event, count, time, doubt ? doubt : reason);
    if (doubt && !pk_find_note(result, PK_NOTE_ITERATION_UNCLEAR).kind)
        pk_add_note(result, PK_NOTE_ITERATION_UNCLEAR, "in %s, %s", name, doubt);
    if (is_pace)
        pk_edit_facts(result)->waiting_ns =
            llround((time - count) * (double)self->harness->ns_an_event);
}

static void measure_event(suite *self, const char *event) {
    bool is_cycles = strcmp(event, "TOT_CYC") == 0;
    event_runs runs = {event, is_cycles ? event : "TOT_INS",
                       .plain = is_cycles ? &self->by_cycles : &self->by_instructions};
    if (!runs.plain->whole) {
        run_suite(self, runs.plain, runs.pace, NULL);
        find_benchmarks_that_wait(self, &runs);
    }
    PK_EACH (const pk_entry, timed, runs.plain->times.by_name.entries) {
        pk_entry *entry = allocated(pk_index_add(&self->arena, &self->results, timed->key));
        if (!entry->value)
            entry->value = begin_benchmark(self, timed->key, runs.plain->whole);
        count_benchmark(self, &runs, (pk_node *)entry->value, timed->key);
    }
    free_run(&runs.weighted);
    free_run(&runs.other);
}

/* It stands in for the collector's work, which is left out. */
static void add_bytes(pk_node *result, double bytes) {
    if (isnan(bytes))
        return;
    pk_value value = pk_value_at(result, 0);
    value.event = "ALLOC_BYTES";
    value.source = PAPIKIT_SOURCE_RUNTIME;
    value.quality = PAPIKIT_QUALITY_EXACT;
    value.reason = value.unit = NULL;
    value.scale = 0;
    value.secondary = true;
    value.count = llround(fmax(bytes, 0));
    pk_add_value(result, &value);
}

static void hand_in(pk_node *benchmark, const char *folder) {
    static size_t number;
    papikit_result *result;
    /* Names sort in the order of the runs. */
    char *path =
        text_of("%s/%020" PRId64 "-%d-%06zu.json", folder, papikit_real_ns(), getpid(), number++);
    must(pk_finish_result(benchmark, &result));
    must(papikit_result_save(result, PAPIKIT_FORMAT_JSON, path));
    papikit_result_free(result);
    free(path);
}

void measure_suite(char *const *command, const char *const *events, const char *folder) {
    const harness known = harness_of(command[0]);
    suite self = {.harness = &known, .command = command};
    if (!self.harness->read) {
        int status = run_and_wait(command, NULL);
        if (status)
            check_run(command[0], status, NULL);
        return;
    }
    unsetenv("PAPIEX_DEFAULT_ARGS");
    for (; *events; events++)
        measure_event(&self, *events);
    const suite_run *run = self.by_instructions.whole ? &self.by_instructions : &self.by_cycles;
    PK_EACH (const pk_entry, entry, self.results.entries) {
        if (self.harness->counts_bytes)
            add_bytes((pk_node *)entry->value, timing_of(&run->times, entry->key)->bytes);
        hand_in((pk_node *)entry->value, folder);
    }
    PK_EACH (const char *, name, run->times.skipped)
        hand_in(begin_benchmark(&self, *name, run->whole), folder);
    free_run(&self.by_instructions);
    free_run(&self.by_cycles);
    pk_arena_free(&self.arena);
}
