/* One row for each function of a simulated run's profiles, with its count of each event. */
#include "lines.h"

/* The texts of one result are interned, so their addresses are a key. */
#define JOINED_SHAPE PK_SHAPE(pk_joined_function, self_counts)

static bool has_simulated_profile(const pk_node *node) {
    return pk_has_profile(node) && strcmp(pk_profile_of(node).method, PK_SIMULATED) == 0;
}

size_t pk_sibling_profiles(const pk_node *node, const pk_node *nodes[PK_MAX_JOINED]) {
    size_t count = 0;
    nodes[count++] = node;
    PK_EACH_NODE (other, pk_facts_of(node)->other_profiles)
        if (count < PK_MAX_JOINED && has_simulated_profile(node) && has_simulated_profile(other))
            nodes[count++] = other;
    return count;
}

static pk_joined_function joined_key(const pk_function *function) {
    return (pk_joined_function){function->name, function->module, function->file,
                                .line = function->line};
}

uint32_t pk_joined_position(const pk_joined_profiles *self, const pk_function *function) {
    pk_joined_function key = joined_key(function);
    return pk_keyed_find(&self->functions, JOINED_SHAPE, &key);
}

static void join_profile(pk_arena *arena, pk_joined_profiles *self, size_t which) {
    pk_list functions = pk_facts_of(self->nodes[which])->functions;
    const pk_list *lines = pk_lines_by_function(arena, self->nodes[which]);
    self->events[which] = pk_profile_of(self->nodes[which]).event;
    self->totals[which] = pk_profile_total(self->nodes[which]);
    for (size_t i = 0; lines && i < functions.count; i++) {
        const pk_function *function = &PK_AT(pk_function, functions, i);
        pk_joined_function key = joined_key(function);
        uint32_t at = pk_keyed_add(arena, &self->functions, JOINED_SHAPE, &key);
        if (at == PK_NO_ITEM)
            return;
        pk_joined_function *joined = &PK_AT(pk_joined_function, self->functions, at);
        joined->self_counts[which] = function->self_count;
        joined->lines[which] = lines[i];
        double share =
            function->self_count ? (double)function->self_count / (double)self->totals[which] : 0;
        joined->share = share > joined->share ? share : joined->share;
    }
}

static int largest_share_first(const void *left, const void *right) {
    const pk_joined_function *a = *(pk_joined_function *const *)left;
    const pk_joined_function *b = *(pk_joined_function *const *)right;
    return PK_ORDER(b->share, a->share) ?: PK_ORDER(a, b);
}

pk_joined_profiles pk_join_profiles(pk_arena *arena, const pk_node *node) {
    pk_joined_profiles self = {0};
    self.count = pk_sibling_profiles(node, self.nodes);
    for (size_t i = 0; i < self.count; i++)
        join_profile(arena, &self, i);
    PK_EACH (pk_joined_function, function, self.functions)
        PK_PUSH(arena, &self.hottest, pk_joined_function *, function);
    pk_list_sort(self.hottest, sizeof(pk_joined_function *), largest_share_first);
    return self;
}
