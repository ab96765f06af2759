/* A gate's limits, from text such as "TOT_INS=2,PAGE_FAULTS=10%". */
#include "compare.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double pk_limit_on(const papikit_comparison *self, const char *event) {
    PK_EACH (const pk_limit, limit, self->limits)
        if (strcmp(limit->event, event) == 0)
            return limit->percent;
    return NAN;
}

static int32_t read_percent(const char *item, double *percent) {
    const char *equals = strrchr(item, '=');
    char *end = NULL;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return pk_out_of_memory();
    *percent = equals ? strtod_l(equals + 1, &end, plain) : NAN;
    freelocale(plain);
    if (!equals || end == equals + 1 || !isfinite(*percent) || *percent < 0 ||
        end[strspn(end, " \t%")])
        return pk_fail(PAPIKIT_EINVAL,
                       "\"%s\" is not a limit: write EVENT=PERCENT, such as TOT_INS=2.5",
                       pk_shown(item).text);
    return PAPIKIT_OK;
}

static int32_t read_limit(papikit_comparison *self, char *item, const pk_node *before) {
    pk_limit limit;
    int32_t status = read_percent(item, &limit.percent);
    if (status)
        return status;
    *strrchr(item, '=') = '\0';
    int position = pk_find_event(before, item);
    if (position < 0)
        return pk_fail(PAPIKIT_EMISMATCH, "%s has a limit, but is not in the old result",
                       pk_shown(item).text);
    limit.event = pk_intern(&self->arena, pk_value_at(before, (size_t)position).event);
    if (!isnan(pk_limit_on(self, limit.event)))
        return pk_fail(PAPIKIT_EINVAL, "%s has two limits: give it one",
                       pk_shown(limit.event).text);
    PK_PUSH(&self->arena, &self->limits, pk_limit, limit);
    return self->arena.failed ? pk_out_of_memory() : PAPIKIT_OK;
}

int32_t pk_read_limits(papikit_comparison *self, const char *list, const pk_node *before) {
    for (pk_span span; pk_next_item(&list, &span);) {
        char *item = strndup(span.start, span.length);
        int32_t status = item ? read_limit(self, item, before) : pk_out_of_memory();
        free(item);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}
