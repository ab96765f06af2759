/* The builder: adding nodes, values, notes and hotspots to a result. */
#include "../base/events.h"
#include "fields.h"
#include "units.h"

pk_node *pk_empty_result(void) {
    pk_arena arena = {0};
    pk_store *store = pk_arena_take(&arena, sizeof *store);
    if (!store)
        return NULL;
    *store = (pk_store){.arena = arena};
    pk_clear_record(pk_node_type(), &store->whole);
    pk_clear_facts(&store->facts);
    store->whole.store = store;
    store->whole.facts = &store->facts;
    return &store->whole;
}

void papikit_result_free(papikit_result *result) {
    if (result)
        pk_arena_free(pk_arena_of(result));
}

pk_node *pk_add_node(pk_node *parent, pk_list *list) {
    pk_node *node = pk_arena_take(pk_arena_of(parent), sizeof *node);
    if (!node)
        return &parent->store->whole;
    pk_clear_record(pk_node_type(), node);
    node->store = parent->store;
    PK_PUSH(pk_arena_of(parent), list, pk_node *, node);
    return node;
}

static void copy_nodes(pk_node *parent, pk_list *list, pk_list originals) {
    pk_list_reserve(pk_arena_of(parent), list, originals.count, sizeof(pk_node *));
    PK_EACH_NODE (original, originals)
        pk_add_copy(parent, list, original);
}

pk_node *pk_add_copy(pk_node *parent, pk_list *list, const pk_node *original) {
    pk_node *copy = pk_add_node(parent, list);
    PK_EACH_FIELD (field, pk_node_type()) {
        if (field->flags & PK_NOT_COPIED || !pk_field_is_present(original, field))
            continue;
        if (field->type == PK_AS_VALUES)
            pk_copy_values(copy, original);
        else if (field->type == PK_AS_NODES)
            copy_nodes(copy, pk_edit_field(copy, field), pk_list_in(original, field));
        else
            pk_copy_field(pk_arena_of(copy), field, copy, original);
    }
    return copy;
}

static void give_nature(pk_value *value, const pk_nature *nature) {
    value->level = nature->is_level ? 1 : -1;
    value->whole_process = nature->whole_process ? 1 : -1;
    value->whole_machine = nature->whole_machine ? 1 : -1;
    value->unit = nature->unit || !pk_has_fractions(nature) ? nature->unit : "";
    value->scale = nature->scale;
    if (!nature->holds_double)
        return;
    value->scale = pk_steps_from_doubles(&value->count, 1);
    if (value->self != PK_ABSENT)
        value->self = value->count;
}

pk_value pk_value_from(const papikit_value *given, const pk_nature *nature) {
    pk_value value;
    pk_clear_record(pk_value_type(), &value);
    value.event = given->event;
    value.reason = *given->reason ? given->reason : NULL;
    value.source = given->source;
    value.domain = given->domain;
    value.quality = given->quality;
    value.misdefined = given->traits & PK_TRAIT_MISDEFINED ? 1 : -1;
    value.count = given->count;
    if (given->count != PAPIKIT_NOT_COUNTED) {
        value.self = given->self;
        value.gc = given->gc;
        value.overhead = given->overhead;
        value.share = given->share;
    }
    if (nature)
        give_nature(&value, nature);
    return value;
}

/* All of a value but its two counts, taken from the last node if that had the same. */
static const pk_value *shared_part_of(pk_store *store, const pk_value *value, size_t position) {
    pk_value wanted = {.event = pk_intern(&store->arena, value->event), .scale = value->scale};
    pk_copy_record(&store->arena, pk_value_type(), &wanted, value);
    wanted.count = wanted.self = 0;
    while (store->recent.count <= position && !store->arena.failed)
        PK_PUSH(&store->arena, &store->recent, const pk_value *, NULL);
    if (store->arena.failed)
        return NULL;
    const pk_value **recent = &PK_AT(const pk_value *, store->recent, position);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits, NaN included, are meant */
    if (*recent && memcmp(*recent, &wanted, sizeof wanted) == 0)
        return *recent;
    pk_value *fresh = pk_arena_take(&store->arena, sizeof *fresh);
    if (fresh)
        *recent = memcpy(fresh, &wanted, sizeof wanted);
    return fresh;
}

void pk_reserve_values(pk_node *node, size_t count) {
    pk_list_reserve(pk_arena_of(node), &node->values, count, sizeof(pk_stored_value));
}

void pk_add_value(pk_node *node, const pk_value *value) {
    const pk_value *shared = shared_part_of(node->store, value, node->values.count);
    PK_PUSH(pk_arena_of(node), &node->values, pk_stored_value, {shared, value->count, value->self});
}

void pk_copy_values(pk_node *node, const pk_node *original) {
    pk_reserve_values(node, original->values.count);
    PK_EACH_VALUE (value, original)
        pk_add_value(node, &value);
}

void pk_lower_quality(pk_node *node, int32_t source, int32_t quality, const char *reason) {
    PK_EACH_VALUE (value, node) {
        if (value.count == PK_ABSENT || (source && value.source != source))
            continue;
        value.quality = quality;
        value.reason = reason;
        if (quality == PAPIKIT_QUALITY_NOT_COUNTED)
            value.count = value.self = PK_ABSENT;
        const pk_value *shared = shared_part_of(node->store, &value, value_index);
        if (shared)
            PK_AT(pk_stored_value, node->values, value_index) =
                (pk_stored_value){shared, value.count, value.self};
    }
}

void pk_add_figure(pk_node *node, pk_list *figures, const char *name, int64_t number) {
    PK_PUSH(pk_arena_of(node), figures, pk_figure, {pk_name(node, name), number});
}

static int hottest_first(const void *left, const void *right) {
    const pk_hotspot *a = left, *b = right;
    return PK_ORDER(b->share, a->share) ?: strcmp(a->function, b->function);
}

void pk_set_hotspots(pk_node *node, pk_list hotspots) {
    pk_arena scratch = {0};
    pk_index functions = {0};
    double weight = 0;
    PK_EACH (const pk_hotspot, spot, hotspots) {
        const char *key =
            pk_intern_printf(&scratch, "%s\n%s", pk_or_empty(spot->module), spot->function);
        pk_index_push(&scratch, &functions, key, spot, sizeof *spot);
        weight += spot->share;
    }
    pk_facts ranked = {0};
    PK_EACH (const pk_entry, function, functions.entries) {
        pk_hotspot sum = {0};
        PK_EACH (const pk_hotspot, spot, function->items) {
            if (!sum.function)
                sum = (pk_hotspot){spot->function, spot->module, .unknown = spot->unknown};
            sum.samples = pk_capped_sum(sum.samples, spot->samples);
            sum.share += spot->share;
        }
        sum.share = weight > 0 && sum.share < weight ? sum.share / weight : weight > 0;
        PK_PUSH(&scratch, &ranked.hotspots, pk_hotspot, sum);
    }
    if (ranked.hotspots.count && !scratch.failed) {
        pk_list_sort(ranked.hotspots, sizeof(pk_hotspot), hottest_first);
        pk_copy_field(pk_arena_of(node), pk_field_called(pk_node_type(), "hotspots"), node,
                      &(pk_node){.facts = &ranked});
    }
    pk_arena_end(&scratch, &pk_arena_of(node)->failed);
}
