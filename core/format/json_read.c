/* From JSON to a result, a node at a time. */
#include "../base/large_stack.h"
#include "../result/units.h"
#include "json.h"

typedef struct result_reader {
    pk_json_walk walk;
    pk_arena *arena;
    json_t *format, *version;
    /* The first flaw in the content. Reading goes on, since a file of another program or a later
     * version must be called that, and the keys that tell may come last. */
    int32_t flaw;
    const char *flaw_message;
} result_reader;

/* What kind of node is being read. */
typedef struct node_place {
    const char *description;
    int regions_deep;
    bool is_whole, is_interval;
} node_place;

static void note_flaw(result_reader *self, int32_t status) {
    if (!status || self->flaw)
        return;
    self->flaw = status;
    self->flaw_message = pk_intern(self->arena, papikit_error_message());
}

/* 0 for whole numbers. Only a value with a unit, which may be empty, can have fractions. */
static double scale_of_value(const json_t *value) {
    if (!json_is_string(json_object_get(value, "unit")))
        return 0;
    bool has_fractions = false;
    double largest = 0;
    PK_EACH_FIELD (field, pk_value_type()) {
        const json_t *member = json_object_get(value, field->key);
        bool is_list = field->type == PK_AS_COUNTS;
        size_t count = is_list ? json_array_size(member) : field->type == PK_AS_COUNT;
        for (size_t i = 0; i < count; i++) {
            const json_t *number = is_list ? json_array_get(member, i) : member;
            has_fractions |= json_is_real(number);
            largest = fmax(largest, fabs(json_number_value(number)));
        }
    }
    return has_fractions ? pk_scale_for(largest) : 0;
}

static json_t *in_steps(const json_t *amount, double scale) {
    return json_integer(pk_nearest_count(json_number_value(amount) / scale));
}

static void turn_into_steps(bool *failed, json_t *value, double scale) {
    PK_EACH_FIELD (field, pk_value_type()) {
        json_t *member = json_object_get(value, field->key), *item;
        size_t index;
        if (field->type == PK_AS_COUNT && json_is_number(member))
            pk_put(failed, value, field->key, in_steps(member, scale));
        if (field->type == PK_AS_COUNTS)
            json_array_foreach (member, index, item)
                if (json_is_number(item))
                    *failed |= json_array_set_new(member, index, in_steps(item, scale)) != 0;
    }
}

static int32_t read_value(pk_node *node, const char *event, json_t *json) {
    if (strlen(event) > PK_MAX_EVENT_NAME)
        return pk_fail(PAPIKIT_ELIMIT, "an event's name is over %d bytes", PK_MAX_EVENT_NAME);
    if (node->values.count == PK_MAX_EVENTS_A_NODE)
        return pk_fail(PAPIKIT_ELIMIT, "it has over %d events", PK_MAX_EVENTS_A_NODE);
    if (pk_position_of(node, event) >= 0)
        return pk_fail(PAPIKIT_EFORMAT, "it has the key \"%s\" twice", pk_shown(event).text);
    pk_arena scratch = {0};
    pk_value value;
    double scale = scale_of_value(json);
    if (scale)
        turn_into_steps(&scratch.failed, json, scale);
    int32_t status = pk_read_record(&scratch, pk_value_type(), &value, json, event);
    value.scale = scale;
    bool counted = value.quality != PAPIKIT_QUALITY_NOT_COUNTED;
    if (!status && counted != (value.count != PK_ABSENT))
        status = pk_fail(PAPIKIT_EFORMAT, "\"value\" of %s is not %s", pk_shown(event).text,
                         counted ? "an integer" : "null, though it was not counted");
    value.event = event;
    if (!status)
        pk_add_value(node, &value);
    pk_arena_end(&scratch, &pk_arena_of(node)->failed);
    return status;
}

