/* JSON, through jansson. docs/result.schema.json describes a saved result. */
#ifndef PK_JSON_H
#define PK_JSON_H

#include "../result/fields.h"
#include "format.h"

#if !__has_include(<jansson.h>)
#error                                                                                             \
    "jansson.h is missing: install libjansson-dev (Debian), jansson-devel (Fedora) or jansson (conda-forge)"
#endif
#include <jansson.h>

enum { PK_FORMAT_VERSION = 1, PK_MAX_FILE_GIB = 4, PK_MAX_FIELD_MIB = 256 };

/* ---- json_values.c: small documents. A failed allocation anywhere sets `failed`. ---- */

/* These take over `value`, and return it if it was stored. */
PK_INTERNAL json_t *pk_put(bool *failed, json_t *object, const char *key, json_t *value);
PK_INTERNAL json_t *pk_push(bool *failed, json_t *object, const char *key, json_t *value);

PK_INTERNAL json_t *pk_json_text(const char *text); /* any bytes, made valid UTF-8 */

static inline const char *pk_text_in(const json_t *object, const char *key) {
    return pk_or_empty(json_string_value(json_object_get(object, key)));
}

/* The first writes any value on one line, and releases it. The second writes an indented document.
 * NULL is a failed allocation. */
PK_INTERNAL void pk_add_json(pk_text *out, json_t *json);
PK_INTERNAL void pk_write_document(pk_text *out, const json_t *json);

/* One of a value's numbers, with all its digits. `value` may be NULL for a plain count. */
PK_INTERNAL void pk_add_amount(pk_text *out, const pk_value *value, int64_t steps);

/* ---- json_walk.c: reading a large document a field at a time ----
 *
 * As one jansson tree, a result would take ten times its file's size. So this steps through the
 * objects and lists that hold nodes, and jansson parses each key and field inside them. */

typedef struct pk_json_walk {
    const char *start, *at, *end;
    int32_t status; /* of the first failure, after which nothing more is read */
} pk_json_walk;

/* Steps over `opening`, if it comes next. */
PK_INTERNAL bool pk_json_enter(pk_json_walk *walk, char opening);

/* Steps to item number `index` of an object or a list, or over its `closing` and returns false. */
PK_INTERNAL bool pk_json_next(pk_json_walk *walk, size_t index, char closing);

/* These give NULL on failure. The first also steps over the colon. */
PK_INTERNAL json_t *pk_json_key(pk_json_walk *walk);
PK_INTERNAL json_t *pk_json_value(pk_json_walk *walk);

/* Fails unless only blanks are left. */
PK_INTERNAL void pk_json_finish(pk_json_walk *walk);

/* ---- Results ---- */

PK_INTERNAL int32_t pk_check_file_size(uint64_t bytes);
PK_INTERNAL int32_t pk_write_result_json(pk_output *output, const pk_node *node);

/* json_fields.c. The first sets one field of a record, or keeps it as unknown, and the second all
 * of them. `owner` names the record in messages. */
PK_INTERNAL int32_t pk_read_member(pk_arena *arena, const pk_record_type *type, void *record,
                                   const char *key, json_t *json, const char *owner);
PK_INTERNAL int32_t pk_read_record(pk_arena *arena, const pk_record_type *type, void *record,
                                   json_t *json, const char *owner);

#endif
