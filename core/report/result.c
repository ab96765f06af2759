/* Reading a result through the public interface. */
#include "report.h"

#include <math.h>
#include <string.h>

double pk_real(const json_t *object, const char *key) {
    const json_t *found = pk_get(object, key);
    return json_is_number(found) ? json_number_value(found) : NAN;
}

papikit_value pk_entry_value(const char *event, const json_t *entry) {
    return (papikit_value){
        .size = sizeof(papikit_value),
        .source = pk_word_number(papikit_source_name, pk_string(entry, "source")),
        .domain = pk_word_number(papikit_domain_name, pk_string(entry, "domain")),
        .quality = pk_word_number(papikit_quality_name, pk_string(entry, "quality")),
        .count = pk_integer(entry, "value", PAPIKIT_NOT_COUNTED),
        .self = pk_integer(entry, "self", PAPIKIT_NOT_COUNTED),
        .gc = pk_integer(entry, "gc", PAPIKIT_NOT_COUNTED),
        .overhead = pk_integer(entry, "overhead", PAPIKIT_NOT_COUNTED),
        .share = pk_real(entry, "share"),
        .event = event,
        .reason = pk_string(entry, "reason")};
}

json_t *pk_entry(const json_t *node, const char *event) {
    json_t *exact = pk_get(pk_get(node, "totals"), event);
    if (exact)
        return exact;
    PK_EACH_EVENT (name, entry, node)
        if (pk_spells(event, name))
            return entry;
    return NULL;
}

int64_t pk_count_in(const json_t *node, const char *event) {
    return pk_integer(pk_get(pk_get(node, "totals"), event), "value", PAPIKIT_NOT_COUNTED);
}

void papikit_result_free(papikit_result *result) {
    json_decref(pk_node(result));
}

/* Finds the metric at `wanted`, and returns how many there are up to it. */
static size_t walk_metrics(const json_t *node, size_t wanted, papikit_metric *found) {
    size_t seen = 0;
    PK_EACH_EVENT (name, entry, node) {
        papikit_metric metrics[PK_METRICS_AN_EVENT];
        size_t count = pk_event_metrics(node, name, metrics);
        if (wanted - seen < count) {
            *found = metrics[wanted - seen];
            return wanted + 1;
        }
        seen += count;
    }
    return seen;
}

int32_t papikit_result_describe(const papikit_result *result, papikit_result_info *info) {
    if (!result)
        return pk_null_argument();
    const json_t *node = pk_node(result);
    papikit_metric unused;
    int32_t scope = pk_word_number(papikit_scope_name, pk_string(node, "scope"));
    papikit_result_info ours = {.scope = scope < 0 ? PAPIKIT_SCOPE_THREAD : scope,
                                .name = pk_string(node, "name"),
                                .elapsed_ns = pk_integer(node, "elapsed_ns", -1),
                                .calls = pk_integer(node, "calls", -1),
                                .discarded =
                                    pk_integer(node, "discarded", pk_get(node, "calls") ? 0 : -1),
                                .runs = pk_integer(node, "runs", -1),
                                .rank = pk_integer(node, "rank", -1),
                                .pid = pk_integer(node, "pid", -1),
                                .tid = pk_integer(node, "tid", -1),
                                .lost_samples = pk_integer(node, "lost_samples", -1),
                                .values = json_object_size(pk_get(node, "totals")),
                                .metrics = walk_metrics(node, SIZE_MAX, &unused),
                                .regions = pk_length(node, "regions"),
                                .threads = pk_length(node, "threads"),
                                .hotspots = pk_length(node, "hotspots"),
                                .notes = pk_length(node, "notes")};
    return pk_struct_out(info, &ours, sizeof ours);
}

static int32_t entry_at(const papikit_result *result, uint64_t index, const char **event,
                        const json_t **found) {
    if (!result)
        return pk_fail(PAPIKIT_EINVAL, "the result is a null pointer");
    size_t position = 0;
    PK_EACH_EVENT (name, entry, pk_node(result)) {
        *event = name;
        *found = entry;
        if (position++ == index)
            return PAPIKIT_OK;
    }
    return pk_past_end(index, position);
}

