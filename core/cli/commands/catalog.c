/* Showing events and the host: `papikit list`, and the flags -l, -L, -i and -a. */
#include "../../count/count.h"
#include "../../format/json.h"
#include "../../source/perf/pmu.h"
#include "commands.h"

#include <fnmatch.h>

static bool matches(const char *pattern, const char *name, const char *description) {
    int32_t spelled = pattern ? papikit_event_find(pattern) : 0;
    return !pattern || strcasestr(name, pattern) || strcasestr(description, pattern) ||
           fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           strcmp(papikit_event_name(spelled), name) == 0;
}

static papikit_event_info try_event(const char *name, bool native) {
    papikit_event_info info = {.size = sizeof info};
    int32_t status = papikit_event_describe(name, NULL, &info);
    if (native && (status == PAPIKIT_ENOEVNT || status == PAPIKIT_EATTR))
        return (papikit_event_info){.status = PAPIKIT_ENOSUPP,
                                    .name = name,
                                    .description = "",
                                    .reason = "it needs a unit mask or a modifier after its name",
                                    .definition = "",
                                    .caveat = ""};
    must(status);
    return info;
}

static void add_row(json_t *rows, papikit_event_info info, bool all, bool native) {
    if ((native && info.event) || (info.status && !all))
        return;
    json_array_append_new(
        rows,
        allocated(json_pack(
            "{ss sb sb ss ss ss so so so so}", "name", info.name, "native", native, "available",
            !info.status, "status", papikit_status_name(info.status), "source",
            papikit_source_name(info.source), "domain", papikit_domain_name(info.domain),
            "description", pk_json_text(info.description), "reason", pk_json_text(info.reason),
            "definition", pk_json_text(info.definition), "caveat", pk_json_text(info.caveat))));
}

static void try_generic_events(json_t *rows, const char *pattern, bool all) {
    const pk_event *event;
    for (size_t i = 0; (event = pk_generic_row(i)); i++)
        if (event == pk_generic_of(event->type, event->config) &&
            matches(pattern, event->name, event->description))
            add_row(rows, try_event(event->name, true), all, true);
}

/* With `alike`, the first event answers for the rest. Closing a tracepoint takes the kernel tens of
 * milliseconds, and there are thousands. */
static void try_listed_events(json_t *rows, void (*list)(pk_text *), const char *pattern, bool all,
                              bool alike) {
    pk_text names = {0};
    list(&names);
    if (names.failed)
        die("out of memory");
    papikit_event_info info = {0};
    for (char *rest = names.bytes, *name; (name = strsep(&rest, "\n"));) {
        if (!*name || !matches(pattern, name, ""))
            continue;
        if (!alike || !info.name)
            info = try_event(name, true);
        info.name = name;
        add_row(rows, info, all, true);
    }
    free(names.bytes);
}

static void try_native_events(json_t *rows, const char *pattern, bool all) {
    papikit_machine_info machine = {.size = sizeof machine};
    must(papikit_machine_describe(&machine));
    char *names = NULL;
    for (uint64_t i = 0; i < (uint64_t)machine.components; i++) {
        FETCH_TEXT(names, papikit_component_events, i)
        for (char *rest = names, *name; (name = strsep(&rest, "\n"));)
            if (*name && matches(pattern, name, ""))
                add_row(rows, try_event(name, true), all, true);
    }
    free(names);
}

static void print_counting_row(const json_t *row) {
    printf("%-25s %-8s %-6s %s", pk_text_in(row, "name"), pk_text_in(row, "source"),
           pk_text_in(row, "domain"), pk_text_in(row, "description"));
    if (*pk_text_in(row, "definition"))
        printf(" = %s", pk_text_in(row, "definition"));
    if (*pk_text_in(row, "caveat"))
        printf("; but %s", pk_text_in(row, "caveat"));
    putchar('\n');
}

/* Events that fail for one reason are listed under it, so that it is said once. */
static void print_rows(const json_t *rows) {
    json_t *by_reason = json_object(), *row, *names;
    size_t index;
    bool failed = false;
    json_array_foreach (rows, index, row) {
        if (*pk_text_in(row, "reason"))
            pk_push(&failed, by_reason, pk_text_in(row, "reason"), json_incref(row));
        else
            print_counting_row(row);
    }
    if (failed)
        die("out of memory");
    const char *reason;
    json_object_foreach (by_reason, reason, names) {
        printf("\nnot counted here: %s\n", reason);
        json_array_foreach (names, index, row)
            printf("  %-16s %s\n", pk_text_in(row, "name"), pk_text_in(row, "description"));
    }
    json_decref(by_reason);
}