static void read_values(result_reader *self, pk_node *node) {
    /* Nodes mostly have as many values as the widest so far. */
    size_t usual = node->store->recent.count;
    pk_reserve_values(node, usual < 16 ? usual : 0);
    for (size_t i = 0; pk_json_next(&self->walk, i, '}'); i++) {
        json_t *event = pk_json_key(&self->walk), *json = pk_json_value(&self->walk);
        if (json && !self->flaw)
            note_flaw(self, read_value(node, json_string_value(event), json));
        json_decref(event);
        json_decref(json);
    }
}

static void read_node(result_reader *self, pk_node *node, node_place place);

static void read_nodes(result_reader *self, pk_node *parent, const pk_field *field,
                       node_place outer) {
    bool regions = strcmp(field->key, "regions") == 0;
    node_place place = {.description = regions ? "a region" : "a thread, process or rank",
                        .regions_deep = regions ? outer.regions_deep + 1 : 0,
                        .is_interval = strcmp(field->key, "intervals") == 0};
    if (place.is_interval)
        place.description = "an interval";
    pk_list *list = pk_edit_field(parent, field);
    pk_list_reserve(self->arena, list, 0, sizeof(pk_node *));
    for (size_t i = 0; pk_json_next(&self->walk, i, ']'); i++) {
        if (place.regions_deep > PK_MAX_DEPTH) {
            self->walk.status =
                pk_fail(PAPIKIT_ELIMIT, "its regions are nested over %d deep", PK_MAX_DEPTH);
        } else if (pk_json_enter(&self->walk, '{')) {
            read_node(self, pk_add_node(parent, list), place);
        } else {
            json_decref(pk_json_value(&self->walk));
            if (!self->walk.status)
                note_flaw(self, pk_fail(PAPIKIT_EFORMAT, "\"%s\" of %s is not a list of objects",
                                        field->key, outer.description));
        }
    }
}

static void read_node_member(result_reader *self, pk_node *node, const char *key,
                             node_place place) {
    const pk_field *field = pk_field_called(pk_node_type(), key);
    bool is_format = strcmp(key, "format") == 0;
    bool misplaced = (!place.is_whole && (is_format || (field && field->flags & PK_WHOLE_ONLY))) ||
                     ((place.is_interval || place.regions_deep) && strcmp(key, "intervals") == 0);
    if (misplaced) {
        note_flaw(self, pk_fail(PAPIKIT_EFORMAT, "%s holds what only a whole result may",
                                place.description));
    } else if (field && field->type == PK_AS_VALUES && pk_json_enter(&self->walk, '{')) {
        read_values(self, node);
        return;
    } else if (field && field->type == PK_AS_NODES && pk_json_enter(&self->walk, '[')) {
        read_nodes(self, node, field, place);
        return;
    }
    json_t *json = pk_json_value(&self->walk);
    if (place.is_whole && (is_format || strcmp(key, "version") == 0)) {
        json_t **head = is_format ? &self->format : &self->version;
        json_decref(*head);
        *head = json;
        return;
    }
    bool is_derived = place.is_interval && strcmp(key, "metrics") == 0;
    if (json && !self->flaw && !is_derived)
        note_flaw(self,
                  pk_read_member(self->arena, pk_node_type(), node, key, json, place.description));
    json_decref(json);
}

static int32_t check_node(const pk_node *node, node_place place) {
    const pk_facts *facts = pk_facts_of(node);
    const char *lacking = NULL;
    if (place.regions_deep && node->calls == PK_ABSENT)
        lacking = "calls";
    if (place.regions_deep && !node->name)
        lacking = "name";
    if (place.is_interval && facts->end_ns == PK_ABSENT)
        lacking = "end_ns";
    if (place.is_whole && facts->scope < 0)
        lacking = "scope";
    if (!node->values.items)
        lacking = "totals";
    if (lacking)
        return pk_fail(PAPIKIT_EFORMAT, "%s has no \"%s\"", place.description, lacking);
    if (facts->job_size > PK_MAX_JOB_SIZE || node->rank >= PK_MAX_JOB_SIZE)
        return pk_fail(PAPIKIT_ELIMIT, "its job has over %d ranks", PK_MAX_JOB_SIZE);
    return pk_check_profile(node);
}

