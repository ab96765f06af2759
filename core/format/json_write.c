/* From a result to JSON, a node at a time. A whole result has a line for each field and event, and
 * every other node has one line. */
#include "../result/statistics.h"
#include "json.h"

#include <inttypes.h>

typedef struct result_writer {
    pk_output *output;
    pk_text *out;
    pk_index quoted;       /* each distinct text is escaped once */
    const pk_value *value; /* the one that is being written, or NULL */
} result_writer;

/* An object or a list that is being written. */
typedef struct json_items {
    int indent; /* of each item's line; 0 keeps them all on one */
    bool any;
} json_items;

static void begin_item(result_writer *self, json_items *items) {
    if (items->any)
        pk_text_add(self->out, items->indent ? "," : ", ");
    if (items->indent)
        pk_text_printf(self->out, "\n%*s", items->indent, "");
    items->any = true;
}

static void write_string(result_writer *self, const char *text) {
    pk_entry *entry = pk_index_add(&self->output->arena, &self->quoted, text);
    if (entry && !entry->value) {
        pk_text quoted = {0};
        pk_add_json(&quoted, json_string(text));
        entry->value = pk_intern_text(&self->output->arena, &quoted);
    }
    if (entry)
        pk_text_add(self->out, entry->value);
}

static void write_key(result_writer *self, json_items *items, const char *key) {
    begin_item(self, items);
    write_string(self, key);
    pk_text_add(self->out, ": ");
}

static void write_integer(result_writer *self, int64_t number) {
    if (number == PK_ABSENT)
        pk_text_add(self->out, "null");
    else
        pk_add_amount(self->out, self->value, number);
}

static void write_members(result_writer *self, const pk_record_type *type, const void *record,
                          json_items *items, int depth);

/* For programs that plot a series. A reader derives them again. */
static void write_metrics(result_writer *self, const pk_node *interval, json_items *fields) {
    json_items items = {0};
    write_key(self, fields, "metrics");
    pk_text_add(self->out, "{");
    PK_EACH_VALUE (value, interval) {
        papikit_metric metrics[PK_METRICS_AN_EVENT];
        size_t count = pk_event_metrics(interval, &value, metrics);
        for (const papikit_metric *metric = metrics; metric < metrics + count; metric++) {
            if (!isfinite(metric->value))
                continue;
            write_key(self, &items, pk_intern(&self->output->arena, metric->name));
            pk_add_json(self->out, json_real(metric->value));
        }
    }
    pk_text_add(self->out, "}");
}

static void write_record(result_writer *self, const pk_record_type *type, const void *record,
                         int depth, bool with_metrics) {
    json_items fields = {0};
    pk_text_add(self->out, "{");
    write_members(self, type, record, &fields, depth);
    if (with_metrics)
        write_metrics(self, record, &fields);
    pk_text_add(self->out, "}");
    pk_drain(self->output);
}

static void write_item(result_writer *self, const pk_field *field, pk_list list, size_t index,
                       json_items *items, int depth) {
    if (field->type == PK_AS_FIGURES) {
        write_key(self, items, PK_AT(pk_figure, list, index).name);
        pk_add_amount(self->out, NULL, PK_AT(pk_figure, list, index).number);
        return;
    }
    if (field->type == PK_AS_SETTINGS) {
        write_key(self, items, PK_AT(pk_setting, list, index).name);
        write_string(self, PK_AT(pk_setting, list, index).value);
        return;
    }
    begin_item(self, items);
    if (field->type == PK_AS_TEXTS)
        write_string(self, PK_AT(const char *, list, index));
    else if (field->type == PK_AS_COUNTS)
        write_integer(self, PK_AT(int64_t, list, index));
    else if (field->type == PK_AS_RANGES)
        pk_text_printf(self->out, "[%" PRId64 ", %" PRId64 "]", PK_AT(pk_range, list, index).first,
                       PK_AT(pk_range, list, index).last);
    else if (field->type == PK_AS_NODES)
        write_record(self, pk_node_type(), PK_AT(pk_node *, list, index), depth + 1,
                     strcmp(field->key, "intervals") == 0);
    else if (field->item)
        write_record(self, field->item, (char *)list.items + index * field->item->size, depth + 1,
                     false);
}

