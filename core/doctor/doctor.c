/* What this machine can count, why, and the least change that gives more. */
#include "../base/large_stack.h"
#include "../count/count.h"
#include "../format/json.h"

#include <dlfcn.h>
#include <stdlib.h>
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

static int number_at(const json_t *object, const char *key) {
    return (int)json_integer_value(json_object_get(object, key));
}

static void add_advice(bool *failed, json_t *report, const char *advice) {
    size_t index;
    const json_t *known;
    json_array_foreach (json_object_get(report, "advice"), index, known)
        if (strcmp(json_string_value(known), advice) == 0)
            return;
    pk_push(failed, report, "advice", pk_json_text(advice));
}

static int32_t run_checks(bool *failed, json_t *report) {
    for (const struct check *check = checks; check < checks + PK_COUNT(checks); check++) {
        papikit_options options = {.size = sizeof options, .scope = check->scope};
        papikit_event_info info = {.size = sizeof info};
        int32_t status = papikit_event_describe(check->event, &options, &info);
        if (status)
            return status;
        pk_push(failed, report, "checks",
                json_pack("{ss ss ss ss ss so}", "subject", check->subject, "event", check->event,
                          "status", papikit_status_name(info.status), "source",
                          papikit_source_name(info.source), "domain",
                          papikit_domain_name(info.domain), "reason", pk_json_text(info.reason)));
        if (info.status)
            add_advice(failed, report, info.reason);
    }
    return PAPIKIT_OK;
}

static int32_t count_presets(bool *failed, json_t *report) {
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
            add_advice(failed, report, info.reason);
    }
    pk_put(failed, report, "presets_counting", json_integer(counting));
    pk_put(failed, report, "presets", json_integer(all));
    return PAPIKIT_OK;
}

static void list_variables(bool *failed, json_t *report) {
    pk_arena scratch = {0};
    pk_list variables = pk_recorded_variables(&scratch);
    json_t *listed = pk_put(failed, report, "variables", json_object());
    PK_EACH (const pk_setting, variable, variables)
        pk_put(failed, listed, variable->name, json_string(variable->value));
    pk_arena_end(&scratch, failed);
}

/* The file that the loader bound our calls to; null if libpapi was linked statically. */
static json_t *libpapi_path(void) {
    Dl_info found;
    void *function = dlsym(RTLD_DEFAULT, "PAPI_library_init");
    char *path = function && dladdr(function, &found) ? realpath(found.dli_fname, NULL) : NULL;
    json_t *text = path ? pk_json_text(path) : json_null();
    free(path);
    return text;
}

static int32_t examine(bool *failed, json_t *report) {
    papikit_machine_info machine = {.size = sizeof machine};
    int32_t status = papikit_machine_describe(&machine);
    if (status)
        return status;
    struct utsname system = {0};
    uname(&system);
    pk_put(failed, report, "papikit", json_string(PAPIKIT_VERSION));
    pk_put(failed, report, "libpapi", json_string(machine.libpapi_version));
    pk_put(failed, report, "libpapi_path", libpapi_path());
    pk_put(failed, report, "kernel", pk_json_text(system.release));
    pk_put(failed, report, "cpu", json_string(*machine.model ? machine.model : system.machine));
    pk_put(failed, report, "cpus", json_integer(machine.cpus));
    pk_put(failed, report, "virtualized", json_boolean(machine.virtualized));
    pk_put(failed, report, "paranoid",
           machine.paranoid == INT32_MIN ? json_null() : json_integer(machine.paranoid));
    pk_put(failed, report, "hardware_counters", json_integer(machine.hardware_counters));
    pk_put(failed, report, "advice", json_array());
    for (int32_t i = 0; !status && i < machine.components; i++) {
        papikit_component_info component = {.size = sizeof component};
        status = papikit_component_describe((uint64_t)i, &component);
        if (!status)
            pk_push(failed, report, "components",
                    json_pack("{ss sb ss}", "name", component.name, "enabled",
                              !*component.disabled_reason, "reason", component.disabled_reason));
    }
    list_variables(failed, report);
    if (!status)
        status = run_checks(failed, report);
    return status ? status : count_presets(failed, report);
}

