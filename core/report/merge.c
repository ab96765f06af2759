/* Merging results: the parts of a run, the ranks of a job, or the repeats of a measurement. */
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct merger {
    int32_t how;
    size_t results;
    bool ok;
} merger;

/* `parts` is an object whose "all" lists what is being merged, and for ranks whose "rank" lists
 * where each came from. */
#define EACH_PART(part, parts) PK_EACH (part, parts, "all")

/* The sum, or for repeats the median. PAPIKIT_NOT_COUNTED if no part has it or the sum overflows.
 */
static int64_t combine(merger *self, const json_t *parts, const char *key) {
    int64_t *values = calloc(pk_length(parts, "all") + 1, sizeof *values), sum = 0;
    size_t count = 0;
    bool overflowed = false;
    self->ok &= !!values;
    EACH_PART (part, parts) {
        if (values && json_is_integer(pk_get(part, key))) {
            values[count] = pk_integer(part, key, 0);
            overflowed |= __builtin_add_overflow(sum, values[count++], &sum);
        }
    }
    int64_t combined = !count                            ? PAPIKIT_NOT_COUNTED
                       : self->how == PAPIKIT_MERGE_RUNS ? pk_median_of(values, count)
                       : overflowed                      ? PAPIKIT_NOT_COUNTED
                                                         : sum;
    free(values);
    return combined;
}

static void put_combined(merger *self, json_t *node, const json_t *parts, const char *key) {
    int64_t combined = combine(self, parts, key);
    if (combined != PAPIKIT_NOT_COUNTED)
        pk_put(&self->ok, node, key, json_integer(combined));
}

/* Files `item` under `name` among the groups, and returns its group. */
static json_t *group_under(merger *self, json_t *groups, const char *name, json_t *item) {
    json_t *group = pk_get(groups, name);
    group = group ? group : pk_put(&self->ok, groups, name, json_object());
    pk_push(&self->ok, group, "all", json_incref(item));
    return group;
}

static papikit_value common_origin(const char *event, const json_t *entries) {
    papikit_value common = pk_entry_value(event, json_array_get(pk_get(entries, "all"), 0));
    EACH_PART (entry, entries) {
        papikit_value value = pk_entry_value(event, entry);
        if (value.quality == PAPIKIT_QUALITY_NOT_COUNTED)
            return value;
        if (value.source != common.source)
            common.source = PAPIKIT_SOURCE_MIXED;
        if (value.domain != common.domain) {
            common.domain |= value.domain;
            value.quality = PAPIKIT_QUALITY_ESTIMATED;
            value.reason = "its parts were counted in different domains";
        }
        if (value.quality != PAPIKIT_QUALITY_EXACT) {
            common.quality = value.quality;
            common.reason = value.reason;
        }
        common.share = fmin(common.share, value.share);
    }
    return common;
}

static void merge_event(merger *self, json_t *node, const char *event, const json_t *entries,
                        size_t expected) {
    papikit_value value = common_origin(event, entries);
    value.count = combine(self, entries, "value");
    value.self = combine(self, entries, "self");
    value.gc = combine(self, entries, "gc");
    value.overhead = combine(self, entries, "overhead");
    bool partial = pk_length(entries, "all") < expected;
    if (value.quality != PAPIKIT_QUALITY_NOT_COUNTED &&
        (partial || value.count == PAPIKIT_NOT_COUNTED)) {
        value.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        value.reason = partial ? "only some of the parts counted it" : "its sum is past 64 bits";
    }
    if (value.quality == PAPIKIT_QUALITY_NOT_COUNTED)
        value.count = PAPIKIT_NOT_COUNTED;
    json_t *merged = pk_put_value(&self->ok, node, &value);
    if (self->how != PAPIKIT_MERGE_RUNS || value.count == PAPIKIT_NOT_COUNTED)
        return;
    EACH_PART (entry, entries)
        pk_push(&self->ok, merged, "samples", json_incref(pk_get(entry, "value")));
}

static void merge_totals(merger *self, json_t *node, const json_t *parts) {
    size_t expected = 0;
    EACH_PART (part, parts)
        expected += !pk_is_blank(part) && json_object_size(pk_get(part, "totals"));
    json_t *events = json_object(), *entries;
    self->ok &= !!events;
    EACH_PART (part, parts)
        if (!expected || !pk_is_blank(part))
            PK_EACH_EVENT (name, entry, part)
                group_under(self, events, name, entry);
    pk_put(&self->ok, node, "totals", json_object());
    const char *event;
    json_object_foreach (events, event, entries)
        if (self->ok)
            merge_event(self, node, event, entries, expected);
    json_decref(events);
}

