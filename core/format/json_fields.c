/* From a parsed JSON value to a field, checked against the table, so that nothing else need doubt a
 * loaded result. */
#include "json.h"

static const char *const shape_names[] = {
    [PK_AS_NATURAL] = "an integer from 0 up",
    [PK_AS_COUNT] = "an integer",
    [PK_AS_FRACTION] = "a number from 0 to 1",
    [PK_AS_RATIO] = "a ratio",
    [PK_AS_TEXT] = "a string",
    [PK_AS_WORD] = "a string",
    [PK_AS_FLAG] = "true or false",
    [PK_AS_TEXTS] = "a list of strings",
    [PK_AS_COUNTS] = "a list of integers",
    [PK_AS_RANGES] = "a list of first and last ranks",
    [PK_AS_FIGURES] = "an object of integers",
    [PK_AS_SETTINGS] = "an object of strings",
    [PK_AS_RECORD] = "an object",
    [PK_AS_RECORDS] = "a list of objects",
    [PK_AS_VALUES] = "an object",
    [PK_AS_NODES] = "a list of objects",
};

static bool is_count(const json_t *json) {
    return json_is_integer(json) && json_integer_value(json) != PK_ABSENT;
}

static bool is_between(const json_t *json, double most) {
    return json_is_number(json) && json_number_value(json) >= 0 && json_number_value(json) <= most;
}

static bool is_range(const json_t *json) {
    const json_t *first = json_array_get(json, 0), *last = json_array_get(json, 1);
    return json_array_size(json) == 2 && is_count(first) && is_count(last) &&
           is_between(last, PK_MAX_JOB_SIZE) && is_between(first, json_number_value(last));
}

static bool item_fits(pk_field_type list, const json_t *item) {
    switch (list) {
    case PK_AS_TEXTS:
    case PK_AS_SETTINGS:
        return json_is_string(item);
    case PK_AS_COUNTS:
    case PK_AS_FIGURES:
        return is_count(item);
    case PK_AS_RANGES:
        return is_range(item);
    default:
        return json_is_object(item);
    }
}

static bool fits(pk_field_type type, json_t *json) {
    const char *key;
    json_t *item;
    size_t index;
    bool all = true;
    switch (type) {
    case PK_AS_NATURAL:
        return json_is_integer(json) && json_integer_value(json) >= 0;
    case PK_AS_COUNT:
        return is_count(json);
    case PK_AS_FRACTION:
        return is_between(json, 1);
    case PK_AS_RATIO:
        return is_between(json, PK_MAX_JOB_SIZE);
    case PK_AS_TEXT:
    case PK_AS_WORD:
        return json_is_string(json);
    case PK_AS_FLAG:
        return json_is_boolean(json);
    case PK_AS_RECORD:
        return json_is_object(json);
    case PK_AS_FIGURES:
    case PK_AS_SETTINGS:
        json_object_foreach (json, key, item)
            all &= item_fits(type, item);
        return all && json_is_object(json);
    case PK_AS_VALUES:
    case PK_AS_NODES:
        return false; /* Those that fit are walked, and never come here. */
    default:
        json_array_foreach (json, index, item)
            all &= item_fits(type, item);
        return all && json_is_array(json);
    }
}

static void keep_unknown(pk_arena *arena, pk_list *unknown, const char *key, json_t *json) {
    pk_text text = {0};
    pk_add_json(&text, json_incref(json));
    PK_PUSH(arena, unknown, pk_setting, {pk_intern(arena, key), pk_intern_text(arena, &text)});
}

