/* The rules of baselines: when one is saved, and what a test is told. */
#include "../../base/large_stack.h"
#include "../../measure/measure.h"
#include "../report/report.h"
#include "baseline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_LIMIT_PERCENT = 2, MAX_BASELINE_NAME = 4096 };

struct papikit_verdict {
    pk_arena arena;
    int32_t outcome;
    const char *summary, *message;
};

/* One call of papikit_baseline_check(). */
typedef struct baseline_check {
    papikit_verdict *verdict;
    pk_arena *arena;
    papikit_baseline_options options;
    const char *name, *path;
    pk_node measured; /* the caller's result, with the name and the profile */
    pk_facts facts;
} baseline_check;

static bool has_flag(const baseline_check *self, uint64_t flag) {
    return self->options.flags & flag;
}

/* 1 or 0, or -1 for any other word. */
static int truth_of(const char *variable) {
    static const char *const words[] = {"", "1", "0", "true", "false", "yes", "no", "on", "off"};
    const char *value = pk_or_empty(getenv(variable));
    for (size_t i = 0; i < PK_COUNT(words); i++)
        if (pk_span_is(pk_trim(value, strlen(value)), words[i]))
            return (int)(i % 2);
    return -1;
}

static int32_t read_baseline_options(baseline_check *self, const papikit_baseline_options *given) {
    int32_t status = pk_struct_in(&self->options, sizeof self->options, given);
    if (status)
        return status;
    if (self->options.flags >= 2 * (uint64_t)PAPIKIT_BASELINE_NO_ENVIRONMENT)
        return pk_fail(PAPIKIT_EINVAL, "the options have unknown flags");
    if (has_flag(self, PAPIKIT_BASELINE_NO_ENVIRONMENT))
        return PAPIKIT_OK;
    if (truth_of(PK_ACCEPT_VARIABLE) < 0)
        return pk_fail(PAPIKIT_EINVAL, PK_ACCEPT_VARIABLE " is \"%s\": set it to 1 or 0",
                       pk_shown(getenv(PK_ACCEPT_VARIABLE)).text);
    if (truth_of(PK_ACCEPT_VARIABLE))
        self->options.flags |= PAPIKIT_BASELINE_ACCEPT;
    return PAPIKIT_OK;
}

static void take_measurement(baseline_check *self, const pk_node *result, const pk_node *profile) {
    self->measured = *result;
    self->facts = *pk_facts_of(result);
    self->measured.facts = &self->facts;
    self->measured.name = self->name;
    if (!profile)
        return;
    self->facts.profile = pk_facts_of(profile)->profile;
    self->facts.functions = pk_facts_of(profile)->functions;
    self->facts.stacks = pk_facts_of(profile)->stacks;
}

static PK_PRINTF(3) void conclude(baseline_check *self, int32_t outcome, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *words = pk_intern_list(self->arena, format, arguments);
    va_end(arguments);
    pk_text message = {0};
    pk_text_add_printable(&message, self->name);
    pk_text_printf(&message, " %s", words);
    self->verdict->outcome = outcome;
    self->verdict->message = pk_intern_text(self->arena, &message);
}

static const char *how_to_accept(const baseline_check *self) {
    if (has_flag(self, PAPIKIT_BASELINE_NO_ENVIRONMENT))
        return "";
    return "\nto take this as the baseline, run again with " PK_ACCEPT_VARIABLE "=1";
}

static const char *limits_of(baseline_check *self) {
    if (self->options.fail_over)
        return self->options.fail_over;
    pk_text limits = {0};
    pk_text_add(&limits, "");
    PK_EACH_VALUE (value, &self->measured)
        pk_text_printf(&limits, "%s=%d,", value.event, DEFAULT_LIMIT_PERCENT);
    return pk_intern_text(self->arena, &limits);
}

static const char *notes_of(baseline_check *self) {
    pk_text lines = {0};
    pk_text_add(&lines, "");
    PK_EACH (const char *, note, self->facts.notes) {
        pk_text_add(&lines, "\nnote: ");
        pk_text_add_printable(&lines, *note);
    }
    return pk_intern_text(self->arena, &lines);
}

static void tell_of_comparison(baseline_check *self, const papikit_comparison *comparison) {
    pk_output table = {.file = -1};
    pk_render_comparison(&table, comparison, PAPIKIT_FORMAT_TEXT, 0);
    if (!table.text.failed && table.text.length)
        table.text.bytes[--table.text.length] = '\0';
    const char *changes = pk_intern_text(self->arena, &table.text);
    self->verdict->summary = pk_one_line_of(self->arena, &self->measured, comparison);
    if (comparison->failures)
        conclude(self, PAPIKIT_OUTCOME_FAILED, "grew past its limit:\n%s%s", changes,
                 how_to_accept(self));
    else if (comparison->inconclusive > comparison->checked_in_part)
        conclude(self, PAPIKIT_OUTCOME_INCONCLUSIVE, "may have grown past its limit:\n%s", changes);
    else if (comparison->checked_in_part)
        conclude(self, PAPIKIT_OUTCOME_INCONCLUSIVE, "is checked only in part: %s%s",
                 self->verdict->summary, notes_of(self));
    else
        conclude(self, PAPIKIT_OUTCOME_PASSED, "passes: %s", self->verdict->summary);
}

