/* Checking a measurement against its baseline: when one is saved, and what a test is told. */
#include "../../base/large_stack.h"
#include "../../measure/measure.h"
#include "../report/report.h"
#include "baseline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct papikit_verdict {
    pk_arena arena;
    papikit_verdict_info info;
};

/* One call of papikit_baseline_check(). */
typedef struct baseline_check {
    papikit_verdict_info *verdict;
    pk_arena *arena;
    pk_baseline_rules rules;
    const pk_node *measured;
} baseline_check;

static bool has_flag(const baseline_check *self, uint64_t flag) {
    return self->rules.options.flags & flag;
}

static PK_PRINTF(3) void conclude(baseline_check *self, int32_t outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *words = pk_intern_list(self->arena, format, arguments);
    va_end(arguments);
    pk_text message = {0};
    pk_text_add_printable(&message, self->rules.name);
    pk_text_printf(&message, " %s", words);
    self->verdict->outcome = outcome;
    self->verdict->is_news = outcome != PAPIKIT_OUTCOME_PASSED;
    self->verdict->message = pk_intern_text(self->arena, &message);
}

static const char *how_to_accept(const baseline_check *self) {
    if (has_flag(self, PAPIKIT_BASELINE_NO_ENVIRONMENT))
        return "";
    return "\nto accept this check alone, put its name in " PK_ACCEPT_ONLY_VARIABLE
           "\nto take this as the baseline, run again with " PK_ACCEPT_VARIABLE "=1";
}

static const char *notes_of(baseline_check *self) {
    pk_text lines = {0};
    PK_EACH (const char *, note, pk_facts_of(self->measured)->notes) {
        pk_text_add(&lines, "\nnote: ");
        pk_text_add_printable(&lines, *note);
    }
    return pk_intern_text(self->arena, &lines);
}

static const char *table_of(baseline_check *self, const papikit_comparison *comparison) {
    pk_text table;
    pk_render_to_text(pk_render_comparison, comparison, PAPIKIT_FORMAT_TEXT, 0, &table);
    if (!table.failed && table.length)
        table.bytes[--table.length] = '\0';
    return pk_intern_text(self->arena, &table);
}

static void tell_of_doubt(baseline_check *self, const papikit_comparison *comparison) {
    bool is_allowed = has_flag(self, PAPIKIT_BASELINE_ALLOW_INCONCLUSIVE);
    int32_t outcome = is_allowed ? PAPIKIT_OUTCOME_INCONCLUSIVE : PAPIKIT_OUTCOME_FAILED;
    const char *advice =
        is_allowed ? "" : "\nto let inconclusive results pass, set " PK_INCONCLUSIVE_VARIABLE "=1";
    if (comparison->inconclusive > comparison->checked_in_part)
        conclude(self, outcome, "may have grown past its limit:\n%s%s", table_of(self, comparison),
                 advice);
    else
        conclude(self, outcome, "is checked only in part: %s%s%s", self->verdict->summary,
                 notes_of(self), advice);
}

static void tell_of_comparison(baseline_check *self, const papikit_comparison *comparison) {
    const char *summary = pk_one_line_of(self->arena, self->measured, comparison);
    self->verdict->summary = summary;
    if (pk_verdict_of(comparison) == PK_FAILS) {
        conclude(self, PAPIKIT_OUTCOME_FAILED, "grew past its limit:\n%s%s",
                 table_of(self, comparison), how_to_accept(self));
    } else if (pk_verdict_of(comparison) == PK_INCONCLUSIVE) {
        tell_of_doubt(self, comparison);
    } else if (comparison->improved) {
        self->verdict->summary =
            pk_intern_printf(self->arena, "%s; time for a new baseline", summary);
        conclude(self, PAPIKIT_OUTCOME_PASSED, "passes, and is much cheaper: %s%s",
                 self->verdict->summary, how_to_accept(self));
        self->verdict->is_news = true;
    } else {
        conclude(self, PAPIKIT_OUTCOME_PASSED, "passes: %s%s", summary, notes_of(self));
        self->verdict->is_news = pk_facts_of(self->measured)->notes.count > 0;
    }
}

static int32_t compare_with_baseline(baseline_check *self) {
    papikit_result *baseline;
    papikit_comparison *comparison = NULL;
    int32_t status = papikit_result_load(self->rules.path, &baseline);
    if (!status)
        status =
            pk_compare_by_rules(self->arena, &self->rules, baseline, self->measured, &comparison);
    if (!status)
        tell_of_comparison(self, comparison);
    else if (status != PAPIKIT_ENOMEM)
        conclude(self, PAPIKIT_OUTCOME_FAILED, "cannot be compared with %s: %s: %s%s",
                 self->rules.path, papikit_status_name(status), papikit_error_message(),
                 how_to_accept(self));
    papikit_comparison_free(comparison);
    papikit_result_free(baseline);
    return status == PAPIKIT_ENOMEM ? status : PAPIKIT_OK;
}

static int32_t save_if_changed(baseline_check *self) {
    papikit_result *saved;
    bool is_same = papikit_result_load(self->rules.path, &saved) == PAPIKIT_OK &&
                   pk_is_same_baseline(self->arena, saved, self->measured);
    papikit_result_free(saved);
    int32_t status =
        is_same ? PAPIKIT_OK : pk_save_baseline(self->arena, self->measured, self->rules.path);
    if (!status)
        pk_mark_stale(self->rules.path, false);
    return status;
}