static void write_list(result_writer *self, const pk_field *field, pk_list list, int depth) {
    bool keyed = field->type == PK_AS_FIGURES || field->type == PK_AS_SETTINGS;
    bool own_lines = field->type == PK_AS_NODES || (depth == 0 && (keyed || field->item));
    json_items items = {.indent = own_lines ? depth + 2 : 0};
    pk_text_add(self->out, keyed ? "{" : "[");
    for (size_t i = 0; i < list.count; i++)
        write_item(self, field, list, i, &items, depth);
    pk_text_add(self->out, keyed ? "}" : "]");
}

static void write_values(result_writer *self, const pk_node *node, int depth) {
    json_items items = {.indent = depth ? 0 : 2};
    pk_text_add(self->out, "{");
    PK_EACH_VALUE (value, node) {
        write_key(self, &items, value.event);
        self->value = &value;
        write_record(self, pk_value_type(), &value, depth + 1, false);
        self->value = NULL;
    }
    pk_text_add(self->out, "}");
}

static void write_field(result_writer *self, const pk_field *field, const void *record,
                        json_items *items, int depth) {
    const void *place = pk_field_in(record, field);
    write_key(self, items, field->key);
    if (field->type == PK_AS_NATURAL || field->type == PK_AS_COUNT)
        write_integer(self, *(const int64_t *)place);
    else if (field->type == PK_AS_FRACTION || field->type == PK_AS_RATIO)
        pk_add_json(self->out, json_real(*(const double *)place));
    else if (field->type == PK_AS_TEXT)
        write_string(self, *(const char *const *)place);
    else if (field->type == PK_AS_WORD)
        write_string(self, field->name_of(*(const int32_t *)place));
    else if (field->type == PK_AS_FLAG)
        pk_text_add(self->out, *(const int32_t *)place ? "true" : "false");
    else if (field->type == PK_AS_VALUES)
        write_values(self, record, depth);
    else if (field->type == PK_AS_RECORD)
        write_record(self, field->item, ((const pk_list *)place)->items, depth + 1, false);
    else
        write_list(self, field, *(const pk_list *)place, depth);
}

/* A key that was kept as unknown gives way to a field that has since been filled. */
static void write_unknown(result_writer *self, const pk_record_type *type, const void *record,
                          pk_list unknown, json_items *items, int depth) {
    PK_EACH (const pk_setting, kept, unknown) {
        const pk_field *field = pk_field_called(type, kept->name);
        bool is_in_head = depth == 0 && strcmp(kept->name, "version") == 0;
        if (is_in_head || (field && pk_field_is_present(record, field)))
            continue;
        write_key(self, items, kept->name);
        pk_text_add(self->out, kept->value);
    }
}

static void write_members(result_writer *self, const pk_record_type *type, const void *record,
                          json_items *items, int depth) {
    PK_EACH_FIELD (field, type) {
        if (field->type == PK_AS_UNKNOWN)
            write_unknown(self, type, record, pk_list_in(record, field), items, depth);
        else if (field->flags & (PK_REQUIRED | PK_NULLABLE) || pk_field_is_present(record, field))
            write_field(self, field, record, items, depth);
    }
}

/* A thread or a region, saved alone, takes with it what its whole knows about it. */
static pk_facts facts_for_saving(const pk_node *node) {
    pk_facts facts = *pk_facts_of(node);
    const pk_facts *whole = pk_facts_of(pk_whole_of(node));
    facts.scope = pk_scope_of(node);
    facts.complete = whole->complete;
    facts.gaps = whole->gaps;
    if (!facts.environment.count)
        facts.environment = whole->environment;
    return facts;
}

int32_t pk_write_result_json(pk_output *output, const pk_node *node) {
    result_writer self = {.output = output, .out = &output->text};
    pk_facts facts = facts_for_saving(node);
    pk_node top = *node;
    top.facts = &facts;
    pk_text_printf(self.out, "{\n \"format\": \"papikit\",\n \"version\": %d", PK_FORMAT_VERSION);
    write_members(&self, pk_node_type(), &top, &(json_items){.indent = 1, .any = true}, 0);
    pk_text_add(self.out, "\n}\n");
    return pk_check_file_size(output->written + self.out->length);
}
