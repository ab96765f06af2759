/* From the ways that people spell an event to the event. */
#include "count.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct spelling_row {
    const char *spelling;
    size_t row;
} spelling_rows[] = {
#include "spelling_rows.inc"
};

/* A name taken apart. `bare` is it without its domain, and `key` is that as the table spells it. */
typedef struct parsed_name {
    char bare[PK_MAX_EVENT_NAME + 1], key[PK_MAX_EVENT_NAME + 1];
    int32_t domain; /* 0 if it names none; -1 if it rules out both */
    bool samples;   /* it has a modifier that would make the kernel send signals */
    const pk_event *row;
} parsed_name;

static int compare_spelling(const void *key, const void *row) {
    return strcmp(key, ((const struct spelling_row *)row)->spelling);
}

/* Takes :u, :k, :uk, :u=1 and the like off the name. */
static void split_modifiers(pk_span name, parsed_name *parsed) {
    int32_t on = 0, off = 0;
    size_t length = 0;
    for (const char *at = name.start, *end = at + name.length; at < end;) {
        const char *next = memchr(at + 1, ':', (size_t)(end - at - 1));
        next = next ? next : end;
        bool modifier = *at == ':' && at > name.start && at[-1] != ':';
        pk_span word = {at + 1, modifier ? (size_t)(next - at - 1) : 0};
        bool valued = word.length == 3 && word.start[1] == '=' && strchr("01", word.start[2]);
        int32_t *modes = valued && word.start[2] == '0' ? &off : &on;
        word.length = valued ? 1 : word.length;
        if (pk_span_is(word, "u")) {
            *modes |= PAPIKIT_DOMAIN_USER;
        } else if (pk_span_is(word, "k")) {
            *modes |= PAPIKIT_DOMAIN_KERNEL;
        } else if (pk_span_is(word, "uk") || pk_span_is(word, "ku")) {
            *modes |= PAPIKIT_DOMAIN_ALL;
        } else {
            memcpy(parsed->bare + length, at, (size_t)(next - at));
            length += (size_t)(next - at);
        }
        at = next;
    }
    parsed->bare[length] = '\0';
    parsed->domain = on ? on & ~off : off ? PAPIKIT_DOMAIN_ALL & ~off : 0;
    if ((on || off) && !parsed->domain)
        parsed->domain = -1;
}

static void parse_name(pk_span name, parsed_name *parsed) {
    static const char *const prefixes[] = {"perf::", "PAPI_", "PERF_COUNT_SW_"};
    static const char *const sampling[] = {":period", ":freq", ".period", ".freq"};
    memset(parsed->bare, 0, sizeof parsed->bare);
    split_modifiers(name, parsed);
    const char *at = parsed->bare;
    for (size_t i = 0; i < PK_COUNT(prefixes); i++)
        if (strncasecmp(at, prefixes[i], strlen(prefixes[i])) == 0)
            at += strlen(prefixes[i]);
    char *key = parsed->key;
    for (; *at; at++)
        *key++ = (char)(*at == '-' ? '_' : *at >= 'a' && *at <= 'z' ? *at - 'a' + 'A' : *at);
    *key = '\0';
    const struct spelling_row *found = bsearch(parsed->key, spelling_rows, PK_COUNT(spelling_rows),
                                               sizeof *spelling_rows, compare_spelling);
    parsed->row = found ? pk_event_row(found->row) : NULL;
    parsed->samples = false;
    for (size_t i = 0; !found && strncmp(parsed->key, "SDE:", 4) != 0 && i < PK_COUNT(sampling);
         i++)
        parsed->samples |= !!strcasestr(parsed->bare, sampling[i]);
}

bool pk_spells(const char *spelling, const char *name) {
    pk_span given = pk_trim(spelling, strlen(spelling)), known = {name, strlen(name)};
    if (pk_span_is(given, name))
        return true;
    if (given.length > PK_MAX_EVENT_NAME || known.length > PK_MAX_EVENT_NAME)
        return false;
    parsed_name left, right;
    parse_name(given, &left);
    parse_name(known, &right);
    return left.domain == right.domain && left.row == right.row &&
           (left.row || strcasecmp(left.bare, right.bare) == 0);
}