/* What is saved must be comparable with itself, or every later check would be refused. */
static int32_t accept_as_baseline(baseline_check *self) {
    papikit_comparison *comparison = NULL;
    int32_t status =
        pk_compare_by_rules(self->arena, &self->rules, self->measured, self->measured, &comparison);
    papikit_comparison_free(comparison);
    if (status == PAPIKIT_ENOMEM)
        return status;
    if (status) {
        conclude(self, PAPIKIT_OUTCOME_FAILED, "cannot be a baseline: %s", papikit_error_message());
        return PAPIKIT_OK;
    }
    conclude(self, PAPIKIT_OUTCOME_SAVED, "is saved as %s: %s%s", self->rules.path,
             self->verdict->summary, notes_of(self));
    return save_if_changed(self);
}

/* A first run saves. In CI that would be every run, and the check could never fail. */
static int32_t save_or_compare(baseline_check *self) {
    const char *path = self->rules.path;
    if (has_flag(self, PAPIKIT_BASELINE_ACCEPT))
        return accept_as_baseline(self);
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return compare_with_baseline(self);
    if (has_flag(self, PAPIKIT_BASELINE_READ_ONLY))
        conclude(self, PAPIKIT_OUTCOME_NO_BASELINE, "has no baseline at %s", path);
    else if (self->rules.must_exist)
        conclude(self, PAPIKIT_OUTCOME_FAILED, "has no baseline at %s, and CI is set%s", path,
                 how_to_accept(self));
    else
        return accept_as_baseline(self);
    return PAPIKIT_OK;
}

static int32_t decide(baseline_check *self) {
    static const char duplicate[] = "is the name of an earlier check in this process: give each "
                                    "check a name of its own";
    self->verdict->summary = pk_one_line_of(self->arena, self->measured, NULL);
    if (self->rules.options.file && !*self->rules.options.file) {
        conclude(self, PAPIKIT_OUTCOME_NO_BASELINE, "has no baseline: %s", self->verdict->summary);
        return PAPIKIT_OK;
    }
    if (!pk_name_was_taken(&self->rules, self->measured))
        return save_or_compare(self);
    int32_t status = has_flag(self, PAPIKIT_BASELINE_ACCEPT) ? PAPIKIT_OK : save_or_compare(self);
    if (self->verdict->outcome == PAPIKIT_OUTCOME_FAILED)
        self->verdict->message =
            pk_intern_printf(self->arena, "%s\nnote: it %s", self->verdict->message, duplicate);
    else if (self->verdict->outcome != PAPIKIT_OUTCOME_SAVED)
        conclude(self, PAPIKIT_OUTCOME_FAILED, "%s", duplicate);
    return status;
}

int32_t papikit_baseline_check(const char *name, const papikit_result *result,
                               const papikit_result *profile,
                               const papikit_baseline_options *options, papikit_verdict **verdict) {
    PK_NEED_LARGE_STACK(papikit_baseline_check, name, result, profile, options, verdict);
    if (!name || !result || !verdict)
        return pk_null_argument();
    papikit_verdict *made = *verdict = calloc(1, sizeof *made);
    if (!made)
        return pk_out_of_memory();
    baseline_check self = {.verdict = &made->info, .arena = &made->arena};
    int32_t status = pk_read_baseline_rules(self.arena, name, options, &self.rules);
    if (!status)
        self.measured = pk_baseline_of(self.arena, &self.rules, result, profile);
    if (!status && !self.arena->failed)
        status = decide(&self);
    if (self.arena->failed)
        status = pk_out_of_memory();
    if (status) {
        papikit_verdict_free(made);
        *verdict = NULL;
    }
    return status;
}

int32_t papikit_verdict_describe(const papikit_verdict *verdict, papikit_verdict_info *info) {
    if (!verdict)
        return pk_null_argument();
    papikit_verdict_info ours = verdict->info;
    return pk_struct_out(info, &ours, sizeof ours);
}

void papikit_verdict_free(papikit_verdict *verdict) {
    if (verdict)
        pk_arena_free(&verdict->arena);
    free(verdict);
}

static int32_t check_work(const char *name, papikit_work work, void *context, const char *events,
                          const papikit_baseline_options *options, papikit_verdict **verdict) {
    if (!work)
        return pk_null_argument();
    papikit_sampler *sampler;
    int32_t status = papikit_sampler_open_for_baseline(events, NULL, NULL, NULL, &sampler);
    if (status)
        return status;
    papikit_result *result = NULL;
    status = papikit_sampler_expect(sampler, name, options);
    if (status)
        papikit_sampler_free(sampler);
    else
        status = pk_run_sampler(sampler, work, context, &result);
    if (!status)
        status = papikit_baseline_check(name, result, NULL, options, verdict);
    papikit_result_free(result);
    return status;
}

int32_t papikit_check(const char *name, papikit_work work, void *context, const char *events,
                      const papikit_baseline_options *options) {
    papikit_verdict *verdict = NULL;
    int32_t status = check_work(name, work, context, events, options, &verdict);
    if (!verdict) {
        fprintf(stderr, "papikit: %s\n", papikit_error_message());
        return status;
    }
    if (verdict->info.is_news)
        fprintf(stderr, "%s\n", verdict->info.message);
    if (verdict->info.outcome == PAPIKIT_OUTCOME_FAILED)
        status = pk_fail(PAPIKIT_EMISMATCH, "%s", verdict->info.message);
    papikit_verdict_free(verdict);
    return status;
}
