/* Checking that a loaded document is a result, so that nothing else need doubt it. */
#include "report.h"

#include <string.h>

enum { MAX_EVENTS_A_NODE = 1024, MAX_JOB_SIZE = 1 << 24 };

typedef enum shape {
    NATURAL,
    COUNT,
    FRACTION,
    RATIO,
    TEXT,
    OBJECT,
    FIGURES,
    TEXTS,
    COUNTS,
    LIST
} shape;

typedef struct field {
    const char *key;
    shape shape;
    bool required;
} field;

static const field node_fields[] = {
    {"totals", OBJECT, true},       {"regions", LIST, false},
    {"threads", LIST, false},       {"ranks", LIST, false},
    {"processes", LIST, false},     {"hotspots", LIST, false},
    {"name", TEXT, false},          {"host", TEXT, false},
    {"job", TEXT, false},           {"scope", TEXT, false},
    {"notes", TEXTS, false},        {"command", TEXTS, false},
    {"elapsed_ns", NATURAL, false}, {"calls", NATURAL, false},
    {"discarded", NATURAL, false},  {"runs", NATURAL, false},
    {"rank", NATURAL, false},       {"job_size", NATURAL, false},
    {"pid", NATURAL, false},        {"tid", NATURAL, false},
    {"period", NATURAL, false},     {"lost_samples", NATURAL, false},
    {"rusage", FIGURES, false},     {"memory", FIGURES, false},
    {"imbalance", OBJECT, false},   {NULL, TEXT, false}};
static const field region_fields[] = {
    {"name", TEXT, true}, {"calls", NATURAL, true}, {NULL, TEXT, false}};
static const field imbalance_fields[] = {
    {"ratio", RATIO, true}, {"slowest_rank", NATURAL, true}, {NULL, TEXT, false}};
static const field hotspot_fields[] = {{"function", TEXT, true},
                                       {"module", TEXT, false},
                                       {"samples", NATURAL, true},
                                       {"share", FRACTION, true},
                                       {NULL, TEXT, false}};
static const field value_fields[] = {{"source", TEXT, true},     {"domain", TEXT, true},
                                     {"quality", TEXT, true},    {"self", COUNT, false},
                                     {"gc", COUNT, false},       {"overhead", COUNT, false},
                                     {"share", FRACTION, false}, {"reason", TEXT, false},
                                     {"samples", COUNTS, false}, {NULL, TEXT, false}};

static bool is_count(const json_t *value) {
    return json_is_integer(value) && json_integer_value(value) != PAPIKIT_NOT_COUNTED;
}

static bool has_shape(json_t *value, shape wanted) {
    const char *key;
    json_t *item;
    size_t index;
    bool all = true;
    switch (wanted) {
    case NATURAL:
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case COUNT:
        return is_count(value);
    case FRACTION:
    case RATIO:
        return json_is_number(value) && json_number_value(value) >= 0 &&
               json_number_value(value) <= (wanted == FRACTION ? 1 : MAX_JOB_SIZE);
    case TEXT:
        return json_is_string(value);
    case OBJECT:
        return json_is_object(value);
    case FIGURES:
        json_object_foreach (value, key, item)
            all &= is_count(item);
        return all && json_is_object(value);
    default:
        json_array_foreach (value, index, item)
            all &= has_shape(item, wanted == TEXTS ? TEXT : wanted == COUNTS ? COUNT : OBJECT);
        return all && json_is_array(value);
    }
}

static int32_t check_fields(const json_t *object, const field *fields, const char *owner) {
    static const char *const wanted[] = {"an integer from 0 up",
                                         "an integer",
                                         "a number from 0 to 1",
                                         "a ratio",
                                         "a string",
                                         "an object",
                                         "an object of integers",
                                         "a list of strings",
                                         "a list of integers",
                                         "a list of objects"};
    for (; fields->key; fields++) {
        json_t *value = pk_get(object, fields->key);
        if (!value && fields->required)
            return pk_fail(PAPIKIT_EFORMAT, "%s has no \"%s\"", pk_shown(owner).text, fields->key);
        if (value && !has_shape(value, fields->shape))
            return pk_fail(PAPIKIT_EFORMAT, "\"%s\" of %s is not %s", fields->key,
                           pk_shown(owner).text, wanted[fields->shape]);
    }
    return PAPIKIT_OK;
}

