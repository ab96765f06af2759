/* Comparing two results, event by event and region by region. A comparison is its JSON too. */
#include "report.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct comparer {
    json_t *document;
    json_t *limits; /* by event, as the results name it */
    double confidence;
    int64_t failures;
    bool ok;
    bool discards; /* the region at hand had calls that were not counted */
} comparer;

static int32_t parse_limit(comparer *self, char *item, const json_t *before) {
    char *equals = strrchr(item, '='), *end = NULL;
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    if (!plain)
        return pk_out_of_memory();
    double limit = equals ? strtod_l(equals + 1, &end, plain) : NAN;
    freelocale(plain);
    if (!equals || end == equals + 1 || !isfinite(limit) || limit < 0 || end[strspn(end, " %")])
        return pk_fail(PAPIKIT_EINVAL,
                       "\"%s\" is not a limit: write EVENT=PERCENT, such as "
                       "TOT_INS=2.5",
                       pk_shown(item).text);
    *equals = '\0';
    const json_t *wanted = pk_entry(before, item);
    PK_EACH_EVENT (name, entry, before) {
        if (entry == wanted) {
            pk_put(&self->ok, self->limits, name, json_real(limit));
            return PAPIKIT_OK;
        }
    }
    return pk_fail(PAPIKIT_EMISMATCH, "%s has a limit, but is not in the old result",
                   pk_shown(item).text);
}

static int32_t parse_limits(comparer *self, const char *list, const json_t *before) {
    int32_t status = PAPIKIT_OK;
    for (pk_span span; !status && pk_next_item(&list, &span);) {
        char *item = strndup(span.start, span.length);
        status = item ? parse_limit(self, item, before) : pk_out_of_memory();
        free(item);
    }
    return status;
}

static json_t *add_change(comparer *self, const char *path, const char *event) {
    json_t *change = pk_push(&self->ok, self->document, "changes", json_object());
    pk_put(&self->ok, change, "region", json_string(path));
    pk_put(&self->ok, change, "event", json_string(event));
    return change;
}

static void put_number(comparer *self, json_t *change, const char *key, double value) {
    if (isfinite(value))
        pk_put(&self->ok, change, key, json_real(value));
}

static void put_side(comparer *self, json_t *change, const char *key,
                     const papikit_statistics *side) {
    if (side->runs && side->min == side->max)
        pk_put(&self->ok, change, key, json_integer(side->min));
    else
        put_number(self, change, key, side->mean);
}

static void conclude(comparer *self, json_t *change, bool failed, const char *statement,
                     bool estimated) {
    self->failures += failed;
    pk_put(&self->ok, change, "failed", json_boolean(failed));
    pk_put(&self->ok, change, "statement",
           json_sprintf("%s%s%s", statement, estimated ? "; the counts are estimates" : "",
                        self->discards ? "; some calls were discarded" : ""));
}

static void judge(comparer *self, json_t *change, const papikit_statistics *old,
                  const papikit_statistics *new, double limit, bool estimated) {
    bool sampled = old->runs > 1 && new->runs > 1;
    double difference = new->mean - old->mean, base = fabs(old->mean);
    double margin = sampled ? pk_welch_margin(old, new, self->confidence) : 0;
    bool real = fabs(difference) > margin;
    put_number(self, change, "percent", difference == 0 ? 0 : 100 * difference / base);
    if (sampled) {
        /* A count cannot fall by more than all of it. */
        double lowest = old->min >= 0 && new->min >= 0 ? -base : -INFINITY;
        put_number(self, change, "low", 100 * fmax(difference - margin, lowest) / base);
        put_number(self, change, "high", 100 * (difference + margin) / base);
    }
    const char *statement = base == 0 && real
                                ? "the baseline is zero, so the change has no percentage"
                            : sampled         ? (!real            ? "no change beyond noise"
                                                 : difference > 0 ? "more"
                                                                  : "less")
                            : difference == 0 ? "the same; one run, so no interval"
                            : difference > 0  ? "more; one run, so no interval"
                                              : "less; one run, so no interval";
    conclude(self, change, real && 100 * difference > limit * base, statement, estimated);
}

static int32_t refuse(const char *path, const char *event, const char *problem, const char *old,
                      const char *new) {
    pk_excerpt place = pk_shown(path);
    return pk_fail(PAPIKIT_EMISMATCH, "%s%s%s cannot be compared: %s%s%s%s", pk_shown(event).text,
                   *path ? " in region " : "", place.text, problem, old, *new ? " and " : "", new);
}

static int32_t compare_event(comparer *self, const char *path, const char *event,
                             const json_t *before, const json_t *after) {
    if (!after)
        return refuse(path, event, "it is missing from the new result", "", "");
    papikit_value old = pk_entry_value(event, before), new = pk_entry_value(event, after);
    double limit = pk_real(self->limits, event);
    if (!old.quality != !new.quality || (!old.quality && !isnan(limit)))
        return refuse(path, event,
                      old.quality ? "the new result did not count it: "
                                  : "the old result did not count it: ",
                      pk_shown(old.quality ? new.reason : old.reason).text, "");
    if (old.quality && old.source != new.source)
        return refuse(path, event, "the sources differ: ", papikit_source_name(old.source),
                      papikit_source_name(new.source));
    if (old.quality && old.domain != new.domain)
        return refuse(path, event, "the domains differ: ", papikit_domain_name(old.domain),
                      papikit_domain_name(new.domain));
    json_t *change = add_change(self, path, event);
    papikit_statistics old_runs = pk_entry_statistics(&self->ok, before);
    papikit_statistics new_runs = pk_entry_statistics(&self->ok, after);
    put_side(self, change, "before", &old_runs);
    put_side(self, change, "after", &new_runs);
    put_number(self, change, "limit", limit);
    if (old.quality)
        judge(self, change, &old_runs, &new_runs, limit,
              old.quality == PAPIKIT_QUALITY_ESTIMATED || new.quality == PAPIKIT_QUALITY_ESTIMATED);
    else
        conclude(self, change, false, "counted in neither result", false);
    return PAPIKIT_OK;
}

