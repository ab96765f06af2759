/* Whether two results measure the same thing, and what a reader should know about the pair. */
#include "../result/notes.h"
#include "compare.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define CANNOT_COMPARE "the results cannot be compared: "

void pk_add_comparison_note(papikit_comparison *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *note = pk_intern_list(&self->arena, format, arguments);
    va_end(arguments);
    PK_PUSH(&self->arena, &self->notes, const char *, note);
}

/* A flaw that would make a verdict meaningless, and that a reader with no limits can weigh. */
static int32_t refuse_or_warn(papikit_comparison *self, const char *flaw) {
    if (self->limits.count)
        return pk_fail(PAPIKIT_EMISMATCH, "the limits cannot be checked: %s", pk_shown(flaw).text);
    pk_add_comparison_note(self, "warning: %s", flaw);
    return PAPIKIT_OK;
}

/* How a result's programs ended: the first signal and the first failing status, over its ranks. */
typedef struct program_ending {
    int64_t signal, status;
} program_ending;

static program_ending ending_over_ranks(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    program_ending ending = {facts->signal, pk_or(facts->exit_status, 0)};
    PK_EACH_NODE (rank, facts->ranks) {
        program_ending own = ending_over_ranks(rank);
        ending.signal = pk_or(ending.signal, own.signal);
        if (!ending.status)
            ending.status = own.status;
    }
    return ending;
}

