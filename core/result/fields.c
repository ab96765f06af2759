/* Every field of a result: its key in JSON, its type, and how it merges. To add one, give it a
 * member in result.h, a row here, and a line in docs/result.schema.json. */
#include "fields.h"

#include <math.h>
#include <pthread.h>

#define FIELD(owner, member, type_, merge_, flags_)                                                \
    .key = #member, .type = PK_AS_##type_, .merge = PK_MERGE_##merge_,                             \
    .offset = offsetof(owner, member), .flags = (flags_)
#define RECORD_TYPE(name, description_)                                                            \
    static const pk_record_type name##_record = {description_, sizeof(pk_##name),                  \
                                                 PK_COUNT(name##_fields), name##_fields}

static const pk_field value_fields[] = {
    {"value", PK_AS_COUNT, PK_MERGE_AMOUNT, offsetof(pk_value, count), .flags = PK_NULLABLE},
    {FIELD(pk_value, source, WORD, APART, PK_REQUIRED), .name_of = papikit_source_name},
    {FIELD(pk_value, domain, WORD, APART, PK_REQUIRED), .name_of = papikit_domain_name},
    {FIELD(pk_value, quality, WORD, APART, PK_REQUIRED), .name_of = papikit_quality_name},
    {FIELD(pk_value, self, COUNT, AMOUNT, 0)},
    {FIELD(pk_value, gc, COUNT, AMOUNT, 0)},
    {FIELD(pk_value, overhead, COUNT, AMOUNT, 0)},
    {FIELD(pk_value, share, FRACTION, APART, 0)},
    {FIELD(pk_value, reason, TEXT, APART, 0)},
    {FIELD(pk_value, level, FLAG, FIRST, PK_LENIENT)},
    {FIELD(pk_value, misdefined, FLAG, FIRST, PK_LENIENT)},
    {FIELD(pk_value, whole_machine, FLAG, FIRST, PK_LENIENT)},
    {FIELD(pk_value, whole_process, FLAG, FIRST, PK_LENIENT)},
    {FIELD(pk_value, secondary, FLAG, FIRST, PK_LENIENT)},
    {FIELD(pk_value, unit, TEXT, FIRST, PK_LENIENT)},
    {FIELD(pk_value, cores, FIGURES, AMOUNT, PK_LENIENT)},
    {FIELD(pk_value, samples, COUNTS, APART, 0)},
    {FIELD(pk_value, gc_samples, COUNTS, APART, 0)},
    {FIELD(pk_value, unknown, UNKNOWN, UNION, 0)},
};
RECORD_TYPE(value, "a value");

static const pk_field hotspot_fields[] = {
    {FIELD(pk_hotspot, function, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_hotspot, module, TEXT, APART, 0)},
    {FIELD(pk_hotspot, samples, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_hotspot, share, FRACTION, APART, PK_REQUIRED)},
    {FIELD(pk_hotspot, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(hotspot, "a hotspot");

static const pk_field profile_fields[] = {
    {FIELD(pk_profile, event, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_profile, method, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_profile, quality, WORD, APART, PK_REQUIRED), .name_of = papikit_quality_name},
    {FIELD(pk_profile, reason, TEXT, APART, 0)},
    {FIELD(pk_profile, period, NATURAL, APART, 0)},
    {FIELD(pk_profile, samples, NATURAL, APART, 0)},
    {FIELD(pk_profile, lost_samples, NATURAL, APART, 0)},
    {FIELD(pk_profile, throttled_samples, NATURAL, APART, 0)},
    {FIELD(pk_profile, runs, NATURAL, APART, 0)},
    {FIELD(pk_profile, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(profile, "a profile");

static const pk_field function_fields[] = {
    {FIELD(pk_function, name, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_function, module, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_function, file, TEXT, APART, 0)},
    {FIELD(pk_function, line, NATURAL, APART, 0)},
    {FIELD(pk_function, calls, NATURAL, APART, 0)},
    {FIELD(pk_function, self_count, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_function, count, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_function, spread, NATURAL, APART, 0)},
    {FIELD(pk_function, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(function, "a function");

static const pk_field line_fields[] = {
    {FIELD(pk_line, file, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_line, line, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_line, function, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_line, event, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_line, count, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_line, function_index, NATURAL, APART, 0)},
    {FIELD(pk_line, hash, NATURAL, APART, 0)},
    {FIELD(pk_line, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(line, "a line");

static const pk_field stacks_fields[] = {
    {FIELD(pk_stacks, parents, COUNTS, APART, PK_REQUIRED)},
    {FIELD(pk_stacks, functions, COUNTS, APART, PK_REQUIRED)},
    {FIELD(pk_stacks, counts, COUNTS, APART, PK_REQUIRED)},
    {FIELD(pk_stacks, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(stacks, "the table of stacks");

static const pk_field gap_fields[] = {
    {FIELD(pk_gap, what, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_gap, where, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_gap, region, TEXT, APART, 0)},
    {FIELD(pk_gap, count, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_gap, reason, TEXT, APART, 0)},
    {FIELD(pk_gap, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(gap, "a gap");

static const pk_field note_kind_fields[] = {
    {FIELD(pk_note_kind, kind, TEXT, APART, PK_REQUIRED)},
    {FIELD(pk_note_kind, figures, FIGURES, APART, 0)},
    {FIELD(pk_note_kind, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(note_kind, "a note's kind");

static const pk_field imbalance_fields[] = {
    {FIELD(pk_imbalance, ratio, RATIO, APART, PK_REQUIRED)},
    {FIELD(pk_imbalance, slowest_rank, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_imbalance, ranks, NATURAL, APART, PK_LENIENT)},
    {FIELD(pk_imbalance, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(imbalance, "an imbalance");

static const pk_field thread_imbalance_fields[] = {
    {FIELD(pk_thread_imbalance, ratio, RATIO, APART, PK_REQUIRED)},
    {FIELD(pk_thread_imbalance, threads, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_thread_imbalance, slowest_ns, NATURAL, APART, PK_REQUIRED)},
    {FIELD(pk_thread_imbalance, slowest_tid, NATURAL, APART, 0)},
    {FIELD(pk_thread_imbalance, unknown, UNKNOWN, APART, 0)},
};
RECORD_TYPE(thread_imbalance, "an imbalance over threads");

#define FACT(member, type, merge, flags) FIELD(pk_facts, member, type, merge, PK_IN_FACTS | (flags))

/* In the order in which they are saved. */
static const pk_field node_fields[] = {
    {FACT(scope, WORD, FIRST, PK_NOT_COPIED), .name_of = papikit_scope_name},
    {FACT(descendants, FLAG, FIRST, PK_NOT_COPIED | PK_LENIENT)},
    {FACT(complete, FLAG, APART, PK_NOT_COPIED)},
    {FACT(command, TEXTS, FIRST, 0)},
    {FACT(host, TEXT, FIRST, 0)},
    {FACT(job, TEXT, FIRST, PK_NOT_COPIED)},
    {FACT(job_size, NATURAL, IF_SAME, PK_NOT_COPIED)},
    {FACT(run, NATURAL, APART, PK_LENIENT)},
    {FIELD(pk_node, rank, NATURAL, IF_SAME, 0)},
    {FIELD(pk_node, pid, NATURAL, IF_SAME, 0)},
    {FIELD(pk_node, tid, NATURAL, IF_SAME, 0)},
    {FIELD(pk_node, name, TEXT, FIRST, 0)},
    {FIELD(pk_node, calls, NATURAL, AMOUNT, 0)},
    {FIELD(pk_node, discarded, NATURAL, SUM, 0)},
    {FACT(end_ns, NATURAL, APART, PK_LENIENT)},
    {FIELD(pk_node, elapsed_ns, NATURAL, AMOUNT, 0)},
    {FACT(runs, NATURAL, IF_SAME, 0)},
    {FACT(calls_per_run, NATURAL, IF_SAME, PK_LENIENT)},
    {FACT(waiting_ns, NATURAL, AMOUNT, PK_LENIENT)},
    {FACT(blocked_ns, NATURAL, AMOUNT, PK_LENIENT)},
    {FACT(fail_over, TEXT, FIRST, PK_LENIENT)},
    {FACT(passes, NATURAL, IF_SAME, 0)},
    {FACT(thread_count, NATURAL, AMOUNT, 0)},
    {FACT(exit_status, NATURAL, WORST, 0)},
    {FACT(signal, NATURAL, WORST, 0)},
    {FACT(imbalance, RECORD, APART, 0), .item = &imbalance_record},
    {FACT(thread_imbalance, RECORD, APART, PK_LENIENT), .item = &thread_imbalance_record},
    {FACT(began_ns, NATURAL, APART, PK_LENIENT)},
    {FACT(slowest_thread_ns, NATURAL, APART, PK_LENIENT)},
    {"totals", PK_AS_VALUES, PK_MERGE_APART, offsetof(pk_node, values), .flags = PK_REQUIRED},
    {FACT(gaps, RECORDS, APART, 0), .item = &gap_record},
    {FACT(notes, TEXTS, APART, 0)},
    {FACT(note_kinds, RECORDS, APART, 0), .item = &note_kind_record},
    {FACT(missing_ranks, RANGES, FIRST, PK_NOT_COPIED)},
    {FACT(environment, SETTINGS, APART, PK_NOT_COPIED | PK_LENIENT)},
    {FACT(rusage, FIGURES, AMOUNT, 0)},
    {FACT(memory, FIGURES, AMOUNT, 0)},
    {FACT(cycles, FIGURES, AMOUNT, 0)},
    {FACT(period, NATURAL, IF_SAME, 0)},
    {FACT(lost_samples, NATURAL, SUM, 0)},
    {FACT(hotspots, RECORDS, APART, 0), .item = &hotspot_record},
    {FACT(profile, RECORD, APART, PK_LENIENT), .item = &profile_record},
    {FACT(functions, RECORDS, APART, PK_LENIENT), .item = &function_record},
    {FACT(stacks, RECORD, APART, PK_LENIENT), .item = &stacks_record},
    {FACT(lines, RECORDS, APART, PK_NOT_COPIED | PK_LENIENT), .item = &line_record},
    {FACT(sources, SETTINGS, APART, PK_NOT_COPIED | PK_LENIENT)},
    {FACT(other_profiles, NODES, APART, PK_WHOLE_ONLY | PK_NOT_COPIED)},
    {FIELD(pk_node, regions, NODES, APART, 0)},
    {FACT(intervals, NODES, APART, PK_LENIENT)},
    {FACT(failed_runs, NODES, ALL, PK_WHOLE_ONLY | PK_NOT_COPIED)},
    {FACT(ranks, NODES, MEMBERS, PK_WHOLE_ONLY | PK_NOT_COPIED)},
    {FACT(processes, NODES, MEMBERS, PK_WHOLE_ONLY | PK_NOT_COPIED)},
    {FACT(threads, NODES, MEMBERS, PK_WHOLE_ONLY | PK_NOT_COPIED)},
    {FACT(unknown, UNKNOWN, UNION, 0)},
};
RECORD_TYPE(node, "a node");

const pk_record_type *pk_node_type(void) {
    return &node_record;
}

const pk_record_type *pk_value_type(void) {
    return &value_record;
}

const pk_record_type *pk_profile_type(void) {
    return &profile_record;
}

const pk_record_type *pk_gap_type(void) {
    return &gap_record;
}

const pk_field *pk_field_called(const pk_record_type *type, const char *key) {
    PK_EACH_FIELD (field, type)
        if (field->type != PK_AS_UNKNOWN && strcmp(field->key, key) == 0)
            return field;
    return NULL;
}

/* `record` is zero already, which is an absent text or list. */
static void mark_absent(const pk_record_type *type, void *record, unsigned in_facts) {
    PK_EACH_FIELD (field, type) {
        if ((field->flags & PK_IN_FACTS) != in_facts)
            continue;
        void *place = (char *)record + field->offset;
        if (field->type == PK_AS_NATURAL || field->type == PK_AS_COUNT)
            *(int64_t *)place = PK_ABSENT;
        else if (field->type == PK_AS_FRACTION || field->type == PK_AS_RATIO)
            *(double *)place = NAN;
        else if (field->type == PK_AS_WORD || field->type == PK_AS_FLAG)
            *(int32_t *)place = -1;
    }
}

void pk_clear_record(const pk_record_type *type, void *record) {
    mark_absent(type, memset(record, 0, type->size), 0);
}

void pk_clear_facts(pk_facts *facts) {
    mark_absent(&node_record, memset(facts, 0, sizeof *facts), PK_IN_FACTS);
}

static pk_facts no_facts;

static void prepare_no_facts(void) {
    pk_clear_facts(&no_facts);
}

const pk_facts *pk_facts_of(const pk_node *node) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (node->facts)
        return node->facts;
    pthread_once(&once, prepare_no_facts);
    return &no_facts;
}

pk_facts *pk_edit_facts(pk_node *node) {
    if (node->facts)
        return node->facts;
    node->facts = pk_arena_take(pk_arena_of(node), sizeof *node->facts);
    if (!node->facts)
        return &node->store->facts;
    pk_clear_facts(node->facts);
    return node->facts;
}

const void *pk_field_in(const void *record, const pk_field *field) {
    const void *owner = field->flags & PK_IN_FACTS ? pk_facts_of(record) : record;
    return (const char *)owner + field->offset;
}

void *pk_edit_field(void *record, const pk_field *field) {
    void *owner = field->flags & PK_IN_FACTS ? pk_edit_facts(record) : record;
    return (char *)owner + field->offset;
}

bool pk_field_is_present(const void *record, const pk_field *field) {
    const void *place = pk_field_in(record, field);
    switch (field->type) {
    case PK_AS_NATURAL:
    case PK_AS_COUNT:
        return *(const int64_t *)place != PK_ABSENT;
    case PK_AS_FRACTION:
    case PK_AS_RATIO:
        return !isnan(*(const double *)place);
    case PK_AS_TEXT:
        return *(const char *const *)place != NULL;
    case PK_AS_WORD:
    case PK_AS_FLAG:
        return *(const int32_t *)place >= 0;
    default:
        return ((const pk_list *)place)->items != NULL;
    }
}

size_t pk_item_size(const pk_field *field) {
    switch (field->type) {
    case PK_AS_TEXTS:
        return sizeof(const char *);
    case PK_AS_RANGES:
        return sizeof(pk_range);
    case PK_AS_FIGURES:
        return sizeof(pk_figure);
    case PK_AS_SETTINGS:
    case PK_AS_UNKNOWN:
        return sizeof(pk_setting);
    case PK_AS_RECORD:
    case PK_AS_RECORDS:
        return field->item->size;
    default:
        return sizeof(int64_t);
    }
}

/* Makes an item that was copied byte for byte point into `arena`. */
static void adopt_item(pk_arena *arena, const pk_field *field, void *item, const void *original) {
    if (field->type == PK_AS_TEXTS) {
        *(const char **)item = pk_intern(arena, *(const char **)item);
    } else if (field->type == PK_AS_FIGURES) {
        pk_figure *figure = item;
        figure->name = pk_intern(arena, figure->name);
    } else if (field->type == PK_AS_SETTINGS || field->type == PK_AS_UNKNOWN) {
        pk_setting *setting = item;
        *setting = (pk_setting){pk_intern(arena, setting->name), pk_intern(arena, setting->value)};
    } else if (field->item) {
        pk_copy_record(arena, field->item, item, original);
    }
}

static pk_list copy_of_list(pk_arena *arena, const pk_field *field, pk_list original) {
    pk_list copy = {0};
    size_t size = pk_item_size(field);
    if (!original.items || !pk_list_reserve(arena, &copy, original.count, size))
        return copy;
    memcpy(copy.items, original.items, original.count * size);
    for (; copy.count < original.count; copy.count++)
        adopt_item(arena, field, (char *)copy.items + copy.count * size,
                   (const char *)original.items + copy.count * size);
    return copy;
}

void pk_copy_field(pk_arena *arena, const pk_field *field, void *to, const void *from) {
    const void *source = pk_field_in(from, field);
    void *place = pk_edit_field(to, field);
    if (field->type == PK_AS_TEXT)
        *(const char **)place = pk_intern(arena, *(const char *const *)source);
    else if (field->type == PK_AS_WORD || field->type == PK_AS_FLAG)
        *(int32_t *)place = *(const int32_t *)source;
    else if (field->type >= PK_AS_TEXTS)
        *(pk_list *)place = copy_of_list(arena, field, *(const pk_list *)source);
    else
        memmove(place, source, sizeof(int64_t));
}

void pk_copy_record(pk_arena *arena, const pk_record_type *type, void *to, const void *from) {
    PK_EACH_FIELD (field, type)
        pk_copy_field(arena, field, to, from);
}
