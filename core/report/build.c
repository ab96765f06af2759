/* Making results out of sets, regions and hotspots. */
#include "../region/regions.h"
#include "report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

json_t *pk_put(bool *ok, json_t *object, const char *key, json_t *value) {
    bool stored = json_object_set_new(object, key, value) == 0;
    *ok &= stored;
    return stored ? value : NULL;
}

json_t *pk_push(bool *ok, json_t *object, const char *key, json_t *value) {
    json_t *list = pk_get(object, key);
    bool stored =
        json_array_append_new(list ? list : pk_put(ok, object, key, json_array()), value) == 0;
    *ok &= stored;
    return stored ? value : NULL;
}

json_t *pk_json_text(const char *text) {
    pk_text valid = {0};
    pk_text_add_valid(&valid, text);
    json_t *string = valid.failed ? NULL : json_string(valid.bytes);
    free(valid.bytes);
    return string;
}

json_t *pk_new_document(bool *ok, int32_t scope) {
    json_t *document = json_object();
    struct utsname system;
    pk_put(ok, document, "format", json_string("papikit"));
    pk_put(ok, document, "version", json_integer(PK_FORMAT_VERSION));
    pk_put(ok, document, "scope", json_string(papikit_scope_name(scope)));
    if (uname(&system) == 0)
        pk_put(ok, document, "host", pk_json_text(system.nodename));
    pk_put(ok, document, "totals", json_object());
    return document;
}

json_t *pk_put_value(bool *ok, json_t *node, const papikit_value *value) {
    json_t *entry = pk_put(ok, pk_get(node, "totals"), value->event, json_object());
    bool counted = value->count != PAPIKIT_NOT_COUNTED;
    pk_put(ok, entry, "value", counted ? json_integer(value->count) : json_null());
    pk_put(ok, entry, "source", json_string(papikit_source_name(value->source)));
    pk_put(ok, entry, "domain", json_string(papikit_domain_name(value->domain)));
    pk_put(ok, entry, "quality", json_string(papikit_quality_name(value->quality)));
    if (counted && value->self != PAPIKIT_NOT_COUNTED)
        pk_put(ok, entry, "self", json_integer(value->self));
    if (counted && value->gc != PAPIKIT_NOT_COUNTED)
        pk_put(ok, entry, "gc", json_integer(value->gc));
    if (counted && value->overhead != PAPIKIT_NOT_COUNTED)
        pk_put(ok, entry, "overhead", json_integer(value->overhead));
    if (counted && !isnan(value->share))
        pk_put(ok, entry, "share", json_real(value->share));
    if (*value->reason)
        pk_put(ok, entry, "reason", pk_json_text(value->reason));
    return entry;
}

int32_t pk_finish(bool ok, json_t *document, papikit_result **result) {
    *result = ok ? (papikit_result *)document : NULL;
    if (!ok)
        json_decref(document);
    return ok ? PAPIKIT_OK : pk_out_of_memory();
}

int32_t papikit_set_result(papikit_set handle, papikit_result **result) {
    if (!result)
        return pk_null_argument();
    *result = NULL;
    pk_set *set;
    int32_t status = pk_set_claim(handle, &set);
    if (status)
        return status;
    if (pk_set_is_running(set))
        pk_meter_read(pk_this_thread(), set);
    int64_t elapsed_ns = pk_set_elapsed(set);
    bool ok = true;
    json_t *document = pk_new_document(&ok, set->target.scope);
    for (size_t i = 0; i < set->count; i++) {
        papikit_value value = pk_set_value(set, i);
        pk_put_value(&ok, document, &value);
    }
    pk_put(&ok, document, "elapsed_ns", json_integer(elapsed_ns));
    if (set->target.pid)
        pk_put(&ok, document, "pid", json_integer(set->target.pid));
    if (set->note)
        pk_push(&ok, document, "notes", pk_json_text(set->note));
    pk_set_release(set);
    return pk_finish(ok, document, result);
}

static void put_tallies(bool *ok, json_t *node, const pk_tally *tallies, const char *events,
                        bool with_self) {
    char name[PK_MAX_EVENT_NAME + 1];
    for (pk_span item; pk_next_item(&events, &item); tallies++) {
        snprintf(name, sizeof name, "%.*s", (int)item.length, item.start);
        const pk_event named = {.name = name};
        const pk_counter blank = {.event = &named, .reason = "no call was counted to its end"};
        const pk_counter *counter = tallies->counter.event ? &tallies->counter : &blank;
        papikit_value value = pk_value_of(counter, &tallies->total);
        if (with_self)
            value.self = pk_count_of(counter, &tallies->self);
        pk_put_value(ok, node, &value);
    }
}

