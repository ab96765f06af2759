/* Decoding a snapshot into a tree. It checks every invariant that tree.c and sum.c assume. */
#include "reader.h"

enum { MAX_REASONS = 1024 };

typedef struct snapshot_decoder {
    pk_snapshot_view view;
    pk_allowance *allowance;
    pk_tree *tree;
    const char *reasons[MAX_REASONS + 1];
    size_t reason_count;
} snapshot_decoder;

static bool spend(int64_t *allowance, int64_t amount) {
    if (amount < 0 || amount > *allowance)
        return false;
    *allowance -= amount;
    return true;
}

static bool find_reasons(snapshot_decoder *self) {
    pk_span rest = self->view.reasons;
    while (rest.length) {
        size_t length = strnlen(rest.start, rest.length);
        if (length == rest.length || length > PK_MAX_REGION_NAME * 2 ||
            self->reason_count == MAX_REASONS)
            return false;
        self->reasons[++self->reason_count] = rest.start;
        rest = (pk_span){rest.start + length + 1, rest.length - length - 1};
    }
    return true;
}

static bool decode_origin(const snapshot_decoder *self, const pk_snapshot_origin *stored,
                          pk_origin *origin) {
    if (!stored->known)
        return true;
    if (stored->reason > self->reason_count || !*papikit_source_name(stored->source) ||
        !*papikit_domain_name(stored->domain) || !*papikit_quality_name(stored->quality))
        return false;
    *origin = (pk_origin){self->reasons[stored->reason],
                          stored->source,
                          stored->domain,
                          stored->quality,
                          stored->level,
                          stored->misdefined || pk_was_misdefinition(self->reasons[stored->reason]),
                          true};
    return true;
}

static bool decode_loss(snapshot_decoder *self, int64_t calls, unsigned causes, pk_loss *loss) {
    *loss = (pk_loss){calls, causes};
    return (causes || !calls) && spend(&self->allowance->calls, calls);
}

/* Takes the next name from the end of the chunk. */
static bool next_name(pk_span *names, char name[PK_MAX_REGION_NAME + 1]) {
    pk_name_length length;
    if (names->length < sizeof length)
        return false;
    names->length -= sizeof length;
    memcpy(&length, names->start + names->length, sizeof length);
    if (!length || length > PK_MAX_REGION_NAME || length > names->length)
        return false;
    names->length -= length;
    memcpy(name, names->start + names->length, length);
    name[length] = '\0';
    return *name;
}

/* A region that has lost calls has its whole path in a gap. */
static bool fits_in_result(snapshot_decoder *self, const pk_region *region) {
    bool has_gap = region->open || region->discarded.causes || region->refused.causes;
    size_t depth = 0, path_bytes = 0;
    for (; region; region = region->parent, depth++)
        path_bytes += has_gap ? strlen(region->name) + 1 : 0;
    return depth <= PK_MAX_DEPTH && spend(&self->allowance->path_bytes, (int64_t)path_bytes);
}

static int32_t decode_other_calls(const snapshot_decoder *self, const pk_snapshot_state *state,
                                  pk_region *region) {
    size_t width = self->tree->width;
    const pk_snapshot_accumulator *stored =
        (const pk_snapshot_accumulator *)(state->compact + width);
    for (size_t i = 0; self->view.shape->has_other_calls && i < width; i++) {
        if (!stored[i].origin.known)
            continue;
        if (!pk_region_allow_other_calls(self->tree, region))
            return pk_out_of_memory();
        pk_accumulator *accumulator = &region->other_calls[i];
        *accumulator = (pk_accumulator){.total = stored[i].total, .self = stored[i].self};
        if (!decode_origin(self, &stored[i].origin, &accumulator->origin))
            return PAPIKIT_EFORMAT;
    }
    return PAPIKIT_OK;
}

static bool decode_sums(snapshot_decoder *self, const pk_snapshot_state *state, pk_region *region) {
    region->open = state->open + (state->opened == state->writes);
    region->has_compact_calls = state->has_compact_calls;
    region->calls = state->calls;
    region->elapsed_ns = state->elapsed_ns;
    region->last_end = state->last_end;
    region->kept_by = state->kept_by;
    region->compact_enabled = state->compact_enabled;
    memcpy(region->compact, state->compact, self->tree->width * sizeof(pk_counts));
    return spend(&self->allowance->calls, state->calls) &&
           spend(&self->allowance->elapsed_ns, state->elapsed_ns) &&
           decode_loss(self, state->discarded_calls, state->discarded_causes, &region->discarded) &&
           decode_loss(self, state->refused_calls, state->refused_causes, &region->refused);
}

static int32_t decode_region(snapshot_decoder *self, const pk_snapshot_state *state) {
    pk_tree *tree = self->tree;
    size_t earlier = tree->count;
    char name[PK_MAX_REGION_NAME + 1];
    if (state->parent > earlier || !next_name(&self->view.names, name))
        return PAPIKIT_EFORMAT;
    pk_region *parent = state->parent ? tree->regions[state->parent - 1] : NULL;
    pk_region *region = pk_tree_region(tree, parent, name, SIZE_MAX);
    if (!region)
        return pk_out_of_memory();
    bool is_sound = tree->count > earlier && pk_checksums_agree(state->hash, region->hash) &&
                    decode_sums(self, state, region) && fits_in_result(self, region);
    return is_sound ? decode_other_calls(self, state, region) : PAPIKIT_EFORMAT;
}

static bool decode_own_state(snapshot_decoder *self) {
    pk_tree *tree = self->tree;
    const pk_snapshot_shape *shape = self->view.shape;
    const pk_snapshot_state *state = pk_state_in(&self->view, 0);
    const pk_snapshot_refusals *refusals = self->view.refusals;
    tree->thread = shape->thread;
    tree->thread_count = shape->thread_count;
    memcpy(tree->thread_name, shape->thread_name, sizeof tree->thread_name - 1);
    tree->open_refused = state->open;
    if (refusals) {
        tree->refusals.causes = refusals->causes;
        tree->refusals.trees = refusals->trees;
        memcpy(tree->refusals.filter, refusals->filter, sizeof refusals->filter);
    }
    return tree->thread >= 0 &&
           decode_loss(self, state->refused_calls, state->refused_causes, &tree->refused);
}

int32_t pk_decode_snapshot(const pk_chunk_copy *chunk, pk_allowance *allowance, pk_tree *tree) {
    snapshot_decoder self = {.allowance = allowance, .tree = tree};
    if (!chunk->bytes || !pk_view_snapshot(chunk, &self.view) || !find_reasons(&self) ||
        !decode_own_state(&self))
        return PAPIKIT_EFORMAT;
    size_t regions = self.view.state_count - 1;
    if (regions > PK_MAX_SHARED_REGIONS || (regions && self.view.shape->width != tree->width))
        return PAPIKIT_EFORMAT;
    for (size_t i = 1; i <= regions; i++) {
        int32_t status = decode_region(&self, pk_state_in(&self.view, i));
        if (status)
            return status;
    }
    for (size_t i = 0; regions && i < tree->width; i++)
        if (!decode_origin(&self, &self.view.usual[i], &tree->usual[i]))
            return PAPIKIT_EFORMAT;
    return PAPIKIT_OK;
}