int list_events(const char *pattern, bool all, bool json) {
    json_t *rows = allocated(json_array());
    size_t tried = 0;
    for (int32_t event, i = 0; (event = papikit_event_at((uint64_t)i)); i++) {
        if (matches(pattern, papikit_event_name(event), papikit_event_description(event))) {
            add_row(rows, try_event(papikit_event_name(event), false), all, false);
            tried++;
        }
    }
    size_t left_out = tried - json_array_size(rows);
    try_generic_events(rows, pattern, all);
    try_listed_events(rows, pk_list_pmu_events, pattern, all, false);
    if (pattern || all) {
        try_listed_events(rows, pk_list_tracepoints, pattern, all, true);
        try_native_events(rows, pattern, all);
    }
    if (json) {
        json_dumpf(rows, stdout, JSON_INDENT(1));
        putchar('\n');
    } else {
        print_rows(rows);
        fflush(stdout);
        if (left_out)
            warn("%zu more do not count here; `papikit list --all%s` says why", left_out,
                 pk_is_simulated(&(pk_target){0}) ? " --simulate" : "");
        else if (!json_array_size(rows))
            warn("no event that counts here matches \"%s\"", pattern);
    }
    json_decref(rows);
    return 0;
}

int describe_event(const char *name, const papikit_options *options) {
    papikit_event_info info = {.size = sizeof info};
    must(papikit_event_describe(name, options, &info));
    printf("%s: %s\n", info.name, info.description);
    if (info.status)
        printf("It does not count here: %s\n", info.reason);
    else
        printf("It counts here: source %s, domain %s\n", papikit_source_name(info.source),
               papikit_domain_name(info.domain));
    if (*info.definition)
        printf("It is made of: %s\n", info.definition);
    if (*info.caveat)
        printf("It is an estimate: %s\n", info.caveat);
    bool is_missing = info.event && info.status == PAPIKIT_ENOSUPP;
    const char *nearest = is_missing ? pk_nearest_counting(pk_event_of(info.event)) : NULL;
    if (nearest)
        printf("The nearest that counts is %s\n", nearest);
    return 0;
}

int describe_host(void) {
    papikit_machine_info machine = {.size = sizeof machine};
    must(papikit_machine_describe(&machine));
    printf("vendor             %s\nmodel              %s\nCPUs               %d\n"
           "sockets            %d\ncores per socket   %d\nthreads per core   %d\n"
           "highest MHz        %d\nvirtual machine    %s\nhardware counters  %d\n"
           "libpapi            %s\n",
           machine.vendor, machine.model, machine.cpus, machine.sockets, machine.cores_per_socket,
           machine.threads_per_core, machine.max_mhz, machine.virtualized ? "yes" : "no",
           machine.hardware_counters, machine.libpapi_version);
    return 0;
}

char *useful_events(const papikit_options *options) {
    static const int32_t useful[] = {
        PAPIKIT_TOT_INS,      PAPIKIT_TOT_CYC,          PAPIKIT_LD_INS,
        PAPIKIT_SR_INS,       PAPIKIT_BR_INS,           PAPIKIT_BR_MSP,
        PAPIKIT_FP_INS,       PAPIKIT_FP_OPS,           PAPIKIT_VEC_INS,
        PAPIKIT_L1_DCA,       PAPIKIT_L1_DCM,           PAPIKIT_L1_ICM,
        PAPIKIT_L2_DCA,       PAPIKIT_L2_DCM,           PAPIKIT_L3_TCA,
        PAPIKIT_L3_TCM,       PAPIKIT_TLB_DM,           PAPIKIT_TLB_IM,
        PAPIKIT_RES_STL,      PAPIKIT_TASK_CLOCK,       PAPIKIT_PAGE_FAULTS,
        PAPIKIT_MAJOR_FAULTS, PAPIKIT_CONTEXT_SWITCHES, PAPIKIT_CPU_MIGRATIONS};
    char *events = NULL;
    for (size_t i = 0; i < COUNT(useful); i++) {
        papikit_event_info info = {.size = sizeof info};
        must(papikit_event_describe(papikit_event_name(useful[i]), options, &info));
        if (!info.status)
            append(&events, "%s,", info.name);
    }
    return events;
}