static void write_variables(pk_output *out, json_t *variables) {
    pk_table table = {.alignment = "ll"};
    pk_cells(&table, "variables that change what is run or counted", "");
    const char *name;
    const json_t *value;
    json_object_foreach (variables, name, value)
        pk_cells(&table, name, json_string_value(value));
    pk_write(out, json_object_size(variables) ? "\n" : "");
    pk_write_table(out, table, 0);
}

static void write_findings(pk_output *out, const json_t *report) {
    size_t index;
    const json_t *check, *component, *advice;
    pk_print(out, "papikit %s, libpapi %s, Linux %s\n%s, %d CPUs%s\n",
             pk_text_in(report, "papikit"), pk_text_in(report, "libpapi"),
             pk_text_in(report, "kernel"), pk_text_in(report, "cpu"), number_at(report, "cpus"),
             json_is_true(json_object_get(report, "virtualized")) ? ", in a virtual machine" : "");
    if (json_is_string(json_object_get(report, "libpapi_path")))
        pk_print(out, "libpapi is loaded from %s\n", pk_text_in(report, "libpapi_path"));
    if (json_is_integer(json_object_get(report, "paranoid")))
        pk_print(out, "kernel.perf_event_paranoid is %d\n", number_at(report, "paranoid"));
    pk_print(out, "%d hardware counters; %d of %d presets count\n\n",
             number_at(report, "hardware_counters"), number_at(report, "presets_counting"),
             number_at(report, "presets"));

    pk_table table = {.alignment = "llll"};
    pk_cells(&table, "can it count", "", "source", "domain");
    json_array_foreach (json_object_get(report, "checks"), index, check) {
        bool counts = strcmp(pk_text_in(check, "status"), "OK") == 0;
        pk_cells(&table, pk_text_in(check, "subject"));
        pk_cells(&table, counts ? "yes" : "no");
        pk_cells(&table, counts ? pk_text_in(check, "source") : "");
        pk_cells(&table, counts ? pk_text_in(check, "domain") : "");
    }
    pk_write_table(out, table, 0);
    pk_write(out, "\n");

    table = (pk_table){.alignment = "ll"};
    pk_cells(&table, "libpapi component", "");
    json_array_foreach (json_object_get(report, "components"), index, component) {
        const char *reason = pk_text_in(component, "reason");
        pk_cells(&table, pk_text_in(component, "name"));
        pk_cell(&table, "%s%s", *reason ? "disabled: " : "enabled", reason);
    }
    pk_write_table(out, table, 0);
    write_variables(out, json_object_get(report, "variables"));
    json_array_foreach (json_object_get(report, "advice"), index, advice)
        pk_print(out, "%s- %s\n", index ? "" : "\nwhy not, and what helps\n",
                 json_string_value(advice));
}

static int32_t render_findings(pk_output *out, const void *unused) {
    (void)unused;
    json_t *report = json_object();
    int32_t status = examine(&out->text.failed, report);
    if (!status && out->format == PAPIKIT_FORMAT_JSON)
        pk_write_document(&out->text, report);
    else if (!status)
        write_findings(out, report);
    json_decref(report);
    return status;
}

int32_t papikit_doctor(int32_t format, char *buffer, uint64_t capacity, uint64_t *length) {
    PK_NEED_LARGE_STACK(papikit_doctor, format, buffer, capacity, length);
    if (format != PAPIKIT_FORMAT_TEXT && format != PAPIKIT_FORMAT_JSON)
        return pk_fail(PAPIKIT_EINVAL, "the doctor writes text or JSON");
    return pk_render_to_buffer(render_findings, NULL, format, 0, buffer, capacity, length);
}