/* Each interval begins where the one before it ends. */
static int32_t settle_intervals(pk_list intervals) {
    int64_t begin_ns = 0;
    PK_EACH_NODE (interval, intervals) {
        int64_t end_ns = pk_facts_of(interval)->end_ns;
        if (end_ns < begin_ns)
            return pk_fail(PAPIKIT_EFORMAT, "its intervals are not in order of time");
        interval->elapsed_ns = end_ns - begin_ns;
        begin_ns = end_ns;
    }
    return PAPIKIT_OK;
}

static void read_node(result_reader *self, pk_node *node, node_place place) {
    json_t *keys = json_object();
    for (size_t i = 0; pk_json_next(&self->walk, i, '}'); i++) {
        json_t *key = pk_json_key(&self->walk);
        if (!key)
            break;
        const char *name = json_string_value(key);
        if (json_object_get(keys, name))
            note_flaw(self,
                      pk_fail(PAPIKIT_EFORMAT, "it has the key \"%s\" twice", pk_shown(name).text));
        pk_put(&self->arena->failed, keys, name, json_true());
        read_node_member(self, node, name, place);
        json_decref(key);
    }
    json_decref(keys);
    if (!self->walk.status && !self->arena->failed)
        note_flaw(self, check_node(node, place));
    if (!self->walk.status && !self->flaw)
        note_flaw(self, settle_intervals(pk_facts_of(node)->intervals));
}

static int32_t check_head(const result_reader *self) {
    if (strcmp(pk_or_empty(json_string_value(self->format)), "papikit") != 0)
        return pk_fail(PAPIKIT_EFORMAT,
                       "it is not a papikit result: it lacks \"format\": \"papikit\"");
    long long version = json_integer_value(self->version);
    if (version > PK_FORMAT_VERSION)
        return pk_fail(PAPIKIT_EFORMAT,
                       "it is in format version %lld, and papikit %s reads up to version %d: it "
                       "needs a newer papikit",
                       version, PAPIKIT_VERSION, PK_FORMAT_VERSION);
    if (version < 1)
        return pk_fail(PAPIKIT_EFORMAT,
                       "its \"version\" is missing, or is not an integer from 1 up");
    return PAPIKIT_OK;
}

static int32_t read_document(result_reader *self, pk_node *whole) {
    if (pk_json_enter(&self->walk, '{'))
        read_node(self, whole, (node_place){.description = "the result", .is_whole = true});
    else
        json_decref(pk_json_value(&self->walk));
    pk_json_finish(&self->walk);
    if (self->walk.status)
        return self->walk.status;
    if (self->arena->failed)
        return pk_out_of_memory();
    int32_t status = check_head(self);
    if (status)
        return status;
    if (self->flaw)
        return pk_fail(self->flaw, "%s", self->flaw_message);
    pk_upgrade_result(whole);
    return self->arena->failed ? pk_out_of_memory() : PAPIKIT_OK;
}

int32_t papikit_result_parse(const char *json, uint64_t length, papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_result_parse, json, length, result);
    if (!result || (!json && length))
        return pk_null_argument();
    *result = NULL;
    int32_t status = pk_check_file_size(length);
    if (status)
        return status;
    if (!pk_trim(json, length).length)
        return pk_fail(PAPIKIT_EFORMAT, "it is empty");
    pk_node *whole = pk_empty_result();
    if (!whole)
        return pk_out_of_memory();
    const char *start = length >= 3 && memcmp(json, "\xef\xbb\xbf", 3) == 0 ? json + 3 : json;
    result_reader self = {.walk = {start, start, json + length, 0}, .arena = pk_arena_of(whole)};
    status = read_document(&self, whole);
    json_decref(self.format);
    json_decref(self.version);
    if (status)
        papikit_result_free(whole);
    else
        *result = whole;
    return status;
}