/* The slowest rank's time over the mean. A rank that never entered the region took no time. */
static void put_imbalance(merger *self, json_t *region, const json_t *parts) {
    int64_t longest = 0, slowest = 0;
    double sum = 0;
    EACH_PART (part, parts) {
        int64_t elapsed = pk_integer(part, "elapsed_ns", 0);
        sum += (double)elapsed;
        if (elapsed > longest) {
            longest = elapsed;
            slowest = json_integer_value(json_array_get(pk_get(parts, "rank"), part_index));
        }
    }
    if (!longest || self->results < 2)
        return;
    json_t *imbalance = pk_put(&self->ok, region, "imbalance", json_object());
    pk_put(&self->ok, imbalance, "ratio", json_real((double)longest * (double)self->results / sum));
    pk_put(&self->ok, imbalance, "slowest_rank", json_integer(slowest));
}

static void merge_node(merger *self, json_t *node, const json_t *parts) {
    put_combined(self, node, parts, "elapsed_ns");
    merge_totals(self, node, parts);
    json_t *regions = json_object(), *same;
    self->ok &= !!regions;
    EACH_PART (part, parts) {
        json_t *rank = json_array_get(pk_get(parts, "rank"), part_index);
        PK_EACH (region, part, "regions")
            pk_push(&self->ok, group_under(self, regions, pk_string(region, "name"), region),
                    "rank", json_incref(rank));
    }
    const char *name;
    json_object_foreach (regions, name, same) {
        json_t *region = self->ok ? pk_push(&self->ok, node, "regions", json_object()) : NULL;
        if (!region)
            break;
        pk_put(&self->ok, region, "name", json_string(name));
        pk_put(&self->ok, region, "calls", json_integer(0));
        put_combined(self, region, same, "calls");
        put_combined(self, region, same, "discarded");
        if (self->how == PAPIKIT_MERGE_RANKS)
            put_imbalance(self, region, same);
        merge_node(self, region, same);
    }
    json_decref(regions);
}

static void merge_figures(merger *self, json_t *document, const json_t *parts, const char *key) {
    json_t *objects = json_object(), *merged = NULL, *unused;
    self->ok &= !!objects;
    EACH_PART (part, parts)
        if (pk_get(part, key))
            pk_push(&self->ok, objects, "all", json_incref(pk_get(part, key)));
    const char *name;
    EACH_PART (object, objects) {
        merged = merged ? merged : pk_put(&self->ok, document, key, json_object());
        json_object_foreach (object, name, unused)
            if (!pk_get(merged, name))
                put_combined(self, merged, objects, name);
    }
    json_decref(objects);
}

static void merge_notes(merger *self, json_t *document, const json_t *parts) {
    json_t *seen = json_object();
    EACH_PART (part, parts)
        PK_EACH (note, part, "notes")
            if (!pk_get(seen, json_string_value(note))) {
                pk_put(&self->ok, seen, json_string_value(note), json_true());
                pk_push(&self->ok, document, "notes", json_incref(note));
            }
    json_decref(seen);
}

static void copy_keys(merger *self, json_t *to, const json_t *from, const char *const *keys) {
    for (; *keys; keys++)
        if (pk_get(from, *keys))
            pk_put(&self->ok, to, *keys, json_incref(pk_get(from, *keys)));
}

static void put_missing_ranks(merger *self, json_t *document, const bool *present, int64_t size) {
    pk_text list = {0};
    int64_t missing = 0;
    for (int64_t first = 0, last; first < size; first = last + 1) {
        for (last = first; last + 1 < size && present[last + 1] == present[first];)
            last++;
        if (present[first])
            continue;
        json_t *range = json_pack("[II]", (json_int_t)first, (json_int_t)last);
        pk_push(&self->ok, document, "missing_ranks", range);
        pk_text_printf(&list, "%s%" PRId64, missing ? ", " : "", first);
        if (last > first)
            pk_text_printf(&list, "-%" PRId64, last);
        missing += last - first + 1;
    }
    self->ok &= !list.failed;
    if (missing && !list.failed)
        pk_push(&self->ok, document, "notes",
                json_sprintf("%" PRId64 " of %" PRId64 " ranks left no result, and are not in the "
                             "totals; missing ranks: %s",
                             missing, size, list.bytes));
    free(list.bytes);
}