static int32_t check_word(const json_t *object, const char *key, const char *(*name_of)(int32_t)) {
    if (pk_word_number(name_of, pk_string(object, key)) >= 0)
        return PAPIKIT_OK;
    return pk_fail(PAPIKIT_EFORMAT, "\"%s\" is not a %s", pk_shown(pk_string(object, key)).text,
                   key);
}

static int32_t check_value(const char *event, const json_t *entry) {
    if (strlen(event) > PK_MAX_EVENT_NAME)
        return pk_fail(PAPIKIT_ELIMIT, "an event's name is over %d bytes", PK_MAX_EVENT_NAME);
    int32_t status = check_fields(entry, value_fields, event);
    status = status ? status : check_word(entry, "source", papikit_source_name);
    status = status ? status : check_word(entry, "domain", papikit_domain_name);
    status = status ? status : check_word(entry, "quality", papikit_quality_name);
    if (status)
        return status;
    bool counted = pk_entry_value(event, entry).quality != PAPIKIT_QUALITY_NOT_COUNTED;
    if (counted ? is_count(pk_get(entry, "value")) : json_is_null(pk_get(entry, "value")))
        return PAPIKIT_OK;
    return pk_fail(PAPIKIT_EFORMAT, "\"value\" of %s is not %s", pk_shown(event).text,
                   counted ? "an integer" : "null, though it was not counted");
}

static int32_t check_node(const json_t *node, const char *owner, int regions_deep, bool is_root) {
    if (regions_deep > PK_MAX_DEPTH)
        return pk_fail(PAPIKIT_ELIMIT, "its regions are nested over %d deep", PK_MAX_DEPTH);
    if (json_object_size(pk_get(node, "totals")) > MAX_EVENTS_A_NODE)
        return pk_fail(PAPIKIT_ELIMIT, "it has over %d events", MAX_EVENTS_A_NODE);
    if (pk_integer(node, "job_size", 0) > MAX_JOB_SIZE ||
        pk_integer(node, "rank", 0) >= MAX_JOB_SIZE)
        return pk_fail(PAPIKIT_ELIMIT, "its job has over %d ranks", MAX_JOB_SIZE);
    if (!is_root && (pk_get(node, "threads") || pk_get(node, "ranks") ||
                     pk_get(node, "processes") || pk_get(node, "format")))
        return pk_fail(PAPIKIT_EFORMAT, "%s holds what only a whole result may", owner);
    int32_t status = check_fields(node, node_fields, owner);
    if (!status && (is_root || pk_get(node, "scope")))
        status = check_word(node, "scope", papikit_scope_name);
    if (!status && regions_deep)
        status = check_fields(node, region_fields, owner);
    if (!status && pk_get(node, "imbalance"))
        status = check_fields(pk_get(node, "imbalance"), imbalance_fields, "an imbalance");
    PK_EACH_EVENT (name, entry, node)
        status = status ? status : check_value(name, entry);
    PK_EACH (spot, node, "hotspots")
        status = status ? status : check_fields(spot, hotspot_fields, "a hotspot");
    PK_EACH (region, node, "regions")
        status = status ? status : check_node(region, "a region", regions_deep + 1, false);
    PK_EACH (thread, node, "threads")
        status = status ? status : check_node(thread, "a thread", 0, false);
    PK_EACH (rank, node, "ranks")
        status = status ? status : check_node(rank, "a rank", 0, false);
    PK_EACH (process, node, "processes")
        status = status ? status : check_node(process, "a process", 0, false);
    return status;
}

int32_t pk_validate(const json_t *document) {
    if (strcmp(pk_string(document, "format"), "papikit") != 0)
        return pk_fail(PAPIKIT_EFORMAT,
                       "it is not a papikit result: it lacks \"format\": \"papikit\"");
    int64_t version = pk_integer(document, "version", 0);
    if (version > PK_FORMAT_VERSION)
        return pk_fail(PAPIKIT_EFORMAT,
                       "it is in format version %lld, and papikit %s reads up to "
                       "version %d: it needs a newer papikit",
                       (long long)version, PAPIKIT_VERSION, PK_FORMAT_VERSION);
    if (version < 1)
        return pk_fail(PAPIKIT_EFORMAT,
                       "its \"version\" is missing, or is not an integer from 1 up");
    return check_node(document, "the result", 0, true);
}