static int32_t item_at(const papikit_result *result, const char *list, uint64_t index,
                       const void *out, const json_t **item) {
    if (!result || !out)
        return pk_fail(PAPIKIT_EINVAL, "an argument is a null pointer");
    *item = json_array_get(pk_get(pk_node(result), list), index);
    return *item ? PAPIKIT_OK : pk_past_end(index, pk_length(pk_node(result), list));
}

int32_t papikit_result_value(const papikit_result *result, uint64_t index, papikit_value *value) {
    const char *event;
    const json_t *entry;
    int32_t status = entry_at(result, index, &event, &entry);
    if (status)
        return status;
    papikit_value ours = pk_entry_value(event, entry);
    return pk_struct_out(value, &ours, sizeof ours);
}

int32_t papikit_result_find(const papikit_result *result, const char *event, uint64_t *index) {
    if (!result || !event || !index)
        return pk_null_argument();
    const json_t *wanted = pk_entry(pk_node(result), event);
    *index = 0;
    PK_EACH_EVENT (name, entry, pk_node(result)) {
        if (entry == wanted)
            return PAPIKIT_OK;
        ++*index;
    }
    return pk_fail(PAPIKIT_ENOEVNT, "%s is not in the result", pk_shown(event).text);
}

int32_t papikit_result_statistics(const papikit_result *result, uint64_t index,
                                  papikit_statistics *statistics) {
    const char *event;
    const json_t *entry;
    int32_t status = entry_at(result, index, &event, &entry);
    if (status)
        return status;
    bool ok = true;
    papikit_statistics ours = pk_entry_statistics(&ok, entry);
    return ok ? pk_struct_out(statistics, &ours, sizeof ours) : pk_out_of_memory();
}

int32_t papikit_result_samples(const papikit_result *result, uint64_t index, int64_t *counts,
                               uint64_t length) {
    const char *event;
    const json_t *entry;
    int32_t status = entry_at(result, index, &event, &entry);
    if (status)
        return status;
    size_t runs = pk_entry_runs(entry);
    if (length < runs || (runs && !counts))
        return pk_fail(PAPIKIT_EBUF, "the buffer needs room for %zu runs", runs);
    pk_entry_samples(entry, counts);
    return PAPIKIT_OK;
}

int32_t papikit_result_metric(const papikit_result *result, uint64_t index,
                              papikit_metric *metric) {
    if (!result)
        return pk_null_argument();
    papikit_metric ours;
    size_t seen = walk_metrics(pk_node(result), index, &ours);
    return index < seen ? pk_struct_out(metric, &ours, sizeof ours) : pk_past_end(index, seen);
}

static int32_t part_at(const papikit_result *result, const char *list, uint64_t index,
                       const papikit_result **part) {
    const json_t *item = NULL;
    int32_t status = item_at(result, list, index, part, &item);
    if (part)
        *part = (const papikit_result *)item;
    return status;
}

int32_t papikit_result_region(const papikit_result *result, uint64_t index,
                              const papikit_result **region) {
    return part_at(result, "regions", index, region);
}

int32_t papikit_result_thread(const papikit_result *result, uint64_t index,
                              const papikit_result **thread) {
    return part_at(result, "threads", index, thread);
}

int32_t papikit_result_hotspot(const papikit_result *result, uint64_t index,
                               papikit_hotspot *hotspot) {
    const json_t *item;
    int32_t status = item_at(result, "hotspots", index, hotspot, &item);
    if (status)
        return status;
    papikit_hotspot ours = {sizeof ours, pk_string(item, "function"), pk_string(item, "module"),
                            pk_integer(item, "samples", 0), pk_real(item, "share")};
    return pk_struct_out(hotspot, &ours, sizeof ours);
}

int32_t papikit_result_note(const papikit_result *result, uint64_t index, const char **note) {
    const json_t *item;
    int32_t status = item_at(result, "notes", index, note, &item);
    if (!status)
        *note = json_string_value(item);
    return status;
}
