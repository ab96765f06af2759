/* Reading a result through the public interface. */
#include "lines.h"
#include "statistics.h"
#include "units.h"

/* Finds the metric at `wanted`, and returns how many there are up to it. */
static size_t walk_metrics(const pk_node *node, size_t wanted, papikit_metric *found) {
    size_t seen = 0;
    PK_EACH_VALUE (value, node) {
        papikit_metric metrics[PK_METRICS_AN_EVENT];
        size_t count = pk_event_metrics(node, &value, metrics);
        if (wanted - seen < count) {
            *found = metrics[wanted - seen];
            return wanted + 1;
        }
        seen += count;
    }
    return seen;
}

/* The functions of a run's several events come one event after another. Finds the profile with the
 * one at `wanted`, and returns how many come before that profile; or if there is none, in all. */
static size_t walk_functions(const pk_node *node, size_t wanted, const pk_node **profiled) {
    const pk_node *nodes[PK_MAX_JOINED];
    size_t seen = 0;
    for (size_t i = 0, count = pk_sibling_profiles(node, nodes); i < count; i++) {
        if (wanted - seen < pk_facts_of(nodes[i])->functions.count) {
            *profiled = nodes[i];
            break;
        }
        seen += pk_facts_of(nodes[i])->functions.count;
    }
    return seen;
}

/* Gaps and the environment are the whole's, whichever part is asked. */
static const pk_facts *facts_of_whole(const pk_node *node) {
    return pk_facts_of(pk_whole_of(node));
}

int32_t papikit_result_describe(const papikit_result *result, papikit_result_info *info) {
    if (!result)
        return pk_null_argument();
    const pk_facts *facts = pk_facts_of(result);
    papikit_metric unused;
    const pk_node *unused_node = NULL;
    papikit_result_info ours = {.scope = pk_scope_of(result),
                                .name = pk_or_empty(result->name),
                                .elapsed_ns = pk_or(result->elapsed_ns, -1),
                                .calls = pk_or(result->calls, -1),
                                .discarded =
                                    pk_or(result->discarded, result->calls == PK_ABSENT ? -1 : 0),
                                .runs = pk_or(facts->runs, -1),
                                .rank = pk_or(result->rank, -1),
                                .pid = pk_or(result->pid, -1),
                                .tid = pk_or(result->tid, -1),
                                .lost_samples = pk_or(facts->lost_samples, -1),
                                .values = result->values.count,
                                .metrics = walk_metrics(result, SIZE_MAX, &unused),
                                .regions = result->regions.count,
                                .threads = facts->threads.count,
                                .hotspots = facts->hotspots.count,
                                .notes = facts->notes.count,
                                .gaps = facts_of_whole(result)->gaps.count,
                                .environment = facts_of_whole(result)->environment.count,
                                .complete = pk_is_complete(result),
                                .functions = walk_functions(result, SIZE_MAX, &unused_node),
                                .intervals = facts->intervals.count,
                                .end_ns = pk_or(facts->end_ns, -1),
                                .lines = facts->lines.count};
    return pk_struct_out(info, &ours, sizeof ours);
}

int32_t papikit_result_value(const papikit_result *result, uint64_t index, papikit_value *value) {
    if (!result)
        return pk_null_argument();
    if (index >= result->values.count)
        return pk_past_end(index, result->values.count);
    pk_value found = pk_value_at(result, index);
    papikit_value ours = pk_public_value(&found);
    return pk_struct_out(value, &ours, sizeof ours);
}

int32_t papikit_result_find(const papikit_result *result, const char *event, uint64_t *index) {
    if (!result || !event || !index)
        return pk_null_argument();
    int position = pk_find_event(result, event);
    *index = position < 0 ? result->values.count : (uint64_t)position;
    if (position < 0)
        return pk_fail(PAPIKIT_ENOEVNT, "%s is not in the result", pk_shown(event).text);
    return PAPIKIT_OK;
}

int32_t papikit_result_statistics(const papikit_result *result, uint64_t index,
                                  papikit_statistics *statistics) {
    if (!result)
        return pk_null_argument();
    if (index >= result->values.count)
        return pk_past_end(index, result->values.count);
    bool failed = false;
    pk_value value = pk_value_at(result, index);
    papikit_statistics ours = pk_value_statistics(&value, &failed);
    ours.min = pk_whole_amount(&value, ours.min);
    ours.max = pk_whole_amount(&value, ours.max);
    ours.median = pk_scaled(ours.median, value.scale);
    ours.mean = pk_scaled(ours.mean, value.scale);
    ours.stddev = pk_scaled(ours.stddev, value.scale);
    return failed ? pk_out_of_memory() : pk_struct_out(statistics, &ours, sizeof ours);
}

/* Fills whichever buffer is given. */
static int32_t copy_samples(const pk_node *node, uint64_t index, int64_t *counts, double *amounts,
                            uint64_t length) {
    if (!node)
        return pk_null_argument();
    if (index >= node->values.count)
        return pk_past_end(index, node->values.count);
    pk_value value = pk_value_at(node, index);
    size_t runs = pk_runs_of(&value);
    if (length < runs || (runs && !counts && !amounts))
        return pk_fail(PAPIKIT_EBUF, "the buffer needs room for %zu runs", runs);
    for (size_t run = 0; run < runs; run++) {
        if (counts)
            counts[run] = pk_whole_amount(&value, pk_sample_of(&value, run));
        else
            amounts[run] = pk_amount_of(&value, pk_sample_of(&value, run));
    }
    return PAPIKIT_OK;
}

