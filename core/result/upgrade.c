/* Brings a result that release 1.0 or 1.1 saved up to date, once, as it is loaded. No other file
 * knows what those lack. */
#include "fields.h"
#include "imbalance.h"
#include "notes.h"
#include "units.h"

#include <stdlib.h>

/* ---- Notes: both releases saved only their sentences ---- */

enum { FIGURES_A_NOTE = 2 };

/* A pattern matches the start of a sentence, since merging added to its end. `*` skips any text,
 * and each `#` takes a number for the next figure. The first row that matches wins. */
static const struct old_note {
    const char *pattern, *kind, *figures[FIGURES_A_NOTE];
    bool is_in_millions;
} old_notes[] = {
#define ROW(pattern_, kind_) .pattern = (pattern_), .kind = PK_NOTE_##kind_
    /* These quote the user's or another program's text, which could match a later row. */
    {ROW("incomplete: ", GAP)},
    {ROW("region \"", REGION_ERROR)},
    {ROW("a call of region \"", REGION_ERROR)},
    {ROW("a thread exited inside region \"", REGION_ERROR)},
    {ROW("valgrind said: ", SIMULATOR_MESSAGE)},
    {ROW("the simulator's valgrind said ", SIMULATOR_MESSAGE)},
    {ROW("there are no functions", NO_FUNCTIONS)},
    {ROW("no event is called ", EVENTS_DROPPED)},

    {ROW("the regions and calipers of # of the processes are missing", GAP), {"processes"}},
    {ROW("# of # ranks left no result", GAP)},
    {ROW("child processes used # ms ", OTHER_PROCESSES), {"cpu_ns"}, true},
    {ROW("child processes ran # million ", OTHER_PROCESSES), {"instructions"}, true},
    {ROW("* used # ms of processor time *is not counted", OTHER_THREADS), {"cpu_ns"}, true},
    {ROW("threads that ran no traced function ran # million ", OTHER_THREADS),
     {"instructions"},
     true},
    {ROW("* ran # million instructions *is not counted", OTHER_THREADS), {"instructions"}, true},
    {ROW("*, which is not counted: use ", OTHER_THREADS)},
    {ROW("the function returned *, whose work is not counted", LAZY_RESULT)},
    {ROW("some default events do not count here", EVENTS_DROPPED)},
    {ROW("a launched program that gained privilege would be missing", PRIVILEGE_UNCHECKED)},
    {ROW("the collector also ran on other threads", COLLECTOR_ELSEWHERE)},
    {ROW("* was on, and its work is in the counts", HOOK_ON)},
    {ROW("a debugger or another tool had a hook too", TRACE_CAVEAT)},
    {ROW("pedantic asked for one call", COLD_START)},

    {ROW("a region with no name ", REGION_ERROR)},
    {ROW("a region was not counted", REGION_ERROR)},
    {ROW("the region is inside one that is not being counted", REGION_ERROR)},
    {ROW("regions more than # deep", REGION_ERROR)},
    {ROW("a thread had more than # distinct regions", REGION_ERROR)},
    {ROW("exited threads had too many distinct regions", REGION_ERROR)},
    {ROW("caliper", REGION_ERROR)},
    {ROW("there was no room for a caliper", REGION_ERROR)},
    {ROW("the counters were lost", REGION_ERROR)},
    {ROW("out of memory", REGION_ERROR)},
    {ROW("there were more problems than these notes have room for", REGION_ERROR)},
    {ROW("the regions of some programs counted their whole process", REGION_SCOPES)},
    {ROW("past a process's first # exited threads", REGION_THREADS)},
    {ROW("any regions and calipers are missing", REGIONS_UNAVAILABLE)},

    {ROW("run # was killed by signal #", RUN_FAILED), {"run", "signal"}},
    {ROW("run # exited with status #", RUN_FAILED), {"run", "exit_status"}},
    {ROW("* was killed by signal #", KILLED), {"signal"}},
    {ROW("processes outlived ", OUTLIVED)},
    {ROW("# threads have no figures of their own", THREADS_MISSING), {"threads"}},
    {ROW("there are no per-thread figures", THREADS_MISSING)},
    {ROW("the threads *add up to less than ", THREADS_SHORT)},
    {ROW("the console was not taking text, so # ", INTERVALS_UNPRINTED), {"intervals"}},
    {ROW("*: the rest is read through preloading", USAGE_PARTIAL)},
    {ROW("peak resident memory is the largest process's", USAGE_PARTIAL)},
    {ROW("there are no getrusage figures", USAGE_PARTIAL)},
    {ROW("the figures for memory and resources include the simulator's", USAGE_SIMULATED)},
    {ROW("the launcher did not name the job", JOB_UNNAMED)},
    {ROW("the launcher did not give the job's size", JOB_SIZE_UNKNOWN)},

    {ROW("the simulator computes `long double`", LONG_DOUBLE)},
    {ROW("the program chose a rounding mode", ROUNDING_MODE)},
    {ROW("the program handled faults", HANDLED_FAULTS)},
    {ROW("a program was started under another name", PROGRAM_NAME)},

    {ROW("code in * has no names", NO_NAMES)},
    {ROW("naming functions needs elfutils", NO_NAMES)},
    {ROW("under the simulator, hotspots count instructions", EVENT_REPLACED)},
    {ROW("#% of the stacks begin at [cut short]", STACKS_CUT_SHORT), {"percent"}},
    {ROW("[not sampled] is ", NOT_SAMPLED)},
    {ROW("# new threads or processes were not sampled", THREADS_UNSAMPLED), {"threads"}},
    {ROW("threads kept starting while sampling began", THREADS_UNSAMPLED)},
    {ROW("the profile has over # functions", TOO_MANY_FUNCTIONS)},
    {ROW("the profile has over # stacks", TOO_MANY_STACKS)},
    {ROW("the simulator had no room for more stacks", TOO_MANY_STACKS)},
    {ROW("some stacks are over # deep", STACKS_TOO_DEEP)},
    {ROW("the hook's faults are left out", TRACE_CAVEAT)},
    {ROW("another profiler had the hook", TRACE_CAVEAT)},

    {ROW("more runs failed, and are left out too", RUN_FAILED)},
    {ROW("no run succeeded", ALL_RUNS_FAILED)},
    {ROW("# of the runs failed, and are in the statistics", FAILED_RUNS_KEPT), {"runs"}},
    {ROW("only # of the # runs were made", RUNS_STOPPED), {"done", "wanted"}},
    {ROW("a part that had several runs is one sample here", RUNS_NESTED)},
    {ROW("the per-thread figures are those of the last run", LAST_RUN_THREADS)},
    {ROW("the runs' intervals are left out", INTERVALS_LEFT_OUT)},
    {ROW("the parts were not all sampled at one period", MIXED_PERIODS)},
    {ROW("a profile of another kind ", PROFILE_APART)},
    {ROW("the profile (*) covers only # of", PROFILE_PARTIAL), {"ranks"}},
    {ROW("the ranks ran different commands", MIXED_COMMANDS)},
    {ROW("ranks with gaps: ", RANKS_WITH_GAPS)},

    {ROW("* not counted: ", EVENTS_DROPPED)},
    {ROW("", OTHER)},
#undef ROW
};

