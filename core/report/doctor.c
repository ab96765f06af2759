/* What this machine can count, why, and the least change that gives more. */
#include "report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* Each check is an event to try, which stands for a kind of counting. */
static const struct check {
    const char *subject, *event;
    int32_t scope;
} checks[] = {
    {"hardware events", "TOT_INS", PAPIKIT_SCOPE_THREAD},
    {"processor time", "TASK_CLOCK", PAPIKIT_SCOPE_THREAD},
    {"page faults", "PAGE_FAULTS", PAPIKIT_SCOPE_THREAD},
    {"context switches", "CONTEXT_SWITCHES", PAPIKIT_SCOPE_THREAD},
    {"the kernel domain", "PAGE_FAULTS:k", PAPIKIT_SCOPE_THREAD},
    {"whole processes", "TASK_CLOCK", PAPIKIT_SCOPE_PROCESS},
};

static void add_advice(bool *ok, json_t *report, const char *advice) {
    PK_EACH (known, report, "advice")
        if (strcmp(json_string_value(known), advice) == 0)
            return;
    pk_push(ok, report, "advice", pk_json_text(advice));
}

static int32_t run_checks(bool *ok, json_t *report) {
    for (const struct check *check = checks; check < checks + PK_COUNT(checks); check++) {
        papikit_options options = {.size = sizeof options, .scope = check->scope};
        papikit_event_info info = {.size = sizeof info};
        int32_t status = papikit_event_describe(check->event, &options, &info);
        if (status)
            return status;
        pk_push(ok, report, "checks",
                json_pack("{ss ss ss ss ss so}", "subject", check->subject, "event", check->event,
                          "status", papikit_status_name(info.status), "source",
                          papikit_source_name(info.source), "domain",
                          papikit_domain_name(info.domain), "reason", pk_json_text(info.reason)));
        if (info.status)
            add_advice(ok, report, info.reason);
    }
    return PAPIKIT_OK;
}

static int32_t count_presets(bool *ok, json_t *report) {
    json_int_t counting = 0, all = 0;
    for (const pk_event *event; (event = pk_event_row((size_t)all)) && !pk_is_software(event);
         all++) {
        papikit_event_info info = {.size = sizeof info};
        int32_t status = papikit_event_describe(event->name, NULL, &info);
        if (status)
            return status;
        counting += !info.status;
        /* With the component disabled, the others all fail for one reason that is worth giving. */
        if (info.status && !event->generic && pk_papi_cpu_trouble())
            add_advice(ok, report, info.reason);
    }
    pk_put(ok, report, "presets_counting", json_integer(counting));
    pk_put(ok, report, "presets", json_integer(all));
    return PAPIKIT_OK;
}

static int32_t examine(bool *ok, json_t *report) {
    papikit_machine_info machine = {.size = sizeof machine};
    int32_t status = papikit_machine_describe(&machine);
    if (status)
        return status;
    struct utsname system = {0};
    uname(&system);
    pk_put(ok, report, "papikit", json_string(PAPIKIT_VERSION));
    pk_put(ok, report, "libpapi", json_string(machine.libpapi_version));
    pk_put(ok, report, "kernel", pk_json_text(system.release));
    pk_put(ok, report, "cpu", json_string(*machine.model ? machine.model : system.machine));
    pk_put(ok, report, "cpus", json_integer(machine.cpus));
    pk_put(ok, report, "virtualized", json_boolean(machine.virtualized));
    pk_put(ok, report, "paranoid",
           machine.paranoid == INT32_MIN ? json_null() : json_integer(machine.paranoid));
    pk_put(ok, report, "hardware_counters", json_integer(machine.hardware_counters));
    pk_put(ok, report, "advice", json_array());
    for (int32_t i = 0; !status && i < machine.components; i++) {
        papikit_component_info component = {.size = sizeof component};
        status = papikit_component_describe((uint64_t)i, &component);
        if (!status)
            pk_push(ok, report, "components",
                    json_pack("{ss sb ss}", "name", component.name, "enabled",
                              !*component.disabled_reason, "reason", component.disabled_reason));
    }
    status = status ? status : run_checks(ok, report);
    return status ? status : count_presets(ok, report);
}

static void write_findings(pk_text *out, const json_t *report) {
    pk_text_printf(out, "papikit %s, libpapi %s, Linux %s\n%s, %d CPUs%s\n",
                   pk_string(report, "papikit"), pk_string(report, "libpapi"),
                   pk_string(report, "kernel"), pk_string(report, "cpu"),
                   (int)pk_integer(report, "cpus", 0),
                   json_is_true(pk_get(report, "virtualized")) ? ", in a virtual machine" : "");
    if (json_is_integer(pk_get(report, "paranoid")))
        pk_text_printf(out, "kernel.perf_event_paranoid is %d\n",
                       (int)pk_integer(report, "paranoid", 0));
    pk_text_printf(out, "%d hardware counters; %d of %d presets count\n\n",
                   (int)pk_integer(report, "hardware_counters", 0),
                   (int)pk_integer(report, "presets_counting", 0),
                   (int)pk_integer(report, "presets", 0));

    pk_table table = {.alignment = "llll"};
    pk_cells(&table, "can it count||source|domain");
    PK_EACH (check, report, "checks") {
        bool counts = strcmp(pk_string(check, "status"), "OK") == 0;
        pk_cell(&table, "%s", pk_string(check, "subject"));
        pk_cell(&table, "%s", counts ? "yes" : "no");
        pk_cell(&table, "%s", counts ? pk_string(check, "source") : "");
        pk_cell(&table, "%s", counts ? pk_string(check, "domain") : "");
    }
    pk_write_table(out, &table, PAPIKIT_FORMAT_TEXT, 0, 0);
    pk_text_add(out, "\n");

    table = (pk_table){.alignment = "ll"};
    pk_cells(&table, "libpapi component|");
    PK_EACH (component, report, "components") {
        const char *reason = pk_string(component, "reason");
        pk_cell(&table, "%s", pk_string(component, "name"));
        pk_cell(&table, "%s%s", *reason ? "disabled: " : "enabled", reason);
    }
    pk_write_table(out, &table, PAPIKIT_FORMAT_TEXT, 0, 0);
    PK_EACH (advice, report, "advice")
        pk_text_printf(out, "%s- %s\n", advice_index ? "" : "\nwhy not, and what helps\n",
                       json_string_value(advice));
}

int32_t papikit_doctor(int32_t format, char *buffer, uint64_t capacity, uint64_t *length) {
    if (format != PAPIKIT_FORMAT_TEXT && format != PAPIKIT_FORMAT_JSON)
        return pk_fail(PAPIKIT_EINVAL, "the doctor writes text or JSON");
    bool ok = true;
    json_t *report = json_object();
    int32_t status = examine(&ok, report);
    pk_text text = {.failed = !ok};
    if (!status)
        (format == PAPIKIT_FORMAT_JSON ? pk_write_json : write_findings)(&text, report);
    json_decref(report);
    return status ? status : pk_text_deliver(&text, buffer, capacity, length);
}