/* `key` is NULL for an item of a JSON list. */
static int32_t read_item(pk_arena *arena, const pk_field *field, pk_list *list, const char *key,
                         json_t *item) {
    const char *name = pk_intern(arena, key), *text = pk_intern(arena, json_string_value(item));
    if (field->type == PK_AS_TEXTS)
        PK_PUSH(arena, list, const char *, text);
    else if (field->type == PK_AS_COUNTS)
        PK_PUSH(arena, list, int64_t, json_integer_value(item));
    else if (field->type == PK_AS_FIGURES)
        PK_PUSH(arena, list, pk_figure, {name, json_integer_value(item)});
    else if (field->type == PK_AS_SETTINGS)
        PK_PUSH(arena, list, pk_setting, {name, text});
    else if (field->type == PK_AS_RANGES)
        PK_PUSH(arena, list, pk_range,
                {json_integer_value(json_array_get(item, 0)),
                 json_integer_value(json_array_get(item, 1))});
    if (!field->item)
        return PAPIKIT_OK;
    pk_any_record record;
    int32_t status = pk_read_record(arena, field->item, &record, item, field->item->description);
    if (!status)
        pk_list_push(arena, list, &record, field->item->size);
    return status;
}

static int32_t read_list(pk_arena *arena, const pk_field *field, pk_list *list, json_t *json) {
    if (field->type == PK_AS_RECORD)
        return read_item(arena, field, list, NULL, json);
    /* An empty list is not an absent one. */
    pk_list_reserve(arena, list, json_array_size(json) + json_object_size(json),
                    pk_item_size(field));
    const char *key;
    json_t *item;
    size_t index;
    json_object_foreach (json, key, item)
        read_item(arena, field, list, key, item);
    json_array_foreach (json, index, item) {
        int32_t status = read_item(arena, field, list, NULL, item);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}

static int32_t read_word(const pk_field *field, int32_t *number, const char *word) {
    *number = pk_word_number(field->name_of, word);
    if (*number >= 0)
        return PAPIKIT_OK;
    return pk_fail(PAPIKIT_EFORMAT, "\"%s\" is not a %s", pk_shown(word).text, field->key);
}

static int32_t read_field(pk_arena *arena, const pk_field *field, void *record, json_t *json,
                          const char *owner) {
    if (field->flags & PK_NULLABLE && json_is_null(json))
        return PAPIKIT_OK;
    if (!fits(field->type, json))
        return pk_fail(PAPIKIT_EFORMAT, "\"%s\" of %s is not %s", field->key, pk_shown(owner).text,
                       shape_names[field->type]);
    void *place = pk_edit_field(record, field);
    if (field->type >= PK_AS_TEXTS)
        return read_list(arena, field, place, json);
    if (field->type == PK_AS_WORD)
        return read_word(field, place, json_string_value(json));
    if (field->type == PK_AS_TEXT)
        *(const char **)place = pk_intern(arena, json_string_value(json));
    else if (field->type == PK_AS_FLAG)
        *(int32_t *)place = json_is_true(json);
    else if (field->type == PK_AS_FRACTION || field->type == PK_AS_RATIO)
        *(double *)place = json_number_value(json);
    else
        *(int64_t *)place = json_integer_value(json);
    return PAPIKIT_OK;
}

int32_t pk_read_member(pk_arena *arena, const pk_record_type *type, void *record, const char *key,
                       json_t *json, const char *owner) {
    const pk_field *field = pk_field_called(type, key);
    if (field && (!(field->flags & PK_LENIENT) || fits(field->type, json)))
        return read_field(arena, field, record, json, owner);
    keep_unknown(arena, pk_edit_field(record, &type->fields[type->count - 1]), key, json);
    return PAPIKIT_OK;
}

int32_t pk_read_record(pk_arena *arena, const pk_record_type *type, void *record, json_t *json,
                       const char *owner) {
    pk_clear_record(type, record);
    PK_EACH_FIELD (field, type)
        if (field->flags & (PK_REQUIRED | PK_NULLABLE) && !json_object_get(json, field->key))
            return pk_fail(PAPIKIT_EFORMAT, "%s has no \"%s\"", pk_shown(owner).text, field->key);
    const char *key;
    json_t *member;
    json_object_foreach (json, key, member) {
        int32_t status = pk_read_member(arena, type, record, key, member, owner);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}