/* Not strtod(), which reads the locale's decimal mark. */
static double take_decimal(const char **text) {
    char *end;
    double number = (double)strtoll(*text, &end, 10), place = 1;
    if (*end == '.')
        for (end++; *end >= '0' && *end <= '9'; end++)
            number += (*end - '0') * (place /= 10);
    *text = end;
    return number;
}

static bool matches_old_note(const char *pattern, const char *text,
                             double numbers[FIGURES_A_NOTE]) {
    for (size_t taken = 0; *pattern;) {
        if (*pattern == '#') {
            if (*text < '0' || *text > '9')
                return false;
            numbers[taken++] = take_decimal(&text);
            pattern++;
            continue;
        }
        bool skips = *pattern == '*';
        pattern += skips;
        size_t length = strcspn(pattern, "*#");
        const char *found = skips ? memmem(text, strlen(text), pattern, length) : text;
        if (!found || strncmp(found, pattern, length) != 0)
            return false;
        text = found + length;
        pattern += length;
    }
    return true;
}

static void give_old_figure(pk_node *node, const char *name, double number) {
    if (pk_nearest_count(number) != PK_ABSENT)
        pk_set_note_figure(node, name, pk_nearest_count(number));
}

static void add_old_note(pk_node *node, const char *text) {
    double numbers[FIGURES_A_NOTE] = {0};
    const struct old_note *row = old_notes;
    while (!matches_old_note(row->pattern, text, numbers))
        row++;
    pk_add_note(node, row->kind, "%s", text);
    for (size_t i = 0; i < FIGURES_A_NOTE && row->figures[i]; i++)
        give_old_figure(node, row->figures[i], numbers[i] * (row->is_in_millions ? 1e6 : 1));
    if (matches_old_note("* (on each of # ranks", text, numbers) ||
        matches_old_note("* (in each of # parts", text, numbers))
        give_old_figure(node, "parts", numbers[0]);
}

