/* Results and their presentation. A result is its own JSON document, which docs/result.schema.json
 * describes, so what is loaded keeps the keys that this release does not know. */
#ifndef PK_REPORT_H
#define PK_REPORT_H

#include "../profile/profile.h"

#if !__has_include(<jansson.h>)
#error                                                                                             \
    "jansson.h is missing: install libjansson-dev (Debian), jansson-devel (Fedora) or jansson (conda-forge)"
#endif
#include <jansson.h>

enum { PK_FORMAT_VERSION = 1 };

/* A node is a whole result, a thread, a rank or a region. */
static inline json_t *pk_node(const papikit_result *result) {
    return (json_t *)result;
}

static inline json_t *pk_get(const json_t *object, const char *key) {
    return json_object_get(object, key);
}

static inline int64_t pk_integer(const json_t *object, const char *key, int64_t absent) {
    const json_t *found = json_object_get(object, key);
    return json_is_integer(found) ? json_integer_value(found) : absent;
}

static inline const char *pk_string(const json_t *object, const char *key) {
    const char *found = json_string_value(json_object_get(object, key));
    return found ? found : "";
}

static inline size_t pk_length(const json_t *object, const char *key) {
    return json_array_size(json_object_get(object, key));
}

PK_INTERNAL double pk_real(const json_t *object, const char *key); /* NaN if absent */

#define PK_EACH(item, object, key)                                                                 \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_t * (item); ((item) = json_array_get(pk_get(object, key), item##_index));        \
             item##_index++)

/* Each event of a node, as `name` and its entry of "totals". */
#define PK_EACH_EVENT(name, entry, node)                                                           \
    for (void *name##_at = json_object_iter(pk_get(node, "totals")), *name##_go = name##_at;       \
         name##_go; name##_go = NULL)                                                              \
        for (const char *(name); name##_at && ((name) = json_object_iter_key(name##_at));          \
             name##_at = json_object_iter_next(pk_get(node, "totals"), name##_at))                 \
            for (json_t * (entry) = json_object_iter_value(name##_at); (entry); (entry) = NULL)

/* ---- Building: a failed allocation anywhere clears `ok`, which is checked once at the end ---- */

/* These take over `value`, and return it if it was stored. */
PK_INTERNAL json_t *pk_put(bool *ok, json_t *object, const char *key, json_t *value);
PK_INTERNAL json_t *pk_push(bool *ok, json_t *object, const char *key, json_t *value);

PK_INTERNAL json_t *pk_json_text(const char *text); /* any bytes, made valid UTF-8 */
PK_INTERNAL json_t *pk_new_document(bool *ok, int32_t scope);
PK_INTERNAL json_t *pk_put_value(bool *ok, json_t *node, const papikit_value *value);
PK_INTERNAL int32_t pk_finish(bool ok, json_t *document, papikit_result **result);

/* ---- Reading ---- */

PK_INTERNAL papikit_value pk_entry_value(const char *event, const json_t *entry);

/* An event's entry, by any spelling; NULL if the node lacks it. */
PK_INTERNAL json_t *pk_entry(const json_t *node, const char *event);

/* PAPIKIT_NOT_COUNTED if it was not, or is absent. */
PK_INTERNAL int64_t pk_count_in(const json_t *node, const char *event);

/* Whether a region has no counted call to show. */
static inline bool pk_is_blank(const json_t *region) {
    return pk_integer(region, "calls", 1) == 0 && pk_integer(region, "elapsed_ns", 0) == 0;
}

/* ---- Statistics and metrics ---- */

/* Sorts `values`. */
PK_INTERNAL papikit_statistics pk_statistics_of(int64_t *values, size_t count);
PK_INTERNAL int64_t pk_median_of(int64_t *values, size_t count);

/* An entry that was counted but not sampled has one run. */
PK_INTERNAL size_t pk_entry_runs(const json_t *entry);
PK_INTERNAL void pk_entry_samples(const json_t *entry, int64_t *counts);

/* These clear `ok` when out of memory. The second is over a list of threads or ranks. */
PK_INTERNAL papikit_statistics pk_entry_statistics(bool *ok, const json_t *entry);
PK_INTERNAL papikit_statistics pk_spread_over(bool *ok, const json_t *nodes, const char *event);

/* Half the width of Welch's interval on the difference of two means. */
PK_INTERNAL double pk_welch_margin(const papikit_statistics *a, const papikit_statistics *b,
                                   double confidence);

enum { PK_METRICS_AN_EVENT = 4 };
PK_INTERNAL size_t pk_event_metrics(const json_t *node, const char *event,
                                    papikit_metric metrics[PK_METRICS_AN_EVENT]);

/* ---- Presentation ---- */

/* Rows of cells, to be laid out for a terminal, a page or Markdown. The first row is the head. */
typedef struct pk_table {
    const char *alignment; /* 'l' or 'r' for each column */
    pk_text cells;         /* each ends in a NUL */
    size_t count;
} pk_table;

PK_INTERNAL PK_PRINTF(2) void pk_cell(pk_table *table, const char *format, ...);
PK_INTERNAL void pk_cells(pk_table *table, const char *bar_separated);

/* Writes and frees the table, leaving out columns that are empty below the head. */
PK_INTERNAL void pk_write_table(pk_text *out, pk_table *table, int32_t format, uint32_t style,
                                int indent);

PK_INTERNAL void pk_add_html(pk_text *out, const char *text);
PK_INTERNAL pk_digits pk_grouped(int64_t count); /* "1,234", or "not counted" */
PK_INTERNAL pk_digits pk_rounded(double value);  /* grouped, or to three figures if it is small */

/* The tables that text and HTML share. */
PK_INTERNAL pk_table pk_counts_table(const json_t *node, uint32_t style);
PK_INTERNAL pk_table pk_spread_table(const json_t *nodes);
PK_INTERNAL pk_table pk_members_table(const json_t *nodes, size_t limit);
PK_INTERNAL pk_table pk_hotspots_table(const json_t *node, size_t limit);
PK_INTERNAL pk_table pk_figures_table(const json_t *node, const char *key);
PK_INTERNAL void pk_add_title(pk_text *out, const json_t *node);
PK_INTERNAL void pk_add_member_label(pk_text *out, const json_t *thread_or_rank);
PK_INTERNAL void pk_add_region_facts(pk_text *out, const json_t *region);

/* The notes, and why each inexact value is so, as an array of lines. NULL if out of memory. */
PK_INTERNAL json_t *pk_explanations(const json_t *node);

PK_INTERNAL void pk_write_text(pk_text *out, const json_t *node, int32_t format, uint32_t style);
PK_INTERNAL void pk_write_terse(pk_text *out, const json_t *node);
PK_INTERNAL void pk_write_csv(pk_text *out, const json_t *node);
PK_INTERNAL void pk_write_json(pk_text *out, const json_t *json);
PK_INTERNAL void pk_write_page(pk_text *out, const json_t *node);
PK_INTERNAL void pk_begin_page(pk_text *out, const char *title);
PK_INTERNAL void pk_write_charts(pk_text *out, const json_t *node);

/* Replaces the file atomically, and frees the text. */
PK_INTERNAL int32_t pk_save_text(pk_text *text, const char *path);

/* Checks a loaded document. The message starts with the cause. */
PK_INTERNAL int32_t pk_validate(const json_t *document);

/* Adds "hotspots" to a document. */
PK_INTERNAL void pk_put_hotspots(bool *ok, json_t *document, pk_recording *recording);

#endif
