/* Merging the fields of records, by the rules in the table. */
#include "merge.h"
#include "statistics.h"

int64_t pk_combine(pk_list numbers, bool median) {
    if (!numbers.count)
        return PK_ABSENT;
    if (median)
        return pk_median_of(numbers.items, numbers.count);
    int64_t sum = 0;
    PK_EACH (const int64_t, number, numbers)
        if (__builtin_add_overflow(sum, *number, &sum))
            return PK_ABSENT;
    return sum;
}

static int64_t number_in(const void *record, const pk_field *field) {
    return *(const int64_t *)pk_field_in(record, field);
}

static int64_t merged_number(const pk_field_merge *self) {
    pk_list numbers = {0};
    bool any = false;
    pk_list_reserve(self->scratch, &numbers, self->records.count, sizeof(int64_t));
    PK_EACH (const void *, record, self->records) {
        int64_t number = *record ? number_in(*record, self->field) : 0;
        any |= *record && number != PK_ABSENT;
        if (number != PK_ABSENT)
            PK_PUSH(self->scratch, &numbers, int64_t, number);
    }
    bool median = self->repeats && self->field->merge == PK_MERGE_AMOUNT;
    return any ? pk_combine(numbers, median) : PK_ABSENT;
}

static void merge_figures(const pk_field_merge *self, pk_list *merged) {
    pk_index names = {0};
    PK_EACH (const void *, record, self->records)
        PK_EACH (const pk_figure, figure, pk_list_in(*record, self->field))
            pk_index_push(self->scratch, &names, figure->name, &figure->number, sizeof(int64_t));
    PK_EACH (const pk_entry, name, names.entries) {
        int64_t number = pk_combine(name->items, self->repeats);
        if (number != PK_ABSENT)
            pk_add_figure(self->owner, merged, name->key, number);
    }
}

static void merge_settings(const pk_field_merge *self, pk_list *merged) {
    pk_index names = {0};
    PK_EACH (const void *, record, self->records) {
        PK_EACH (const pk_setting, setting, pk_list_in(*record, self->field)) {
            if (pk_index_find(&names, setting->name))
                continue;
            pk_index_add(self->scratch, &names, setting->name);
            PK_PUSH(pk_arena_of(self->owner), merged, pk_setting,
                    {pk_name(self->owner, setting->name), pk_name(self->owner, setting->value)});
        }
    }
}

static void join_members(const pk_field_merge *self, pk_list *merged) {
    bool last_only = self->repeats && self->field->merge == PK_MERGE_MEMBERS;
    for (size_t i = last_only ? self->records.count - 1 : 0; i < self->records.count; i++)
        PK_EACH_NODE (member, pk_list_in(PK_AT(const pk_node *, self->records, i), self->field))
            pk_add_copy(self->owner, merged, member);
}

/* For the rules that take the field from one record: that record, or NULL. */
static const void *chosen_record(const pk_field_merge *self, const void *first) {
    const pk_field *field = self->field;
    PK_EACH (const void *, record, self->records) {
        if (!*record || field->merge == PK_MERGE_FIRST)
            continue;
        int64_t number = number_in(*record, field);
        if (field->merge == PK_MERGE_IF_SAME && number != number_in(first, field))
            return NULL;
        if (field->merge == PK_MERGE_WORST && number > 0)
            return *record;
    }
    return first;
}

static const void *first_with_field(const pk_field_merge *self) {
    PK_EACH (const void *, record, self->records)
        if (*record && pk_field_is_present(*record, self->field))
            return *record;
    return NULL;
}

static void merge_field(const pk_field_merge *self, void *merged) {
    const pk_field *field = self->field;
    const void *first = field->merge == PK_MERGE_APART ? NULL : first_with_field(self);
    if (!first)
        return;
    if (field->type == PK_AS_FIGURES) {
        merge_figures(self, pk_edit_field(merged, field));
    } else if (field->type == PK_AS_NODES) {
        join_members(self, pk_edit_field(merged, field));
    } else if (field->merge == PK_MERGE_UNION) {
        merge_settings(self, pk_edit_field(merged, field));
    } else if (field->merge == PK_MERGE_AMOUNT || field->merge == PK_MERGE_SUM) {
        *(int64_t *)pk_edit_field(merged, field) = merged_number(self);
    } else {
        const void *chosen = chosen_record(self, first);
        if (chosen)
            pk_copy_field(pk_arena_of(self->owner), field, merged, chosen);
    }
}

void pk_merge_fields(pk_field_merge self, const pk_record_type *type, void *merged) {
    PK_EACH_FIELD (field, type) {
        self.field = field;
        merge_field(&self, merged);
    }
}
