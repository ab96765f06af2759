/* What a check was asked to do, by its options and by the environment. */
#include "baseline.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { DEFAULT_LIMIT_PERCENT = 2, MAX_BASELINE_NAME = 4096 };

/* 1 or 0, or -1 for any other word. */
static int truth_of(const char *variable) {
    static const char *const words[] = {"", "1", "0", "true", "false", "yes", "no", "on", "off"};
    const char *value = pk_or_empty(secure_getenv(variable));
    for (size_t i = 0; i < PK_COUNT(words); i++)
        if (pk_span_is(pk_trim(value, strlen(value)), words[i]))
            return (int)(i % 2);
    return -1;
}

int32_t pk_read_switch(const char *variable, bool *flag) {
    if (truth_of(variable) < 0)
        return pk_fail(PAPIKIT_EINVAL, "%s is \"%s\": set it to 1 or 0", variable,
                       pk_shown(secure_getenv(variable)).text);
    *flag |= truth_of(variable);
    return PAPIKIT_OK;
}

bool pk_name_matches(const char *pattern, const char *name) {
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static int32_t read_baseline_variables(pk_baseline_rules *rules) {
    uint64_t *flags = &rules->options.flags;
    bool allows_inconclusive = false;
    int32_t status = pk_read_switch(PK_INCONCLUSIVE_VARIABLE, &allows_inconclusive);
    *flags |= allows_inconclusive ? PAPIKIT_BASELINE_ALLOW_INCONCLUSIVE : 0;
    if (status || *flags & PAPIKIT_BASELINE_NO_ENVIRONMENT)
        return status;
    rules->must_exist = truth_of("CI");
    status = pk_read_switch(PK_ACCEPT_VARIABLE, &rules->all_are_accepted);
    if (rules->all_are_accepted ||
        pk_name_matches(pk_or_empty(secure_getenv(PK_ACCEPT_ONLY_VARIABLE)), rules->name))
        *flags |= PAPIKIT_BASELINE_ACCEPT;
    return status;
}

int32_t pk_read_baseline_rules(pk_arena *arena, const char *name,
                               const papikit_baseline_options *given, pk_baseline_rules *rules) {
    *rules = (pk_baseline_rules){0};
    if (!*name || strlen(name) > MAX_BASELINE_NAME)
        return pk_fail(PAPIKIT_EINVAL, "a baseline needs a name, of at most %d bytes",
                       MAX_BASELINE_NAME);
    papikit_baseline_options *options = &rules->options;
    int32_t status = pk_struct_in(options, sizeof *options, given);
    if (status)
        return status;
    if (options->flags >= 2 * (uint64_t)PAPIKIT_BASELINE_RERUN)
        return pk_fail(PAPIKIT_EINVAL, "the options have unknown flags");
    rules->name = pk_intern(arena, name);
    rules->path = pk_baseline_path(arena, name, options);
    options->folder = NULL;
    options->file = pk_intern(arena, options->file);
    options->fail_over = pk_intern(arena, options->fail_over);
    options->suite_fail_over = pk_intern(arena, options->suite_fail_over);
    return arena->failed ? pk_out_of_memory() : read_baseline_variables(rules);
}

/* The limits that the baseline's own override. Where there are no others, they stand for them. */
static const char *common_limits(pk_arena *arena, const pk_baseline_rules *rules,
                                 const pk_node *measured) {
    const char *own = rules->options.fail_over, *suite = rules->options.suite_fail_over;
    if (suite)
        return *suite ? suite : own;
    if (own && (!*own || pk_limits_an_event(own, measured)))
        return own;
    pk_text limits = {0};
    PK_EACH_VALUE (value, measured)
        if (value.secondary <= 0)
            pk_text_printf(&limits, "%s=%d,", value.event, DEFAULT_LIMIT_PERCENT);
    return pk_intern_text(arena, &limits);
}

int32_t pk_compare_by_rules(pk_arena *arena, const pk_baseline_rules *rules,
                            const pk_node *baseline, const pk_node *measured,
                            papikit_comparison **comparison) {
    papikit_compare_options options = {.size = sizeof options,
                                       .fail_over = common_limits(arena, rules, measured)};
    if (rules->options.flags & PAPIKIT_BASELINE_WITHOUT_GC)
        options.flags = PAPIKIT_COMPARE_WITHOUT_GC;
    return papikit_compare(baseline, measured, &options, comparison);
}
