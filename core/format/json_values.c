/* Building and writing small JSON documents. */
#include "../result/units.h"
#include "json.h"

#include <inttypes.h>
#include <stdlib.h>

json_t *pk_put(bool *failed, json_t *object, const char *key, json_t *value) {
    bool stored = json_object_set_new(object, key, value) == 0;
    *failed |= !stored;
    return stored ? value : NULL;
}

json_t *pk_push(bool *failed, json_t *object, const char *key, json_t *value) {
    json_t *list = json_object_get(object, key);
    if (!list)
        list = pk_put(failed, object, key, json_array());
    bool stored = json_array_append_new(list, value) == 0;
    *failed |= !stored;
    return stored ? value : NULL;
}

json_t *pk_json_text(const char *text) {
    pk_text valid = {0};
    pk_text_add_valid(&valid, text);
    json_t *string = valid.failed ? NULL : json_string(valid.bytes);
    free(valid.bytes);
    return string;
}

static int append_json(const char *bytes, size_t length, void *out) {
    pk_text_append(out, bytes, length);
    return 0;
}

void pk_add_json(pk_text *out, json_t *json) {
    out->failed |= !json || json_dump_callback(json, append_json, out, JSON_ENCODE_ANY) != 0;
    json_decref(json);
}

void pk_add_amount(pk_text *out, const pk_value *value, int64_t steps) {
    if (value && value->scale)
        pk_add_json(out, json_real(pk_amount_of(value, steps)));
    else
        pk_text_printf(out, "%" PRId64, steps);
}

void pk_write_document(pk_text *out, const json_t *json) {
    out->failed |= !json || json_dump_callback(json, append_json, out, JSON_INDENT(1)) != 0;
    pk_text_add(out, "\n");
}