/* A run that crashed early costs less, which must not pass for an improvement. */
static int32_t check_endings(const pk_node *before, const pk_node *after) {
    program_ending old = ending_over_ranks(before), new = ending_over_ranks(after);
    if (old.signal != PK_ABSENT || new.signal != PK_ABSENT)
        return pk_fail(PAPIKIT_EMISMATCH,
                       CANNOT_COMPARE "the %s program was killed by a signal, number %" PRId64,
                       old.signal == PK_ABSENT ? "new" : "old", pk_or(old.signal, new.signal));
    if (old.status != new.status)
        return pk_fail(PAPIKIT_EMISMATCH,
                       CANNOT_COMPARE "the exit statuses differ: %" PRId64 " and %" PRId64,
                       old.status, new.status);
    pk_list old_ranks = pk_facts_of(before)->ranks, new_ranks = pk_facts_of(after)->ranks;
    for (size_t i = 0; old_ranks.count == new_ranks.count && i < old_ranks.count; i++) {
        int32_t status =
            check_endings(PK_AT(pk_node *, old_ranks, i), PK_AT(pk_node *, new_ranks, i));
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

static int32_t check_same_kind(const pk_node *before, const pk_node *after) {
    if (strcmp(pk_scope_words(before), pk_scope_words(after)) != 0)
        return pk_fail(PAPIKIT_EMISMATCH, CANNOT_COMPARE "the scopes differ: %s and %s",
                       pk_scope_words(before), pk_scope_words(after));
    if (pk_facts_of(before)->missing_ranks.count || pk_facts_of(after)->missing_ranks.count)
        return pk_fail(PAPIKIT_EMISMATCH, CANNOT_COMPARE "ranks are missing");
    if (pk_is_blank(before) || pk_is_blank(after))
        return pk_fail(PAPIKIT_EMISMATCH, "a region with no counted call cannot be compared");
    return check_endings(pk_whole_of(before), pk_whole_of(after));
}

static int32_t check_complete(papikit_comparison *self, const pk_node *node, const char *side) {
    if (pk_is_complete(node))
        return PAPIKIT_OK;
    pk_list gaps = pk_facts_of(pk_whole_of(node))->gaps;
    bool explains = gaps.count && self->limits.count; /* With no limit, its notes are shown. */
    const char *state = explains ? pk_gap_line(&self->arena, gaps.items) : "incomplete";
    return refuse_or_warn(self, pk_intern_printf(&self->arena, "the %s result is %s", side, state));
}

static bool some_runs_failed(const pk_node *whole) {
    pk_note kept = pk_find_note(whole, PK_NOTE_FAILED_RUNS_KEPT);
    return pk_facts_of(whole)->failed_runs.count ||
           (kept.kind && pk_note_figure(&kept, "runs") < pk_facts_of(whole)->runs);
}

/* The runs that are left may be just those that did little. And work that has moved to a process
 * which outlives the program looks like a gain. */
static int32_t check_all_work_is_seen(papikit_comparison *self, const pk_node *old,
                                      const pk_node *new) {
    int32_t status = PAPIKIT_OK;
    if (some_runs_failed(old) || some_runs_failed(new))
        status = refuse_or_warn(self, "some of the runs failed, and others did not");
    if (!status && pk_find_note(new, PK_NOTE_OUTLIVED).kind &&
        !pk_find_note(old, PK_NOTE_OUTLIVED).kind)
        status = refuse_or_warn(self, "processes outlived the new program and not the old one, so "
                                      "it may have done work that was not counted");
    return status;
}

/* What a result covers, in words that are equal only for results that cover the same. */
static const char *coverage_of(pk_arena *arena, const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    if (facts->ranks.count > 1)
        return pk_intern_printf(arena, "%u ranks", facts->ranks.count);
    if (facts->job_size > 1)
        return pk_intern_printf(arena, "one of %" PRId64 " ranks", facts->job_size);
    return pk_intern(arena, "1 rank");
}

static int32_t check_job_sizes(papikit_comparison *self, const pk_node *before,
                               const pk_node *after) {
    const char *old = coverage_of(&self->arena, before), *new = coverage_of(&self->arena, after);
    if (old == new)
        return PAPIKIT_OK;
    return refuse_or_warn(
        self,
        pk_intern_printf(&self->arena, "the old result has %s, and the new one %s", old, new));
}

static void add_difference(papikit_comparison *self, const char *name, const char *before,
                           const char *after) {
    pk_arena *arena = &self->arena;
    if (before && after && strcmp(before, after) == 0)
        return;
    PK_PUSH(arena, &self->differences, pk_difference,
            {pk_intern(arena, name), pk_intern(arena, before), pk_intern(arena, after)});
    pk_add_comparison_note(self, "%s differs: it was %s, and is %s", name,
                           before ? before : "unset", after ? after : "unset");
}

static pk_index index_settings(pk_arena *scratch, pk_list settings) {
    pk_index index = {0};
    PK_EACH (const pk_setting, setting, settings) {
        pk_entry *entry = pk_index_add(scratch, &index, setting->name);
        if (entry)
            entry->value = setting->value;
    }
    return index;
}

static void note_environments(papikit_comparison *self, pk_list before, pk_list after) {
    if (!before.count != !after.count)
        pk_add_comparison_note(self, "the %s result did not record its environment",
                               before.count ? "new" : "old");
    if (!before.count || !after.count)
        return;
    pk_arena scratch = {0};
    pk_index old = index_settings(&scratch, before), new = index_settings(&scratch, after);
    PK_EACH (const pk_setting, setting, before) {
        const pk_entry *other = pk_index_find(&new, setting->name);
        add_difference(self, setting->name, setting->value, other ? other->value : NULL);
    }
    PK_EACH (const pk_setting, setting, after)
        if (!pk_index_find(&old, setting->name))
            add_difference(self, setting->name, NULL, setting->value);
    pk_arena_end(&scratch, &self->arena.failed);
}

static bool has_simulated_counts(const pk_node *node) {
    PK_EACH_VALUE (value, node)
        if (value.source == PAPIKIT_SOURCE_VALGRIND)
            return true;
    PK_EACH_NODE (region, node->regions)
        if (has_simulated_counts(region))
            return true;
    return false;
}

/* Release 1.0 recorded no environment, so note_environments() cannot see this difference. */
static void note_callgrind(papikit_comparison *self, const pk_node *before, const pk_node *after) {
    static const char callgrind[] = "callgrind (papikit 1.0)";
    pk_list old = pk_facts_of(before)->environment, new = pk_facts_of(after)->environment;
    const char *model = pk_setting_in(old.count ? old : new, PK_SIMULATOR_SETTING);
    if (!model || (old.count && new.count) || !has_simulated_counts(old.count ? after : before))
        return;
    add_difference(self, PK_SIMULATOR_SETTING, old.count ? model : callgrind,
                   old.count ? callgrind : model);
    pk_add_comparison_note(self, "warning: the two models count branches, loads and stores "
                                 "differently, so take a new baseline");
}

static const char *joined_command(pk_arena *arena, pk_list words) {
    pk_text line = {0};
    PK_EACH (const char *, word, words)
        pk_text_printf(&line, "%s%s", line.length ? " " : "", *word);
    arena->failed |= line.failed;
    return pk_intern_printf(arena, "`%s`", pk_shown(pk_intern_text(arena, &line)).text);
}

static void index_notes(pk_arena *scratch, pk_index *notes, const pk_facts *facts,
                        const char *side) {
    pk_list lines = {0};
    PK_EACH (const pk_gap, gap, facts->gaps)
        PK_PUSH(scratch, &lines, const char *, pk_gap_line(scratch, gap));
    PK_EACH (const char *, note, facts->notes)
        PK_PUSH(scratch, &lines, const char *, *note);
    PK_EACH (const char *, line, lines) {
        pk_entry *entry = pk_index_add(scratch, notes, *line);
        if (entry)
            entry->value = !entry->value || entry->value == side ? side : "both";
    }
}

static void note_both_sides(papikit_comparison *self, const pk_facts *old, const pk_facts *new) {
    if (old->command.count && new->command.count)
        add_difference(self, "the command", joined_command(&self->arena, old->command),
                       joined_command(&self->arena, new->command));
    note_environments(self, old->environment, new->environment);
    pk_arena scratch = {0};
    pk_index notes = {0};
    index_notes(&scratch, &notes, old, "old");
    index_notes(&scratch, &notes, new, "new");
    PK_EACH (const pk_entry, note, notes.entries)
        pk_add_comparison_note(self, "%s: %s", (const char *)note->value, note->key);
    pk_arena_end(&scratch, &self->arena.failed);
}

int32_t pk_check_comparable(papikit_comparison *self, const pk_node *before, const pk_node *after) {
    int32_t status = check_same_kind(before, after);
    if (!status)
        status = check_complete(self, before, "old");
    if (!status)
        status = check_complete(self, after, "new");
    if (!status)
        status = check_job_sizes(self, before, after);
    const pk_facts *old = pk_facts_of(pk_whole_of(before)), *new = pk_facts_of(pk_whole_of(after));
    if (!status)
        status = check_all_work_is_seen(self, pk_whole_of(before), pk_whole_of(after));
    if (status)
        return status;
    note_callgrind(self, pk_whole_of(before), pk_whole_of(after));
    note_both_sides(self, old, new);
    return PAPIKIT_OK;
}