static void give_notes_kinds(pk_node *node) {
    pk_list texts = pk_facts_of(node)->notes;
    if (texts.count == pk_facts_of(node)->note_kinds.count)
        return;
    pk_edit_facts(node)->notes = pk_edit_facts(node)->note_kinds = (pk_list){0};
    PK_EACH (const char *, text, texts)
        add_old_note(node, *text);
}

/* ---- The rest of a node ---- */

/* 1.0 saved the collector's share only as a median, which then stands for every run. */
static void fill_gc_samples(const pk_node *node) {
    PK_EACH (const pk_stored_value, stored, node->values) {
        pk_value *value = (pk_value *)stored->shared; /* One that has samples is not shared. */
        if (value->gc == PK_ABSENT || !value->samples.count ||
            value->gc_samples.count == value->samples.count)
            continue;
        value->gc_samples = (pk_list){0};
        for (size_t run = 0; run < value->samples.count; run++)
            PK_PUSH(pk_arena_of(node), &value->gc_samples, int64_t, value->gc);
    }
}

bool pk_was_misdefinition(const char *reason) {
    return matches_old_note("on this processor it counts ", pk_or_empty(reason),
                            (double[FIGURES_A_NOTE]){0});
}

/* Both releases saved a command line's secrets, which a report or a comparison would show. */
static void mask_command(pk_node *node) {
    pk_list words = pk_facts_of(node)->command;
    if (words.count)
        pk_edit_facts(node)->command =
            pk_masked_command(pk_arena_of(node), words.items, words.count);
}

static void upgrade_node(pk_node *node) {
    mask_command(node);
    give_notes_kinds(node);
    fill_gc_samples(node);
    PK_EACH_FIELD (field, pk_node_type())
        if (field->type == PK_AS_NODES)
            PK_EACH_NODE (part, pk_list_in(node, field))
                upgrade_node(part);
}

/* ---- Gaps: 1.0 had them only as notes, missing ranks and `discarded` ---- */

static void recover_lost_processes(pk_node *whole) {
    int64_t lost = 0;
    PK_EACH_NOTE (note, whole)
        if (pk_note_is(&note, PK_NOTE_GAP))
            lost = pk_capped_sum(lost, pk_or(pk_note_figure(&note, "processes"), 0));
    if (lost > 0)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_REGIONS, .count = lost,
                            .reason = "release 1.0 kept no regions or calipers after a signal, "
                                      "_exit or exec"},
                   0);
}

static void recover_discarded_calls(pk_node *whole, pk_node *parent, pk_text *path) {
    static const char reason[] = "calls were discarded";
    size_t length = path->length;
    PK_EACH_NODE (region, parent->regions) {
        pk_extend_path(path, length, region->name);
        if (path->failed)
            return;
        if (region->discarded > 0) {
            pk_record_gap(whole, (pk_gap){"call", PK_TOUCHES_REGIONS, path->bytes, reason,
                                          .count = region->discarded});
            pk_lower_quality(region, 0, PAPIKIT_QUALITY_ESTIMATED, reason);
            /* A command counts its totals itself. Other totals are sums of outermost regions. */
            if (parent == whole && !pk_facts_of(whole)->command.items)
                pk_lower_quality(whole, 0, PAPIKIT_QUALITY_ESTIMATED, reason);
        }
        recover_discarded_calls(whole, region, path);
    }
}

static void recover_gaps(pk_node *whole) {
    recover_lost_processes(whole);
    pk_add_missing_ranks_gap(whole);
    pk_text path = {0};
    recover_discarded_calls(whole, whole, &path);
    pk_arena_of(whole)->failed |= path.failed;
    free(path.bytes);
}

/* ---- The environment: 1.0 recorded none ---- */

static void recover_environment(pk_node *whole) {
    pk_facts *facts = pk_edit_facts(whole);
    /* Since 1.1, an empty name means that ranks may be of several jobs, and stops their merging. */
    if (facts->job && !*facts->job)
        facts->job = NULL;
    if (pk_has_simulated_counts(whole))
        PK_PUSH(pk_arena_of(whole), &facts->environment, pk_setting,
                {pk_name(whole, PK_SIMULATOR_SETTING), pk_name(whole, "callgrind (papikit 1.0)")});
}

void pk_upgrade_result(pk_node *whole) {
    upgrade_node(whole);
    const pk_facts *facts = pk_facts_of(whole);
    bool is_of_first_release = facts->complete < 0;
    if (!is_of_first_release)
        return;
    if (!facts->gaps.items)
        recover_gaps(whole);
    if (!facts->environment.count)
        recover_environment(whole);
    pk_weigh_by_thread_rows(whole);
}
