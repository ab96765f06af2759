/* Collecting a profile: finding or adding functions and stacks, and counting at them. */
#include "functions.h"

typedef uint64_t (*draft_hasher)(const pk_profiler *self, uint32_t position);

static uint64_t mix_words(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

/* Its texts are interned, so their addresses stand for them. */
static uint64_t hash_of_function(const pk_function *function) {
    uint64_t hash = mix_words((uintptr_t)function->name, (uint64_t)function->line << 40);
    return mix_words(mix_words(hash, (uintptr_t)function->module), (uintptr_t)function->file);
}

static uint64_t hash_of_stack(uint32_t parent, uint32_t function) {
    return mix_words(mix_words(0, parent), function);
}

static uint64_t hash_function_at(const pk_profiler *self, uint32_t position) {
    return hash_of_function(&PK_AT(pk_function_draft, self->functions, position).function);
}

static uint64_t hash_stack_at(const pk_profiler *self, uint32_t position) {
    const pk_stack_draft *stack = &PK_AT(pk_stack_draft, self->stacks, position);
    return hash_of_stack(stack->parent, stack->function);
}

/* Keeps an index of `count` drafts at most half full. */
static bool make_room_in(pk_profiler *self, pk_draft_index *index, uint32_t count,
                         draft_hasher hash) {
    if (2 * (size_t)count < index->size)
        return !self->arena.failed;
    size_t size = index->size ? 2 * index->size : 64;
    uint32_t *slots = pk_arena_zeroed(&self->arena, size, sizeof *slots);
    if (!slots)
        return false;
    for (uint32_t position = 0; position < count; position++) {
        size_t at = hash(self, position);
        while (slots[at & (size - 1)])
            at++;
        slots[at & (size - 1)] = position + 1;
    }
    *index = (pk_draft_index){slots, size};
    return true;
}

static uint32_t *slot_of_function(const pk_profiler *self, const pk_function *wanted) {
    for (size_t at = hash_of_function(wanted);; at++) {
        uint32_t *slot = &self->function_index.slots[at & (self->function_index.size - 1)];
        if (!*slot)
            return slot;
        const pk_function *found = &PK_AT(pk_function_draft, self->functions, *slot - 1).function;
        if (found->name == wanted->name && found->module == wanted->module &&
            found->file == wanted->file && found->line == wanted->line)
            return slot;
    }
}

static uint32_t *slot_of_stack(const pk_profiler *self, uint32_t parent, uint32_t function) {
    for (size_t at = hash_of_stack(parent, function);; at++) {
        uint32_t *slot = &self->stack_index.slots[at & (self->stack_index.size - 1)];
        if (!*slot)
            return slot;
        const pk_stack_draft *found = &PK_AT(pk_stack_draft, self->stacks, *slot - 1);
        if (found->parent == parent && found->function == function)
            return slot;
    }
}

static pk_function function_called(pk_arena *arena, const char *name, const char *module,
                                   const char *file, int64_t line) {
    return (pk_function){.name = pk_intern(arena, name && *name ? name : "?"),
                         .module = pk_intern(arena, pk_or_empty(module)),
                         .file = pk_intern(arena, file && *file ? file : NULL),
                         .line = line > 0 ? line : PK_ABSENT,
                         .calls = PK_ABSENT,
                         .spread = PK_ABSENT};
}

uint32_t pk_function_of(pk_profiler *self, const char *name, const char *module, const char *file,
                        int64_t line) {
    pk_function wanted = function_called(&self->arena, name, module, file, line);
    if (!make_room_in(self, &self->function_index, self->functions.count, hash_function_at))
        return 0;
    uint32_t *slot = slot_of_function(self, &wanted);
    if (!*slot && self->functions.count >= PK_MAX_FUNCTIONS - 1) {
        self->too_many_functions = true;
        wanted = function_called(&self->arena, "(other functions)", NULL, NULL, 0);
        slot = slot_of_function(self, &wanted);
    }
    if (*slot)
        return *slot - 1;
    PK_PUSH(&self->arena, &self->functions, pk_function_draft, {wanted, .own = PK_ABSENT});
    if (self->arena.failed)
        return 0;
    *slot = self->functions.count;
    return *slot - 1;
}

uint32_t pk_stack_of(pk_profiler *self, uint32_t parent, uint32_t function) {
    if (!make_room_in(self, &self->stack_index, self->stacks.count, hash_stack_at))
        return PK_NO_STACK;
    uint32_t depth = parent == PK_NO_STACK ? 0 : PK_AT(pk_stack_draft, self->stacks, parent).depth;
    if (depth == PK_MAX_STACK_DEPTH) {
        self->too_deep = true;
        parent = PK_AT(pk_stack_draft, self->stacks, parent).parent;
        depth--;
    }
    uint32_t *slot = slot_of_stack(self, parent, function);
    /* Room is kept for every function as an outermost frame. */
    if (!*slot && depth && self->stacks.count >= PK_MAX_STACKS - PK_MAX_FUNCTIONS) {
        self->too_many_stacks = true;
        parent = PK_NO_STACK;
        depth = 0;
        slot = slot_of_stack(self, parent, function);
    }
    if (*slot)
        return *slot - 1;
    PK_PUSH(&self->arena, &self->stacks, pk_stack_draft, {parent, function, depth + 1, 0});
    if (self->arena.failed)
        return PK_NO_STACK;
    *slot = self->stacks.count;
    return *slot - 1;
}

void pk_add_count(pk_profiler *self, uint32_t stack, int64_t count) {
    if (stack >= self->stacks.count)
        return;
    int64_t *sum = &PK_AT(pk_stack_draft, self->stacks, stack).count;
    if (__builtin_add_overflow(*sum, count, sum))
        *sum = count > 0 ? INT64_MAX : 0;
}

void pk_add_calls(pk_profiler *self, uint32_t function, int64_t calls) {
    if (function >= self->functions.count)
        return;
    int64_t *sum = &PK_AT(pk_function_draft, self->functions, function).function.calls;
    *sum = pk_capped_sum(pk_or(*sum, 0), calls);
}

void pk_add_own_count(pk_profiler *self, uint32_t function, int64_t count) {
    if (function >= self->functions.count)
        return;
    int64_t *sum = &PK_AT(pk_function_draft, self->functions, function).own;
    *sum = pk_capped_sum(pk_or(*sum, 0), count);
}

bool pk_has_profile(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    return facts->profile.count || facts->functions.count;
}

pk_profile pk_profile_of(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(node);
    pk_profile profile = {.event = node->values.count ? pk_value_at(node, 0).event : "",
                          .method = PK_SAMPLED,
                          .quality = PAPIKIT_QUALITY_ESTIMATED,
                          .period = facts->period,
                          .lost_samples = facts->lost_samples};
    if (facts->profile.count)
        profile = PK_AT(pk_profile, facts->profile, 0);
    else
        PK_EACH (const pk_hotspot, spot, facts->hotspots)
            profile.samples = pk_capped_sum(profile.samples, spot->samples);
    profile.period = pk_or(profile.period, 0);
    profile.samples = pk_or(profile.samples, 0);
    profile.lost_samples = pk_or(profile.lost_samples, 0);
    profile.throttled_samples = pk_or(profile.throttled_samples, 0);
    profile.runs = profile.runs > 1 ? profile.runs : 1;
    return profile;
}

pk_stack_view pk_stacks_of(const pk_node *node) {
    pk_list stacks = pk_facts_of(node)->stacks;
    if (!stacks.count)
        return (pk_stack_view){0};
    const pk_stacks *table = stacks.items;
    return (pk_stack_view){table->parents.count, table->parents.items, table->functions.items,
                           table->counts.items};
}

static uint32_t add_stored_function(pk_profiler *self, const pk_function *function,
                                    bool has_stacks) {
    uint32_t position =
        pk_function_of(self, function->name, function->module, function->file, function->line);
    if (self->arena.failed)
        return 0;
    pk_add_own_count(self, position, function->self_count);
    if (function->calls != PK_ABSENT)
        pk_add_calls(self, position, function->calls);
    pk_function_draft *draft = &PK_AT(pk_function_draft, self->functions, position);
    if (!has_stacks)
        draft->callees = pk_capped_sum(draft->callees, function->count - function->self_count);
    if (!draft->function.unknown.count)
        draft->function.unknown = function->unknown;
    return position;
}

void pk_add_profile(pk_profiler *self, const pk_node *node) {
    pk_list functions = pk_facts_of(node)->functions;
    pk_stack_view stacks = pk_stacks_of(node);
    pk_arena scratch = {0};
    uint32_t *our_functions = pk_arena_zeroed(&scratch, functions.count, sizeof(uint32_t));
    uint32_t *our_stacks = pk_arena_zeroed(&scratch, stacks.length, sizeof(uint32_t));
    for (size_t i = 0; !scratch.failed && i < functions.count; i++)
        our_functions[i] =
            add_stored_function(self, &PK_AT(pk_function, functions, i), stacks.length > 0);
    for (size_t i = 0; !scratch.failed && i < stacks.length; i++) {
        uint32_t parent = stacks.parents[i] < 0 ? PK_NO_STACK : our_stacks[stacks.parents[i]];
        our_stacks[i] = pk_stack_of(self, parent, our_functions[stacks.functions[i]]);
        pk_add_count(self, our_stacks[i], stacks.counts[i]);
    }
    pk_arena_end(&scratch, &self->arena.failed);
}