static int32_t merge_ranks(merger *self, json_t *document, const json_t *parts) {
    static const char *const kept[] = {"rank",   "host",    "pid",    "elapsed_ns",
                                       "totals", "rusage",  "memory", "exit_status",
                                       "signal", "command", NULL};
    int64_t size = 0, longest = 0;
    EACH_PART (part, parts) {
        size = (int64_t)fmax((double)size, fmax((double)pk_integer(part, "job_size", 0),
                                                (double)pk_integer(part, "rank", 0) + 1));
        longest = pk_integer(part, "elapsed_ns", 0) > longest ? pk_integer(part, "elapsed_ns", 0)
                                                              : longest;
    }
    bool *present = calloc((size_t)size + 1, sizeof *present);
    int32_t status = present ? PAPIKIT_OK : pk_out_of_memory();
    EACH_PART (part, parts) {
        int64_t rank = pk_integer(part, "rank", 0);
        if (!status &&
            (present[rank] || strcmp(pk_string(part, "job"), pk_string(document, "job")) != 0))
            status = pk_fail(PAPIKIT_EMISMATCH,
                             "these are the results of more than one job: rank "
                             "%" PRId64 " %s",
                             rank, present[rank] ? "comes twice" : "is of another");
        if (status)
            break;
        present[rank] = true;
        copy_keys(self, pk_push(&self->ok, document, "ranks", json_object()), part, kept);
    }
    bool one_command = true;
    EACH_PART (part, parts)
        one_command &= !pk_get(part, "command") ||
                       json_equal(pk_get(part, "command"), pk_get(document, "command"));
    if (!one_command)
        pk_push(&self->ok, document, "notes",
                json_string("the ranks ran different commands; the title is the first rank's"));
    if (!status)
        put_missing_ranks(self, document, present, size);
    pk_put(&self->ok, document, "job_size", json_integer(size));
    pk_put(&self->ok, document, "elapsed_ns", json_integer(longest));
    free(present);
    return status;
}

static int32_t check_alike(const json_t *first, const json_t *other, int32_t how) {
    if (strcmp(pk_string(first, "scope"), pk_string(other, "scope")) != 0)
        return pk_fail(PAPIKIT_EMISMATCH, "the results differ in scope: %s and %s",
                       pk_string(first, "scope"), pk_string(other, "scope"));
    if (how != PAPIKIT_MERGE_RUNS)
        return PAPIKIT_OK;
    PK_EACH_EVENT (name, entry, first) {
        papikit_value ours = pk_entry_value(name, entry);
        papikit_value theirs = pk_entry_value(name, pk_get(pk_get(other, "totals"), name));
        if (ours.quality && theirs.quality &&
            (ours.source != theirs.source || ours.domain != theirs.domain))
            return pk_fail(PAPIKIT_EMISMATCH, "the runs did not all count %s in the same way",
                           pk_shown(name).text);
    }
    return PAPIKIT_OK;
}

int32_t papikit_result_merge(const papikit_result *const *results, uint64_t count, int32_t how,
                             papikit_result **merged) {
    static const char *const shared[] = {"scope", "host", "command", "job", NULL};
    static const char *const of_a_run[] = {"rank",        "job_size", "threads", "processes",
                                           "exit_status", "signal",   NULL};
    if (!results || !merged)
        return pk_null_argument();
    *merged = NULL;
    if (!count || how < PAPIKIT_MERGE_SUM || how > PAPIKIT_MERGE_RUNS)
        return pk_fail(PAPIKIT_EINVAL,
                       count ? "there is no such way to merge" : "nothing to merge");
    for (size_t i = 0; i < count; i++) {
        int32_t status = results[i] ? check_alike(pk_node(results[0]), pk_node(results[i]), how)
                                    : pk_null_argument();
        if (status)
            return status;
    }
    merger self = {how, count, true};
    json_t *parts = json_object(), *document = pk_new_document(&self.ok, PAPIKIT_SCOPE_THREAD);
    for (size_t i = 0; i < count; i++) {
        json_t *part = pk_node(results[i]);
        pk_push(&self.ok, parts, "all", json_incref(part));
        pk_push(&self.ok, parts, "rank", json_integer(pk_integer(part, "rank", 0)));
        if (how != PAPIKIT_MERGE_RUNS)
            PK_EACH (thread, part, "threads")
                pk_push(&self.ok, document, "threads", json_incref(thread));
    }
    json_object_del(document, "host");
    copy_keys(&self, document, pk_node(results[0]), shared);
    if (self.ok)
        merge_node(&self, document, parts);
    merge_figures(&self, document, parts, "rusage");
    merge_figures(&self, document, parts, "memory");
    merge_notes(&self, document, parts);
    if (how == PAPIKIT_MERGE_RUNS) {
        pk_put(&self.ok, document, "runs", json_integer((json_int_t)count));
        copy_keys(&self, document, pk_node(results[count - 1]), of_a_run);
    }
    int32_t status =
        self.ok && how == PAPIKIT_MERGE_RANKS ? merge_ranks(&self, document, parts) : PAPIKIT_OK;
    json_decref(parts);
    if (status)
        json_decref(document);
    return status ? status : pk_finish(self.ok, document, merged);
}