int32_t papikit_result_samples(const papikit_result *result, uint64_t index, int64_t *counts,
                               uint64_t length) {
    return copy_samples(result, index, counts, NULL, length);
}

int32_t papikit_result_samples_f64(const papikit_result *result, uint64_t index, double *amounts,
                                   uint64_t length) {
    return copy_samples(result, index, NULL, amounts, length);
}

int32_t papikit_result_metric(const papikit_result *result, uint64_t index,
                              papikit_metric *metric) {
    if (!result)
        return pk_null_argument();
    papikit_metric ours;
    size_t seen = walk_metrics(result, index, &ours);
    return index < seen ? pk_struct_out(metric, &ours, sizeof ours) : pk_past_end(index, seen);
}

static int32_t part_at(pk_list parts, uint64_t index, const papikit_result **part) {
    *part = index < parts.count ? PK_AT(pk_node *, parts, index) : NULL;
    return *part ? PAPIKIT_OK : pk_past_end(index, parts.count);
}

int32_t papikit_result_region(const papikit_result *result, uint64_t index,
                              const papikit_result **region) {
    if (!result || !region)
        return pk_null_argument();
    return part_at(result->regions, index, region);
}

int32_t papikit_result_thread(const papikit_result *result, uint64_t index,
                              const papikit_result **thread) {
    if (!result || !thread)
        return pk_null_argument();
    return part_at(pk_facts_of(result)->threads, index, thread);
}

int32_t papikit_result_interval(const papikit_result *result, uint64_t index,
                                const papikit_result **interval) {
    if (!result || !interval)
        return pk_null_argument();
    return part_at(pk_facts_of(result)->intervals, index, interval);
}

int32_t papikit_result_hotspot(const papikit_result *result, uint64_t index,
                               papikit_hotspot *hotspot) {
    if (!result)
        return pk_null_argument();
    pk_list hotspots = pk_facts_of(result)->hotspots;
    if (index >= hotspots.count)
        return pk_past_end(index, hotspots.count);
    const pk_hotspot *spot = &PK_AT(const pk_hotspot, hotspots, index);
    papikit_hotspot ours = {.function = spot->function,
                            .module = pk_or_empty(spot->module),
                            .samples = spot->samples,
                            .share = spot->share};
    return pk_struct_out(hotspot, &ours, sizeof ours);
}

int32_t papikit_result_function(const papikit_result *result, uint64_t index,
                                papikit_function *function) {
    if (!result)
        return pk_null_argument();
    const pk_node *profiled = NULL;
    size_t before = walk_functions(result, index, &profiled);
    if (!profiled)
        return pk_past_end(index, before);
    const pk_function *found =
        &PK_AT(pk_function, pk_facts_of(profiled)->functions, index - before);
    pk_profile profile = pk_profile_of(profiled);
    papikit_function ours = {.quality = profile.quality,
                             .line = pk_or(found->line, -1),
                             .calls = pk_or(found->calls, -1),
                             .self_count = found->self_count,
                             .count = found->count,
                             .name = found->name,
                             .module = found->module,
                             .file = pk_or_empty(found->file),
                             .event = profile.event};
    return pk_struct_out(function, &ours, sizeof ours);
}

int32_t papikit_result_line(const papikit_result *result, uint64_t index, papikit_line *line) {
    if (!result)
        return pk_null_argument();
    pk_list lines = pk_facts_of(result)->lines;
    if (index >= lines.count)
        return pk_past_end(index, lines.count);
    const pk_line *found = &PK_AT(const pk_line, lines, index);
    papikit_line ours = {.line = found->line,
                         .count = found->count,
                         .file = found->file,
                         .function = found->function,
                         .event = found->event};
    return pk_struct_out(line, &ours, sizeof ours);
}

int32_t papikit_result_gap(const papikit_result *result, uint64_t index, papikit_gap *gap) {
    if (!result)
        return pk_null_argument();
    pk_list gaps = facts_of_whole(result)->gaps;
    if (index >= gaps.count)
        return pk_past_end(index, gaps.count);
    const pk_gap *found = &PK_AT(const pk_gap, gaps, index);
    papikit_gap ours = {.count = found->count,
                        .what = found->what,
                        .where = found->where,
                        .region = pk_or_empty(found->region),
                        .reason = pk_or_empty(found->reason)};
    return pk_struct_out(gap, &ours, sizeof ours);
}

int32_t papikit_result_environment(const papikit_result *result, uint64_t index,
                                   papikit_setting *setting) {
    if (!result)
        return pk_null_argument();
    pk_list settings = facts_of_whole(result)->environment;
    if (index >= settings.count)
        return pk_past_end(index, settings.count);
    const pk_setting *found = &PK_AT(const pk_setting, settings, index);
    papikit_setting ours = {.name = found->name, .value = found->value};
    return pk_struct_out(setting, &ours, sizeof ours);
}