static int32_t compare_totals(comparer *self, const char *path, const json_t *before,
                              const json_t *after) {
    self->discards = false;
    bool has_old = before && !pk_is_blank(before), has_new = after && !pk_is_blank(after);
    if (!has_old || !has_new) {
        const json_t *only = has_old ? before : has_new ? after : NULL;
        PK_EACH_EVENT (name, entry, only) {
            json_t *change = add_change(self, path, name);
            papikit_statistics runs = pk_entry_statistics(&self->ok, entry);
            put_side(self, change, has_old ? "before" : "after", &runs);
            conclude(self, change, false, has_old ? "the region is gone" : "the region is new",
                     false);
        }
        return PAPIKIT_OK;
    }
    int32_t status = PAPIKIT_OK;
    self->discards = pk_integer(before, "discarded", 0) || pk_integer(after, "discarded", 0);
    PK_EACH_EVENT (name, entry, before)
        status = status ? status : compare_event(self, path, name, entry, pk_entry(after, name));
    PK_EACH_EVENT (name, entry, after)
        if (!status && !pk_entry(before, name))
            status = refuse(path, name, "it is missing from the old result", "", "");
    return status;
}

static int32_t compare_nodes(comparer *self, const char *path, const json_t *before,
                             const json_t *after) {
    int32_t status = compare_totals(self, path, before, after);
    json_t *pairs = json_object(), *pair;
    for (int side = 0; side < 2; side++) {
        PK_EACH (region, side ? after : before, "regions") {
            pair = pk_get(pairs, pk_string(region, "name"));
            pair = pair ? pair : pk_put(&self->ok, pairs, pk_string(region, "name"), json_object());
            pk_put(&self->ok, pair, side ? "after" : "before", json_incref(region));
        }
    }
    const char *name;
    json_object_foreach (pairs, name, pair) {
        pk_text inner = {0};
        pk_text_printf(&inner, "%s%s%s", path, *path ? "/" : "", name);
        self->ok &= !inner.failed;
        if (!status && self->ok)
            status =
                compare_nodes(self, inner.bytes, pk_get(pair, "before"), pk_get(pair, "after"));
        free(inner.bytes);
    }
    json_decref(pairs);
    return status;
}

static const char *scope_of(const json_t *node) {
    return pk_get(node, "scope") ? pk_string(node, "scope") : "thread";
}

/* A run that crashed early costs less, which must not pass for an improvement. */
static bool ended_alike(const json_t *before, const json_t *after) {
    bool alike = !pk_get(before, "signal") && !pk_get(after, "signal") &&
                 pk_integer(before, "exit_status", 0) == pk_integer(after, "exit_status", 0);
    PK_EACH (rank, after, "ranks")
        alike &= ended_alike(json_array_get(pk_get(before, "ranks"), rank_index), rank);
    return alike;
}

static int32_t check_comparable(const json_t *before, const json_t *after) {
    if (!ended_alike(before, after))
        return pk_fail(PAPIKIT_EMISMATCH, "the results cannot be compared: a program was killed by "
                                          "a signal, or the exit statuses differ");
    if (strcmp(scope_of(before), scope_of(after)) != 0)
        return pk_fail(PAPIKIT_EMISMATCH,
                       "the results cannot be compared: the scopes differ: %s "
                       "and %s",
                       scope_of(before), scope_of(after));
    if (pk_length(before, "missing_ranks") || pk_length(after, "missing_ranks"))
        return pk_fail(PAPIKIT_EMISMATCH, "the results cannot be compared: ranks are missing");
    if (pk_is_blank(before) || pk_is_blank(after))
        return pk_fail(PAPIKIT_EMISMATCH, "a region with no counted call cannot be compared");
    return PAPIKIT_OK;
}

int32_t papikit_compare(const papikit_result *before, const papikit_result *after,
                        const papikit_compare_options *given, papikit_comparison **comparison) {
    if (!before || !after || !comparison)
        return pk_null_argument();
    *comparison = NULL;
    papikit_compare_options options;
    int32_t status = pk_struct_in(&options, sizeof options, given);
    if (!status && !(options.confidence >= 0 && options.confidence < 1))
        status = pk_fail(PAPIKIT_EINVAL, "the confidence must be between 0 and 1, such as 0.95");
    status = status ? status : check_comparable(pk_node(before), pk_node(after));
    if (status)
        return status;
    comparer self = {.document = json_object(),
                     .limits = json_object(),
                     .confidence = options.confidence ? options.confidence : 0.95,
                     .ok = true};
    pk_put(&self.ok, self.document, "format", json_string("papikit-comparison"));
    pk_put(&self.ok, self.document, "version", json_integer(1));
    pk_put(&self.ok, self.document, "confidence", json_real(self.confidence));
    pk_put(&self.ok, self.document, "changes", json_array());
    status = parse_limits(&self, options.fail_over, pk_node(before));
    status = status ? status : compare_nodes(&self, "", pk_node(before), pk_node(after));
    pk_put(&self.ok, self.document, "failures", json_integer(self.failures));
    json_decref(self.limits);
    if (!status && !self.ok)
        status = pk_out_of_memory();
    if (status)
        json_decref(self.document);
    else
        *comparison = (papikit_comparison *)self.document;
    return status;
}