int32_t papikit_event_find(const char *spelling) {
    pk_span name = pk_trim(spelling, spelling ? strlen(spelling) : 0);
    if (!name.length || name.length > PK_MAX_EVENT_NAME)
        return 0;
    parsed_name parsed;
    parse_name(name, &parsed);
    return parsed.row && !parsed.domain ? parsed.row->code : 0;
}

/* Edits from one name to another. Swapping two neighbours counts as one. */
static size_t edit_distance(const char *from, const char *to) {
    size_t rows[3][PK_MAX_EVENT_NAME + 1] = {{0}}, width = strlen(to), i = 0;
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    while (from[i]) {
        const size_t *older = rows[(i + 2) % 3], *last = rows[i % 3];
        size_t *row = rows[++i % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t best = last[j - 1] + (from[i - 1] != to[j - 1]);
            best = last[j] + 1 < best ? last[j] + 1 : best;
            best = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
            if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1] &&
                older[j - 2] + 1 < best)
                best = older[j - 2] + 1;
            row[j] = best;
        }
    }
    return rows[i % 3][width];
}

static int32_t fail_unknown(const char *name, const parsed_name *parsed) {
    const pk_event *nearest = NULL;
    size_t least = strlen(parsed->key) / 2 + 1;
    for (size_t i = 0; i < PK_COUNT(spelling_rows); i++) {
        size_t distance = edit_distance(parsed->key, spelling_rows[i].spelling);
        if (distance < least) {
            least = distance;
            nearest = pk_event_row(spelling_rows[i].row);
        }
    }
    const char *trouble = nearest ? NULL : pk_papi_cpu_trouble();
    if (nearest)
        return pk_fail(PAPIKIT_ENOEVNT, "no event is called \"%s\"; did you mean %s?",
                       pk_shown(name).text, nearest->name);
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

/* Events from outside the table. Only real ones get here, which bounds the list. */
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
    event.native = event.code ? NULL : memcpy(known->names + name_size, native, native_size);
    known->event = event;
    known->next = *known_bucket(name);
    *known_bucket(name) = known;
    return &known->event;
}

static int32_t resolve_outside_table(const char *name, const parsed_name *parsed,
                                     const pk_event **event) {
    pk_lock(PK_LOCK_NAMES);
    *event = find_known(name);
    pk_unlock(PK_LOCK_NAMES);
    if (*event)
        return PAPIKIT_OK;
    pk_event described = parsed->row ? *parsed->row : (pk_event){0};
    described.domain = parsed->domain;
    int32_t status = pk_thread_ready();
    if (!status && !parsed->row)
        status = pk_papi_find_native(parsed->bare, &described.description);
    if (status)
        return status == PAPIKIT_ENOEVNT ? fail_unknown(name, parsed) : status;
    pk_lock(PK_LOCK_NAMES);
    *event = find_known(name);
    if (!*event)
        *event = add_known(described, name, parsed->bare);
    pk_unlock(PK_LOCK_NAMES);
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
    parsed_name parsed;
    parse_name(spelling, &parsed);
    if (parsed.samples)
        return pk_fail(PAPIKIT_EATTR,
                       "%s: a period or a frequency would kill the process with a "
                       "signal; use hotspots to sample",
                       pk_shown(name).text);
    if (parsed.domain < 0)
        return pk_fail(PAPIKIT_EATTR, "%s would count in neither user mode nor the kernel",
                       pk_shown(name).text);
    *event = parsed.row;
    if (parsed.row && !parsed.domain)
        return PAPIKIT_OK;
    for (const char *at = name; *at; at++)
        if (*at < ' ' || *at > '~' || *at == ',')
            return fail_unknown(name, &parsed);
    static const char *const suffixes[] = {"", "u", "k", "uk"};
    if (parsed.row)
        snprintf(name, sizeof name, "%s:%s", parsed.row->name, suffixes[parsed.domain]);
    return resolve_outside_table(name, &parsed, event);
}
