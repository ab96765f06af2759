/* The table of fields, which drives saving, loading, checking, copying and merging. */
#ifndef PK_FIELDS_H
#define PK_FIELDS_H

#include "result.h"

typedef enum pk_field_type {
    PK_AS_NATURAL,  /* int64_t, from 0 up */
    PK_AS_COUNT,    /* int64_t */
    PK_AS_FRACTION, /* double, from 0 to 1 */
    PK_AS_RATIO,    /* double, from 0 up */
    PK_AS_TEXT,
    PK_AS_WORD, /* int32_t, saved as its name */
    PK_AS_FLAG, /* int32_t, saved as true or false */
    /* The rest are lists. */
    PK_AS_TEXTS,
    PK_AS_COUNTS,
    PK_AS_RANGES,
    PK_AS_FIGURES,
    PK_AS_SETTINGS,
    PK_AS_UNKNOWN,
    PK_AS_RECORD, /* at most one, saved as an object */
    PK_AS_RECORDS,
    PK_AS_VALUES,
    PK_AS_NODES
} pk_field_type;

typedef enum pk_merge_rule {
    PK_MERGE_APART,   /* a function of its own merges it */
    PK_MERGE_AMOUNT,  /* the sum; of repeats, the median */
    PK_MERGE_SUM,     /* the sum, of repeats too */
    PK_MERGE_FIRST,   /* that of the first part that has it */
    PK_MERGE_WORST,   /* the first that is not zero */
    PK_MERGE_IF_SAME, /* kept if the parts agree */
    PK_MERGE_UNION,   /* for each name, the first value */
    PK_MERGE_MEMBERS, /* all the parts' nodes; of repeats, the last run's */
    PK_MERGE_ALL      /* all the parts' nodes */
} pk_merge_rule;

enum pk_field_flag {
    PK_IN_FACTS = 1,    /* the offset is into pk_facts, not pk_node */
    PK_REQUIRED = 2,    /* in a file */
    PK_NULLABLE = 4,    /* saved as null when absent */
    PK_WHOLE_ONLY = 8,  /* a file whose parts have it is refused */
    PK_NOT_COPIED = 16, /* into a part */
    PK_LENIENT = 32 /* older files may have anything under this key, so a misfit stays unknown */
};

typedef struct pk_field {
    const char *key;
    pk_field_type type;
    pk_merge_rule merge;
    size_t offset;
    unsigned flags;
    const char *(*name_of)(int32_t);   /* for a word */
    const struct pk_record_type *item; /* for records */
} pk_field;

/* Its last field has the type PK_AS_UNKNOWN. */
typedef struct pk_record_type {
    const char *description; /* for messages */
    size_t size, count;
    const pk_field *fields;
} pk_record_type;

#define PK_EACH_FIELD(field, type)                                                                 \
    for (const pk_field *(field) = (type)->fields; (field) < (type)->fields + (type)->count;       \
         (field)++)

/* Room for a record of any type but a node. */
typedef union pk_any_record {
    pk_value value;
    pk_hotspot hotspot;
    pk_profile profile;
    pk_function function;
    pk_line line;
    pk_stacks stacks;
    pk_gap gap;
    pk_note_kind note_kind;
    pk_imbalance imbalance;
    pk_thread_imbalance thread_imbalance;
} pk_any_record;

PK_INTERNAL const pk_record_type *pk_node_type(void);
PK_INTERNAL const pk_record_type *pk_value_type(void);
PK_INTERNAL const pk_record_type *pk_profile_type(void);
PK_INTERNAL const pk_record_type *pk_gap_type(void);

PK_INTERNAL const pk_field *pk_field_called(const pk_record_type *type, const char *key); /* NULL */

/* Where a field is in its record. For a node's facts, the first gives absent ones if it has none,
 * and the second adds them. */
PK_INTERNAL const void *pk_field_in(const void *record, const pk_field *field);
PK_INTERNAL void *pk_edit_field(void *record, const pk_field *field);

/* A field that is a list. It is empty if `record` is NULL. */
static inline pk_list pk_list_in(const void *record, const pk_field *field) {
    return record ? *(const pk_list *)pk_field_in(record, field) : (pk_list){0};
}

PK_INTERNAL bool pk_field_is_present(const void *record, const pk_field *field);

/* Of the items of a list. Not for values or nodes. */
PK_INTERNAL size_t pk_item_size(const pk_field *field);

/* Makes every field absent. A node is left with no facts. */
PK_INTERNAL void pk_clear_record(const pk_record_type *type, void *record);
PK_INTERNAL void pk_clear_facts(pk_facts *facts);

/* Copies into `arena` whatever the field points to. Not for values or nodes. */
PK_INTERNAL void pk_copy_field(pk_arena *arena, const pk_field *field, void *to, const void *from);
PK_INTERNAL void pk_copy_record(pk_arena *arena, const pk_record_type *type, void *to,
                                const void *from);

#endif
