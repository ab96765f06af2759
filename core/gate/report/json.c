/* A comparison as JSON. */
#include "../../format/json.h"
#include "report.h"

enum { FUNCTIONS_IN_JSON = 1000 };

static void put_number(bool *failed, json_t *object, const char *key, int64_t exact,
                       double number) {
    if (exact != PK_ABSENT)
        pk_put(failed, object, key, json_integer(exact));
    else if (isfinite(number))
        pk_put(failed, object, key, json_real(number));
}

static json_t *change_json(bool *failed, const pk_change *row) {
    const papikit_change *change = &row->figures;
    const char *unit = *pk_or_empty(row->unit) ? row->unit : NULL;
    json_t *object =
        json_pack("{ss ss ss*}", "region", change->region, "event", change->event, "unit", unit);
    put_number(failed, object, "before", row->exact_before, change->before);
    put_number(failed, object, "after", row->exact_after, change->after);
    put_number(failed, object, "limit", PK_ABSENT, change->limit);
    put_number(failed, object, "percent", PK_ABSENT, change->percent);
    put_number(failed, object, "low", PK_ABSENT, change->low);
    put_number(failed, object, "high", PK_ABSENT, change->high);
    put_number(failed, object, "shift", PK_ABSENT, change->shift);
    put_number(failed, object, "p_value", PK_ABSENT, change->p_value);
    put_number(failed, object, "gc_before", PK_ABSENT, change->gc_before);
    put_number(failed, object, "gc_after", PK_ABSENT, change->gc_after);
    pk_put(failed, object, "failed", json_boolean(change->failed));
    pk_put(failed, object, "inconclusive", json_boolean(change->inconclusive));
    if (change->runs_needed)
        pk_put(failed, object, "runs_needed", json_integer(change->runs_needed));
    pk_put(failed, object, "statement", json_string(change->statement));
    return object;
}

static json_t *function_change_json(bool *failed, const pk_function_change *change) {
    const pk_function_side *old = &change->sides[PK_OLD], *new = &change->sides[PK_NEW];
    json_t *object = json_pack("{ss ss ss*}", "name", change->name, "module", change->module,
                               "file", change->file);
    put_number(failed, object, "line", change->line, NAN);
    put_number(failed, object, "before", old->self_count, NAN);
    put_number(failed, object, "after", new->self_count, NAN);
    put_number(failed, object, "difference", change->difference, NAN);
    put_number(failed, object, "percent", PK_ABSENT, pk_function_percent(change));
    put_number(failed, object, "noise", PK_ABSENT, change->margin);
    put_number(failed, object, "calls_before", old->calls, NAN);
    put_number(failed, object, "calls_after", new->calls, NAN);
    if (change->caller)
        pk_put(failed, object, "caller", json_string(change->caller->name));
    pk_put(failed, object, "within_noise", json_boolean(!change->is_real));
    pk_put(failed, object, "statement", json_string(change->statement));
    return object;
}

static json_t *line_change_json(bool *failed, const pk_line_change *change) {
    json_t *object = json_pack("{ss ss}", "function", change->function->name, "file", change->file);
    put_number(failed, object, "line", change->line, NAN);
    put_number(failed, object, "last_line", change->last_line, NAN);
    put_number(failed, object, "line_before", change->old_line, NAN);
    put_number(failed, object, "before", change->before, NAN);
    put_number(failed, object, "after", change->after, NAN);
    put_number(failed, object, "difference", change->after - change->before, NAN);
    pk_put(failed, object, "statement", json_string(change->statement));
    return object;
}

static void put_function_changes(bool *failed, json_t *document, const pk_profile_change *profile) {
    const pk_profile *new = &profile->profiles[PK_NEW];
    pk_put(failed, document, "profile",
           json_pack("{ss ss sI}", "event", new->event, "method", new->method, "changed",
                     (json_int_t)profile->changed.count));
    pk_put(failed, document, "functions", json_array());
    for (size_t i = 0; i < profile->changed.count && i < FUNCTIONS_IN_JSON; i++)
        pk_push(failed, document, "functions",
                function_change_json(failed, PK_AT(pk_function_change *, profile->changed, i)));
    pk_put(failed, document, "lines", json_array());
    for (size_t i = 0; i < profile->lines.count && i < FUNCTIONS_IN_JSON; i++)
        pk_push(failed, document, "lines",
                line_change_json(failed, &PK_AT(pk_line_change, profile->lines, i)));
}

void pk_write_comparison_json(pk_text *out, const papikit_comparison *self) {
    bool *failed = &out->failed;
    json_t *document =
        json_pack("{ss si sf sb s[] sI sI s[] s[]}", "format", "papikit-comparison", "version", 1,
                  "confidence", self->confidence, "without_gc", self->without_gc, "changes",
                  "failures", (json_int_t)self->failures, "inconclusive",
                  (json_int_t)self->inconclusive, "differences", "notes");
    static const char *const verdicts[] = {"passes", "fails", "refused", "inconclusive"};
    if (self->has_limits || self->refused)
        pk_put(failed, document, "verdict", json_string(verdicts[pk_verdict_of(self)]));
    PK_EACH (const pk_change, change, self->changes)
        pk_push(failed, document, "changes", change_json(failed, change));
    PK_EACH (const pk_difference, difference, self->differences)
        pk_push(failed, document, "differences",
                json_pack("{ss ss? ss?}", "name", difference->name, "before", difference->before,
                          "after", difference->after));
    PK_EACH (const char *, note, self->notes)
        pk_push(failed, document, "notes", json_string(*note));
    if (self->profile)
        put_function_changes(failed, document, self->profile);
    if (self->is_of_folders) {
        pk_put(failed, document, "refused", json_integer((json_int_t)self->refused));
        pk_put(failed, document, "skipped", json_integer((json_int_t)self->skipped));
    }
    PK_EACH (const pk_compared_part, part, self->parts) {
        json_t *baseline =
            pk_push(failed, document, "baselines", json_pack("{ss}", "name", part->name));
        if (baseline && part->comparison->profile)
            put_function_changes(failed, baseline, part->comparison->profile);
    }
    pk_write_document(out, document);
    json_decref(document);
}