static int32_t compare_with_baseline(baseline_check *self) {
    papikit_compare_options options = {.size = sizeof options, .fail_over = limits_of(self)};
    if (!has_flag(self, PAPIKIT_BASELINE_WITH_GC))
        options.flags = PAPIKIT_COMPARE_WITHOUT_GC;
    papikit_result *baseline;
    papikit_comparison *comparison = NULL;
    int32_t status = papikit_result_load(self->path, &baseline);
    if (!status)
        status = pk_compare_with_baseline(baseline, &self->measured, &options, &comparison);
    if (!status)
        tell_of_comparison(self, comparison);
    else if (status != PAPIKIT_ENOMEM)
        conclude(self, PAPIKIT_OUTCOME_FAILED, "cannot be compared with %s: %s: %s%s", self->path,
                 papikit_status_name(status), papikit_error_message(), how_to_accept(self));
    papikit_comparison_free(comparison);
    papikit_result_free(baseline);
    return status == PAPIKIT_ENOMEM ? status : PAPIKIT_OK;
}

/* What is saved must be able to pass against itself, or every later check would be refused. */
static int32_t accept_as_baseline(baseline_check *self) {
    papikit_compare_options options = {.size = sizeof options, .fail_over = limits_of(self)};
    papikit_comparison *comparison = NULL;
    int32_t status =
        pk_compare_with_baseline(&self->measured, &self->measured, &options, &comparison);
    papikit_comparison_free(comparison);
    if (status == PAPIKIT_ENOMEM)
        return status;
    if (status) {
        conclude(self, PAPIKIT_OUTCOME_FAILED, "cannot be a baseline: %s", papikit_error_message());
        return PAPIKIT_OK;
    }
    conclude(self, PAPIKIT_OUTCOME_SAVED, "is saved as %s: %s%s", self->path,
             self->verdict->summary, notes_of(self));
    return pk_save_baseline(self->arena, &self->measured, self->path);
}

/* A first run saves. In CI that would be every run, and the check could never fail. */
static int32_t decide(baseline_check *self) {
    if (self->options.file && !*self->options.file) {
        conclude(self, PAPIKIT_OUTCOME_NO_BASELINE, "has no baseline: %s", self->verdict->summary);
        return PAPIKIT_OK;
    }
    if (has_flag(self, PAPIKIT_BASELINE_ACCEPT))
        return accept_as_baseline(self);
    if (access(self->path, F_OK) == 0 || errno != ENOENT)
        return compare_with_baseline(self);
    if (has_flag(self, PAPIKIT_BASELINE_READ_ONLY))
        conclude(self, PAPIKIT_OUTCOME_NO_BASELINE, "has no baseline at %s", self->path);
    else if (!has_flag(self, PAPIKIT_BASELINE_NO_ENVIRONMENT) && truth_of("CI"))
        conclude(self, PAPIKIT_OUTCOME_FAILED, "has no baseline at %s, and CI is set%s", self->path,
                 how_to_accept(self));
    else
        return accept_as_baseline(self);
    return PAPIKIT_OK;
}

int32_t papikit_baseline_check(const char *name, const papikit_result *result,
                               const papikit_result *profile,
                               const papikit_baseline_options *options, papikit_verdict **verdict) {
    PK_NEED_LARGE_STACK(papikit_baseline_check, name, result, profile, options, verdict);
    if (!name || !result || !verdict)
        return pk_null_argument();
    *verdict = NULL;
    if (!*name || strlen(name) > MAX_BASELINE_NAME)
        return pk_fail(PAPIKIT_EINVAL, "a baseline needs a name, of at most %d bytes",
                       MAX_BASELINE_NAME);
    baseline_check self = {0};
    int32_t status = read_baseline_options(&self, options);
    if (status)
        return status;
    self.verdict = calloc(1, sizeof *self.verdict);
    if (!self.verdict)
        return pk_out_of_memory();
    self.arena = &self.verdict->arena;
    self.name = pk_intern(self.arena, name);
    self.path = pk_baseline_path(self.arena, name, &self.options);
    take_measurement(&self, result, profile);
    self.verdict->summary = pk_one_line_of(self.arena, &self.measured, NULL);
    status = self.arena->failed ? PAPIKIT_OK : decide(&self);
    if (self.arena->failed)
        status = pk_out_of_memory();
    if (status)
        papikit_verdict_free(self.verdict);
    else
        *verdict = self.verdict;
    return status;
}

int32_t papikit_verdict_describe(const papikit_verdict *verdict, papikit_verdict_info *info) {
    if (!verdict)
        return pk_null_argument();
    papikit_verdict_info ours = {
        .outcome = verdict->outcome, .summary = verdict->summary, .message = verdict->message};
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
    papikit_result *result = NULL;
    int32_t status = papikit_sampler_open_for_baseline(events, NULL, NULL, NULL, &sampler);
    if (!status)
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
    if (verdict->outcome != PAPIKIT_OUTCOME_PASSED)
        fprintf(stderr, "%s\n", verdict->message);
    if (verdict->outcome == PAPIKIT_OUTCOME_FAILED)
        status = pk_fail(PAPIKIT_EMISMATCH, "%s", verdict->message);
    papikit_verdict_free(verdict);
    return status;
}
