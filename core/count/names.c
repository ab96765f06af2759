/* Resolves a name to its event: one of the table's, the kernel's, or libpapi's. */
#include "../source/perf/pmu.h"
#include "count.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The name to suggest, or NULL. perf also takes a PMU's event without the PMU, as `tsc`. */
static const char *probably_meant(const pk_parsed_name *parsed) {
    pk_text names = {0};
    pk_list_pmu_events(&names);
    char ending[sizeof parsed->bare + 3];
    snprintf(ending, sizeof ending, "/%s/\n", parsed->bare);
    const char *found = names.bytes && !names.failed ? strcasestr(names.bytes, ending) : NULL;
    while (found && found > names.bytes && found[-1] != '\n')
        found--;
    const char *meant = found ? pk_lasting("%.*s", (int)strcspn(found, "\n"), found) : NULL;
    free(names.bytes);
    const pk_event *nearest = meant ? NULL : pk_nearest_event(parsed->key);
    return nearest ? nearest->name : meant;
}

/* libpapi's events with a unit mask look the same, but are written in capitals. */
static bool looks_like_tracepoint(const char *name) {
    const char *colon = strchr(name, ':');
    return colon && colon == strrchr(name, ':') && strlen(colon) > 4 && *name >= 'a';
}

static int32_t fail_unknown(const char *name, const pk_parsed_name *parsed) {
    if (looks_like_tracepoint(parsed->bare)) {
        const char *hidden = pk_tracepoint_trouble();
        return pk_fail(PAPIKIT_ENOEVNT, "no event is called \"%s\"; if it is a tracepoint, %s",
                       pk_shown(name).text,
                       hidden ? hidden : "`papikit list PATTERN` shows their names");
    }
    const char *meant = probably_meant(parsed);
    if (meant)
        return pk_fail(PAPIKIT_ENOEVNT, "no event is called \"%s\"; did you mean %s?",
                       pk_shown(name).text, meant);
    const char *trouble = pk_papi_cpu_trouble();
    if (trouble)
        return pk_fail(PAPIKIT_ENOEVNT,
                       "no event is called \"%s\"; libpapi knows no native CPU events here (%s)",
                       pk_shown(name).text, trouble);
    return pk_fail(PAPIKIT_ENOEVNT, "no event is called \"%s\"; `papikit list` shows the names",
                   pk_shown(name).text);
}

typedef struct known_event {
    struct known_event *next;
    pk_event event;
    char names[];
} known_event;

/* The events outside the table, and the table's with a domain in their name. Entries are never
 * freed, but only names that resolve are added. */
enum { KNOWN_BUCKETS = 256 };
static known_event *known_events[KNOWN_BUCKETS];

static known_event **known_bucket(const char *name) {
    return &known_events[pk_hash(name, strlen(name)) % KNOWN_BUCKETS];
}

static const pk_event *find_known(const char *name) {
    for (const known_event *known = *known_bucket(name); known; known = known->next)
        if (strcmp(known->event.name, name) == 0)
            return &known->event;
    return NULL;
}

static const pk_event *add_known(pk_event event, const char *name, const char *native) {
    size_t name_size = strlen(name) + 1, native_size = strlen(native) + 1;
    known_event *known = malloc(sizeof *known + name_size + native_size);
    if (!known)
        return NULL;
    event.name = memcpy(known->names, name, name_size);
    event.native = event.native ? memcpy(known->names + name_size, native, native_size) : NULL;
    known->event = event;
    known->next = *known_bucket(name);
    *known_bucket(name) = known;
    return &known->event;
}

static int32_t describe_name(const char *name, const pk_parsed_name *parsed, pk_event *event) {
    if (parsed->row || parsed->generic) {
        *event = parsed->row ? *parsed->row : *parsed->generic;
        return PAPIKIT_OK;
    }
    *event = (pk_event){.family = PK_RAW_EVENT,
                        .generic = true,
                        .type = PERF_TYPE_RAW,
                        .description = "An event of the processor, by its raw code"};
    if (pk_read_raw_code((pk_span){parsed->bare, strlen(parsed->bare)}, &event->config))
        return PAPIKIT_OK;
    if (pk_begins_with_pmu(parsed->bare))
        return pk_find_pmu_event(parsed->bare, event);
    if (pk_find_tracepoint(parsed->bare, event))
        return PAPIKIT_OK;
    *event = (pk_event){.native = parsed->bare};
    int32_t status = pk_papi_find_native(event);
    return status == PAPIKIT_ENOEVNT ? fail_unknown(name, parsed) : status;
}

static int32_t resolve_outside_table(const char *name, const pk_parsed_name *parsed,
                                     const pk_event **event) {
    pk_lock(PK_LOCK_NAMES);
    *event = find_known(name);
    pk_unlock(PK_LOCK_NAMES);
    if (*event)
        return PAPIKIT_OK;
    PK_DEFER_CANCEL;
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    pk_event described;
    status = describe_name(name, parsed, &described);
    if (status)
        return status;
    described.domain = parsed->domain;
    pk_lock(PK_LOCK_NAMES);
    *event = find_known(name);
    if (!*event)
        *event = add_known(described, name, parsed->bare);
    pk_unlock(PK_LOCK_NAMES);
    if (!*event || (*event)->of_pmu != described.of_pmu)
        free(described.of_pmu);
    return *event ? PAPIKIT_OK : pk_out_of_memory();
}

int32_t pk_resolve_event(pk_span spelling, const pk_event **event) {
    spelling = pk_trim(spelling.start, spelling.length);
    if (!spelling.length)
        return pk_fail(PAPIKIT_ENOEVNT, "the event's name is empty");
    if (spelling.length > PK_MAX_EVENT_NAME)
        return pk_fail(PAPIKIT_ENOEVNT, "no event has a name of %zu bytes: the limit is %d",
                       spelling.length, PK_MAX_EVENT_NAME);
    char name[PK_MAX_EVENT_NAME + 1] = "";
    memcpy(name, spelling.start, spelling.length);
    pk_parsed_name parsed;
    pk_parse_name(spelling, &parsed);
    if (parsed.samples)
        return pk_fail(PAPIKIT_EATTR,
                       "%s: a period or a frequency would kill the process with a "
                       "signal; use hotspots to sample",
                       pk_shown(name).text);
    if (parsed.domain == PK_NO_DOMAIN)
        return pk_fail(PAPIKIT_EATTR, "%s would count in neither user mode nor the kernel",
                       pk_shown(name).text);
    *event = parsed.row;
    if (parsed.row && !parsed.domain)
        return PAPIKIT_OK;
    for (const char *at = name; *at; at++)
        if (*at < ' ' || *at > '~' || (*at == ',' && !pk_begins_with_pmu(name)))
            return fail_unknown(name, &parsed);
    static const char *const suffixes[] = {"", "u", "k", "uk"};
    if (parsed.row)
        snprintf(name, sizeof name, "%s:%s", parsed.row->name, suffixes[parsed.domain]);
    return resolve_outside_table(name, &parsed, event);
}
