/* Whether two results measure the same thing. */
#include "../result/notes.h"
#include "compare.h"

#include <inttypes.h>

#define CANNOT_COMPARE "the results cannot be compared: "

/* A flaw that would make a verdict meaningless, and that a reader with no limits can weigh. */
static int32_t refuse_or_warn(papikit_comparison *self, const char *flaw) {
    if (self->has_limits)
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

static int32_t check_same_kind(const papikit_comparison *self, const pk_node *before,
                               const pk_node *after) {
    if (!self->has_widened && strcmp(pk_scope_words(before), pk_scope_words(after)) != 0)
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
    bool explains = gaps.count && self->has_limits; /* With no limit, its notes are shown. */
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

static int32_t check_same_model(papikit_comparison *self, const pk_node *before,
                                const pk_node *after) {
    const char *old = pk_setting_in(pk_facts_of(before)->environment, PK_SIMULATOR_SETTING);
    const char *new = pk_setting_in(pk_facts_of(after)->environment, PK_SIMULATOR_SETTING);
    if (!old || !new || strcmp(old, new) == 0 || !pk_has_simulated_counts(before) ||
        !pk_has_simulated_counts(after))
        return PAPIKIT_OK;
    return refuse_or_warn(self, pk_intern_printf(&self->arena,
                                                 "take a new baseline, since the simulator was %s, "
                                                 "and is %s",
                                                 old, new));
}

static int32_t check_same_trampolines(papikit_comparison *self, const pk_node *old,
                                      const pk_node *new) {
    if (!pk_find_note(old, PK_NOTE_PYTHON_TRAMPOLINES).kind ==
        !pk_find_note(new, PK_NOTE_PYTHON_TRAMPOLINES).kind)
        return PAPIKIT_OK;
    return refuse_or_warn(self, "only one side includes the cost of Python's perf trampolines: "
                                "measure both without --hotspots, or both with it");
}

int32_t pk_check_comparable(papikit_comparison *self, const pk_node *before, const pk_node *after) {
    int32_t status = check_same_model(self, pk_whole_of(before), pk_whole_of(after));
    if (!status)
        status = check_same_kind(self, before, after);
    if (!status)
        status = check_complete(self, before, "old");
    if (!status)
        status = check_complete(self, after, "new");
    if (!status)
        status = check_job_sizes(self, before, after);
    if (!status)
        status = check_same_trampolines(self, pk_whole_of(before), pk_whole_of(after));
    if (!status)
        status = check_all_work_is_seen(self, pk_whole_of(before), pk_whole_of(after));
    return status;
}
