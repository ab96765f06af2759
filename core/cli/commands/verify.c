/* `papikit doctor --verify`: counting work whose cost is known. */
#include "../../format/json.h"
#include "commands.h"

enum { TRIES = 3 };

static papikit_value count_iterations(papikit_set set, const known_work *work, int64_t iterations) {
    papikit_value value = {.size = sizeof value};
    must(papikit_set_start(set));
    work->run(iterations);
    must(papikit_set_stop(set, NULL, 0));
    must(papikit_set_value(set, 0, &value));
    return value;
}

static double percent_off(const papikit_value *value, double expected) {
    return isnan(value->amount) ? INFINITY : 100 * fabs(value->amount - expected) / expected;
}

/* Subtracts a run of one iteration, and with it the cost of counting. An interrupt can add to a
 * try. */
static papikit_value closest_try(papikit_set set, const known_work *work, double expected) {
    papikit_value closest = {.amount = NAN};
    for (int i = 0; i < TRIES && closest.amount != expected; i++) {
        double fixed = count_iterations(set, work, 1).amount;
        papikit_value value = count_iterations(set, work, work->iterations + 1);
        value.amount -= fixed;
        if (percent_off(&value, expected) <= percent_off(&closest, expected))
            closest = value;
    }
    return closest;
}

/* A wrong count is no failure if it says itself that it is inexact. */
static const char *verdict_on(const papikit_value *value, const known_work *work, double expected) {
    if (percent_off(value, expected) <= work->tolerance_percent)
        return "right";
    bool is_sure =
        value->quality == PAPIKIT_QUALITY_EXACT || value->quality == PAPIKIT_QUALITY_SIMULATED;
    return is_sure ? "off" : "inexact";
}

/* Whether the report's list has the event, as a string or as a check. */
static bool lists_event(const json_t *report, const char *list, const char *event) {
    size_t index;
    const json_t *item;
    json_array_foreach (json_object_get(report, list), index, item)
        if (strcmp(json_is_string(item) ? json_string_value(item) : pk_text_in(item, "event"),
                   event) == 0)
            return true;
    return false;
}

/* A thread's own events and a wider scope's often have different sources. */
static void check_cost(bool *failed, json_t *report, const known_work *work,
                       const known_cost *cost) {
    static const int32_t scopes[] = {PAPIKIT_SCOPE_THREAD, PAPIKIT_SCOPE_CHILDREN};
    double expected = (double)work->iterations * cost->each_iteration;
    int32_t checked = PAPIKIT_SOURCE_NONE;
    for (size_t i = 0; i < COUNT(scopes); i++) {
        papikit_options options = {sizeof options, PAPIKIT_SKIP_UNAVAILABLE, .scope = scopes[i]};
        papikit_value value = {.size = sizeof value};
        papikit_set set;
        must(papikit_set_open(cost->event, &options, &set));
        must(papikit_set_value(set, 0, &value));
        if (value.source && value.source != checked) {
            checked = value.source;
            value = closest_try(set, work, expected);
            json_t *counted =
                isnan(value.amount) ? json_null() : json_integer((json_int_t)value.amount);
            pk_push(failed, report, "checks",
                    json_pack("{ss ss ss sI so si ss ss}", "event", cost->event, "work", work->name,
                              "source", papikit_source_name(checked), "expected",
                              (json_int_t)expected, "counted", counted, "tolerance_percent",
                              work->tolerance_percent, "verdict",
                              verdict_on(&value, work, expected), "reason", value.reason));
        }
        papikit_set_destroy(set);
    }
    if (!checked && !lists_event(report, "unavailable", cost->event))
        pk_push(failed, report, "unavailable", json_string(cost->event));
}

static void list_unchecked(bool *failed, json_t *report) {
    int32_t code;
    for (uint64_t i = 0; (code = papikit_event_at(i)) > 0; i++) {
        papikit_event_info info = {.size = sizeof info};
        must(papikit_event_describe(papikit_event_name(code), NULL, &info));
        if (!info.status && !lists_event(report, "checks", info.name))
            pk_push(failed, report, "unchecked", json_string(info.name));
    }
}

static void write_names(pk_output *out, const json_t *names, const char *heading) {
    size_t index;
    const json_t *name;
    json_array_foreach (names, index, name)
        pk_print(out, "%s%s", index ? ", " : heading, json_string_value(name));
    pk_write(out, index ? "\n" : "");
}

static void write_checks(pk_output *out, const json_t *report, size_t off) {
    pk_table table = {.alignment = "lllrrl"};
    pk_cells(&table, "event", "work", "source", "expected", "counted", "");
    size_t index;
    const json_t *check;
    json_array_foreach (json_object_get(report, "checks"), index, check) {
        const json_t *counted = json_object_get(check, "counted");
        pk_cells(&table, pk_text_in(check, "event"), pk_text_in(check, "work"),
                 pk_text_in(check, "source"),
                 pk_grouped(json_integer_value(json_object_get(check, "expected"))).text);
        pk_cells(&table,
                 pk_grouped(json_is_null(counted) ? PK_ABSENT : json_integer_value(counted)).text);
        pk_cell(&table, "%s%s%s", pk_text_in(check, "verdict"),
                *pk_text_in(check, "reason") ? ": " : "", pk_text_in(check, "reason"));
    }
    pk_write_table(out, table, 0);
    write_names(out, json_object_get(report, "unavailable"),
                "\nnot checked, as they do not count here: ");
    write_names(
        out, json_object_get(report, "unchecked"),
        "\nnot checked, as no work has a known count of them: perf's and libpapi's own events, ");
    if (off)
        pk_print(out, "\n%zu %s off, and not to be trusted on this machine\n", off,
                 off == 1 ? "count is" : "counts are");
}

int verify_counts(bool json) {
    pk_output out = {.format = PAPIKIT_FORMAT_TEXT};
    json_t *report = allocated(json_pack("{s[] s[] s[]}", "checks", "unavailable", "unchecked"));
    for (const known_work *work = known_works; work->name; work++)
        for (const known_cost *cost = work->costs; cost->event && can_run_here(work); cost++)
            check_cost(&out.text.failed, report, work, cost);
    list_unchecked(&out.text.failed, report);
    size_t index, off = 0;
    const json_t *check;
    json_array_foreach (json_object_get(report, "checks"), index, check)
        off += strcmp(pk_text_in(check, "verdict"), "off") == 0;
    if (!index)
        die("none of the events to check counts here: `papikit doctor` tells why");
    if (json)
        pk_write_document(&out.text, report);
    else
        write_checks(&out, report, off);
    fputs(allocated(out.text.failed ? NULL : out.text.bytes), stdout);
    free(out.text.bytes);
    json_decref(report);
    return off ? 1 : 0;
}