/* Gives a node the tree's regions, and as its totals the sum of the outermost ones. */
static void put_tree(bool *ok, json_t *node, const pk_tree *tree, const char *events) {
    json_t **nodes = calloc(tree->count + 1, sizeof(json_t *));
    pk_tally *totals = calloc(tree->width + 1, sizeof *totals);
    int64_t elapsed_ns = 0;
    *ok &= nodes && totals;
    for (size_t i = 0; nodes && totals && i < tree->count; i++) {
        const pk_region *region = tree->regions[i];
        json_t *parent = region->parent ? nodes[region->parent->index] : node;
        json_t *child = nodes[i] = pk_push(ok, parent, "regions", json_object());
        pk_put(ok, child, "name", pk_json_text(region->name));
        pk_put(ok, child, "calls", json_integer(region->calls));
        if (region->discarded)
            pk_put(ok, child, "discarded", json_integer(region->discarded));
        pk_put(ok, child, "elapsed_ns", json_integer(region->elapsed_ns));
        pk_put(ok, child, "totals", json_object());
        put_tallies(ok, child, region->tallies, events, true);
        for (size_t j = 0; !region->parent && j < tree->width; j++) {
            const pk_tally *tally = &region->tallies[j];
            if (tally->counter.event)
                pk_tally_add(&totals[j], &tally->counter, tally->total, tally->total);
        }
        elapsed_ns += region->parent ? 0 : region->elapsed_ns;
    }
    if (totals && tree->count)
        put_tallies(ok, node, totals, events, false);
    pk_put(ok, node, "elapsed_ns", json_integer(elapsed_ns));
    free(nodes);
    free(totals);
}

int32_t papikit_regions_result(int32_t reset, papikit_result **result) {
    if (!result)
        return pk_null_argument();
    *result = NULL;
    pk_region_snapshot snapshot;
    int32_t status = pk_regions_snapshot(reset, &snapshot);
    if (status)
        return status;
    bool ok = true;
    json_t *document = pk_new_document(&ok, PAPIKIT_SCOPE_THREAD);
    put_tree(&ok, document, &snapshot.sum, snapshot.events);
    for (size_t i = 0; i < snapshot.thread_count; i++) {
        const pk_tree *tree = &snapshot.threads[i];
        json_t *thread = pk_push(&ok, document, "threads", json_object());
        pk_put(&ok, thread, "rank", json_integer(0));
        pk_put(&ok, thread, "pid", json_integer(getpid()));
        pk_put(&ok, thread, "tid", json_integer(tree->thread));
        pk_put(&ok, thread, "name", pk_json_text(tree->thread_name));
        pk_put(&ok, thread, "totals", json_object());
        put_tree(&ok, thread, tree, snapshot.events);
    }
    char *rest = snapshot.notes.bytes;
    for (const char *note; (note = strsep(&rest, "\n")) && *note;)
        pk_push(&ok, document, "notes", pk_json_text(note));
    pk_snapshot_free(&snapshot);
    return pk_finish(ok, document, result);
}

int32_t papikit_hotspots_stop(papikit_result **result) {
    if (result)
        *result = NULL;
    pk_recording recording;
    int32_t status = pk_hotspots_finish(&recording);
    if (status)
        return status;
    if (result) {
        bool ok = true;
        json_t *document = pk_new_document(&ok, PAPIKIT_SCOPE_THREAD);
        papikit_value value = pk_value_of(&recording.counter, &recording.total);
        pk_put_value(&ok, document, &value);
        pk_put(&ok, document, "elapsed_ns", json_integer(recording.elapsed_ns));
        pk_put(&ok, document, "period", json_integer(recording.period));
        pk_put(&ok, document, "lost_samples", json_integer(recording.lost));
        pk_put_hotspots(&ok, document, &recording);
        status = pk_finish(ok, document, result);
    }
    free(recording.addresses);
    return status;
}

/* There is no caller to tell of a failure, and the user did ask for the file. */
__attribute__((destructor)) static void save_regions_at_exit(void) {
    pk_calipers_thread_exits();
    pk_region_outputs outputs = pk_regions_outputs();
    papikit_result *result = NULL;
    if (!outputs.requested && !outputs.spool)
        return;
    int32_t status = papikit_regions_result(0, &result);
    if (!status && outputs.spool)
        papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.spool);
    if (outputs.requested &&
        (status || papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.requested)))
        fprintf(stderr, "papikit: PAPIKIT_OUTPUT: %s\n", papikit_error_message());
    papikit_result_free(result);
}
