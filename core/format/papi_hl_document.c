/* Parsing the output of PAPI_hl, as libpapi 7.0 to 7.2 write it in src/high-level/papi_hl.c:
 *
 *     {"event_definitions": {EVENT: {"component": "perf_event", "type": "delta" or "instant"}},
 *      "threads": {"0": {"regions": {ID: {"name": NAME, "parent_region_id": ID or "-1",
 *                                         "cycles": N, "real_time_nsec": N, EVENT: N}}}}}
 *
 * Each call has its own ID. Numbers are strings, and after PAPI_hl_read an N is an object with a
 * "region_value". "cycles" is a wall clock and no count of work, so it only tells calls apart. */
#include "papi_hl_document.h"

#include <errno.h>
#include <stdlib.h>

static void hl_reject(pk_json_walk *walk, const char *problem, const char *subject) {
    if (!walk->status)
        walk->status = pk_fail(PAPIKIT_EFORMAT, "it is not as libpapi 7 writes it: %s \"%s\"",
                               problem, pk_shown(subject).text);
}

/* The key of an object's next member, or NULL. libpapi leaves a comma after the last thread with
 * regions, if a later one has none. */
static const char *hl_next_key(hl_document *self, pk_json_walk *walk, size_t index) {
    if (index == 0 && !pk_json_enter(walk, '{'))
        hl_reject(walk, "an object lacks its", "{");
    if (!pk_json_next(walk, index, '}') || pk_json_enter(walk, '}'))
        return NULL;
    json_t *key = pk_json_key(walk);
    const char *text = pk_intern(&self->arena, json_string_value(key));
    json_decref(key);
    if (self->arena.failed)
        walk->status = pk_out_of_memory();
    return walk->status ? NULL : text;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define EACH_HL_KEY(key, self, walk)                                                               \
    for (const char *key = hl_next_key(self, walk, 0); key; key = hl_next_key(self, walk, 1))
/* NOLINTEND(bugprone-macro-parentheses) */

static int64_t hl_number(pk_json_walk *walk, const char *text, const char *key) {
    char *end = NULL;
    errno = 0;
    int64_t number = text ? strtoll(text, &end, 10) : 0;
    if (end == text || *end || errno || number == PK_ABSENT)
        hl_reject(walk, "there is no whole number in quotes for", key);
    return number;
}

static int64_t hl_read_number(pk_json_walk *walk, const char *key) {
    json_t *value = pk_json_value(walk);
    json_t *text = json_is_object(value) ? json_object_get(value, "region_value") : value;
    int64_t number = hl_number(walk, json_string_value(text), key);
    json_decref(value);
    return number;
}

static const char *hl_read_text(hl_document *self, pk_json_walk *walk) {
    json_t *value = pk_json_value(walk);
    const char *text = pk_intern(&self->arena, json_string_value(value));
    json_decref(value);
    return text;
}

static void hl_read_events(hl_document *self, pk_json_walk *walk) {
    EACH_HL_KEY (key, self, walk) {
        json_t *about = pk_json_value(walk);
        const char *type = pk_text_in(about, "type");
        hl_event event = {key, strcmp(pk_text_in(about, "component"), "perf_event") == 0,
                          strcmp(type, "instant") == 0};
        if (!event.is_instant && strcmp(type, "delta") != 0)
            hl_reject(walk, "the type is neither delta nor instant for", key);
        if (!*key || strlen(key) > PK_MAX_EVENT_NAME || self->events.count == PK_MAX_EVENTS)
            hl_reject(walk, "there can be no event", key);
        PK_PUSH(&self->arena, &self->events, hl_event, event);
        json_decref(about);
    }
}

/* Keys are interned. An event that is called "cycles" follows libpapi's own, and replaces it. */
static hl_call hl_read_call(hl_document *self, pk_json_walk *walk, const char *id) {
    hl_call call = {.id = hl_number(walk, id, id), .parent = PK_ABSENT, .elapsed_ns = PK_ABSENT};
    size_t width = self->events.count;
    call.counts = pk_arena_take(&self->arena, (width + 1) * sizeof *call.counts);
    for (size_t i = 0; call.counts && i < width; i++)
        call.counts[i] = PK_ABSENT;
    EACH_HL_KEY (key, self, walk) {
        size_t i = 0;
        while (i < width && PK_AT(hl_event, self->events, i).key != key)
            i++;
        if (i < width)
            call.counts[i] = hl_read_number(walk, key);
        else if (strcmp(key, "name") == 0)
            call.name = hl_read_text(self, walk);
        else if (strcmp(key, "parent_region_id") == 0)
            call.parent = hl_read_number(walk, key);
        else if (strcmp(key, "real_time_nsec") == 0)
            call.elapsed_ns = hl_read_number(walk, key);
        else if (strcmp(key, "cycles") == 0)
            call.clock = hl_read_number(walk, key);
        else
            json_decref(pk_json_value(walk));
    }
    bool is_whole = call.name && call.parent != PK_ABSENT && call.elapsed_ns != PK_ABSENT;
    for (size_t i = 0; call.counts && i < width; i++)
        is_whole &= call.counts[i] != PK_ABSENT;
    if (!is_whole)
        hl_reject(walk, "a name, a parent, a time or a count is missing from the region", id);
    return call;
}

static void hl_read_threads(hl_document *self, pk_json_walk *walk) {
    if (!self->events.count)
        hl_reject(walk, "the threads do not come after", "event_definitions");
    EACH_HL_KEY (number, self, walk) {
        hl_thread thread = {.number = number};
        EACH_HL_KEY (key, self, walk) {
            if (strcmp(key, "regions") != 0) {
                json_decref(pk_json_value(walk));
                continue;
            }
            EACH_HL_KEY (id, self, walk) {
                hl_call call = hl_read_call(self, walk, id);
                PK_PUSH(&self->arena, &thread.calls, hl_call, call);
            }
        }
        if (thread.calls.count)
            PK_PUSH(&self->arena, &self->threads, hl_thread, thread);
    }
}

void pk_read_hl_document(hl_document *self, pk_json_walk *walk) {
    EACH_HL_KEY (key, self, walk) {
        if (strcmp(key, "event_definitions") == 0 && !self->events.count)
            hl_read_events(self, walk);
        else if (strcmp(key, "threads") == 0)
            hl_read_threads(self, walk);
        else if (strcmp(key, "cpu_info") == 0)
            self->processor = hl_read_text(self, walk);
        else if (strcmp(key, "papi_version") == 0)
            self->version = hl_read_text(self, walk);
        else if (strcmp(key, PK_PAPI_HL_SIMULATOR_KEY) == 0)
            self->simulator = hl_read_text(self, walk);
        else if (strcmp(key, PK_PAPI_HL_RUN_KEY) == 0)
            self->run = hl_read_number(walk, key);
        else if (strcmp(key, PK_PAPI_HL_PROCESSES_KEY) == 0)
            self->processes_of_run = hl_read_number(walk, key);
        else if (strcmp(key, PK_PAPI_HL_NO_COPIES_KEY) == 0)
            self->has_no_copies = hl_read_text(self, walk);
        else
            json_decref(pk_json_value(walk));
    }
    if (!self->threads.count)
        hl_reject(walk, "there is no region in", "threads");
}

/* libpapi prints a region's name with no escapes, between these two. */
#define HL_BEFORE_NAME "\n          \"name\":\""
#define HL_AFTER_NAME "\n          \"parent_region_id\":"

void pk_escape_hl_names(pk_text *json, pk_text *file, size_t first_byte) {
    char *rest = file->bytes + first_byte;
    for (char *name, *end; (name = strstr(rest, HL_BEFORE_NAME)); rest = end) {
        name += strlen(HL_BEFORE_NAME);
        end = strstr(name, HL_AFTER_NAME);
        if (!end || !(end = memrchr(name, '"', (size_t)(end - name))))
            break;
        pk_text_append(json, rest, (size_t)(name - 1 - rest));
        *end++ = '\0';
        json_t *text = pk_json_text(name);
        pk_add_json(json, text);
        json_decref(text);
    }
    pk_text_append(json, rest, (size_t)(file->bytes + file->length - rest));
}
