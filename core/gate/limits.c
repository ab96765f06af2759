/* A gate's limits, from text such as "TOT_INS=2,PAGE_FAULTS=10%". */
#include "compare.h"

#include <locale.h>
#include <stdlib.h>

const pk_limit *pk_find_limit(const papikit_comparison *self, const char *event) {
    PK_EACH (const pk_limit, limit, self->limits)
        if (strcmp(limit->event, event) == 0)
            return limit;
    return NULL;
}

double pk_limit_on(const papikit_comparison *self, const char *event) {
    const pk_limit *limit = pk_find_limit(self, event);
    return limit ? limit->percent : NAN;
}

static bool says_off(const char *text) {
    return pk_span_is(pk_trim(text, strlen(text)), "off");
}

static int32_t read_percent(const char *item, double *percent) {
    const char *equals = strrchr(item, '=');
    char *end = NULL;
    *percent = NAN;
    if (equals && says_off(equals + 1))
        return PAPIKIT_OK;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return pk_out_of_memory();
    *percent = equals ? strtod_l(equals + 1, &end, plain) : NAN;
    freelocale(plain);
    if (!equals || end == equals + 1 || !(*percent >= 0) || end[strspn(end, " \t%")])
        return pk_fail(PAPIKIT_EINVAL,
                       "\"%s\" is not a limit: write EVENT=PERCENT, such as TOT_INS=2.5",
                       pk_shown(item).text);
    if (isinf(*percent)) /* which is how a typed language says "off" */
        *percent = NAN;
    return PAPIKIT_OK;
}

/* The cost's own spelling, or NULL if the name is an event's. */
static const char *cost_called(pk_span name) {
    if (pk_span_is(name, PK_COLLECTOR_COST))
        return PK_COLLECTOR_COST;
    return pk_span_is(name, PK_WAITING_COST) ? PK_WAITING_COST : NULL;
}

/* The first `overriding` limits came from a list that overrides this one. */
static int32_t read_limit(papikit_comparison *self, char *item, const pk_node *before,
                          size_t overriding) {
    pk_limit limit;
    int32_t status = read_percent(item, &limit.percent);
    if (status)
        return status;
    *strrchr(item, '=') = '\0';
    limit.event = cost_called(pk_trim(item, strlen(item)));
    int position = pk_find_event(before, item);
    if (position >= 0)
        limit.event = pk_intern(&self->arena, pk_value_at(before, (size_t)position).event);
    if (!limit.event && isnan(limit.percent) && papikit_event_find(item))
        return PAPIKIT_OK;
    if (!limit.event && strchr(item, '=') && !strchr(item, '/') && !strchr(item, ':'))
        return pk_fail(PAPIKIT_EINVAL,
                       "\"%s\" is not an event: put commas between limits, as in "
                       "TOT_INS=2,waiting=300",
                       pk_shown(item).text);
    if (!limit.event)
        return pk_fail(PAPIKIT_EMISMATCH, "%s has a limit, but is not in the old result",
                       pk_shown(item).text);
    const pk_limit *earlier = pk_find_limit(self, limit.event);
    if (earlier && (size_t)(earlier - (const pk_limit *)self->limits.items) < overriding)
        return PAPIKIT_OK;
    if (earlier)
        return pk_fail(PAPIKIT_EINVAL, "%s has two limits: give it one",
                       pk_shown(limit.event).text);
    self->has_limits |= !isnan(limit.percent);
    PK_PUSH(&self->arena, &self->limits, pk_limit, limit);
    return self->arena.failed ? pk_out_of_memory() : PAPIKIT_OK;
}

static int32_t read_list_of_limits(papikit_comparison *self, const char *list,
                                   const pk_node *before) {
    size_t overriding = self->limits.count;
    for (pk_span span; pk_next_item(&list, &span);) {
        char *item = strndup(span.start, span.length);
        int32_t status = item ? read_limit(self, item, before, overriding) : pk_out_of_memory();
        free(item);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

int32_t pk_read_limits(papikit_comparison *self, const char *list, const pk_node *before,
                       const pk_node *after) {
    const char *rest = list;
    pk_span first;
    if (!pk_next_item(&rest, &first))
        return PAPIKIT_OK;
    int32_t status = read_list_of_limits(self, pk_facts_of(after)->fail_over, before);
    return status ? status : read_list_of_limits(self, list, before);
}

bool pk_limits_an_event(const char *list, const pk_node *node) {
    papikit_comparison scratch = {0};
    bool found = read_list_of_limits(&scratch, list, node) != PAPIKIT_OK;
    PK_EACH (const pk_limit, limit, scratch.limits) {
        pk_value value = pk_value_called(node, limit->event);
        found |= value.event && value.secondary <= 0;
    }
    pk_arena_free(&scratch.arena);
    return found;
}
