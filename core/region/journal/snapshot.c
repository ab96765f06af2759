/* A tree's snapshot in the journal. A call changes one state in place, and a new region appends
 * one. Anything else writes a new snapshot, which replaces the old. */
#include "journal.h"

#include <errno.h>
#include <stdlib.h>

typedef struct pk_snapshot {
    pk_journal_chunk *chunk;
    pk_snapshot_shape shape;
    bool has_usual_origins, has_own_refusals;
    const char **reasons;
    size_t reason_count;
    size_t refusals_at, spare_at, names_at; /* offsets in the chunk */
    size_t state_size, state_count;
    uint64_t stamp;
    pk_snapshot_state *draft;
} pk_snapshot;

static void free_snapshot(pk_snapshot *snapshot) {
    if (!snapshot)
        return;
    free(snapshot->reasons);
    free(snapshot->draft);
    free(snapshot);
}

static size_t state_offset(const pk_snapshot *snapshot, size_t index) {
    return snapshot->spare_at + (1 + index) * snapshot->state_size;
}

static const pk_snapshot_state *state_at(const pk_snapshot *snapshot, size_t index) {
    return (const pk_snapshot_state *)(snapshot->chunk->copies[0] + state_offset(snapshot, index));
}

/* ---- Origins ---- */

/* Reasons are static or interned strings, so comparing addresses is enough. */
static uint16_t number_of_reason(const pk_snapshot *snapshot, const char *reason) {
    for (size_t i = 0; i < snapshot->reason_count; i++)
        if (snapshot->reasons[i] == reason)
            return (uint16_t)(i + 1);
    return 0;
}

static bool knows_reason(const pk_snapshot *snapshot, const char *reason) {
    return !reason || number_of_reason(snapshot, reason);
}

static bool learn_reason(pk_snapshot *snapshot, const char *reason) {
    if (knows_reason(snapshot, reason))
        return true;
    const char **reasons =
        realloc(snapshot->reasons, (snapshot->reason_count + 1) * sizeof *reasons);
    if (!reasons)
        return false;
    snapshot->reasons = reasons;
    reasons[snapshot->reason_count++] = reason;
    return true;
}

static pk_snapshot_origin stored_origin(const pk_snapshot *snapshot, const pk_origin *origin) {
    return (pk_snapshot_origin){origin->source,
                                origin->domain,
                                origin->quality,
                                origin->level,
                                origin->known,
                                origin->misdefined,
                                number_of_reason(snapshot, origin->reason)};
}

/* ---- States ---- */

static PK_COLD void draft_other_calls(pk_snapshot *snapshot, const pk_region *region) {
    size_t width = snapshot->shape.width;
    pk_snapshot_accumulator *accumulators =
        (pk_snapshot_accumulator *)(snapshot->draft->compact + width);
    memset(accumulators, 0, width * sizeof *accumulators);
    for (size_t i = 0; region->other_calls && i < width; i++) {
        const pk_accumulator *accumulator = &region->other_calls[i];
        accumulators[i] = (pk_snapshot_accumulator){stored_origin(snapshot, &accumulator->origin),
                                                    accumulator->total, accumulator->self};
    }
}

static void draft_state(pk_snapshot *snapshot, const pk_tree *tree, const pk_region *region) {
    pk_snapshot_state *draft = snapshot->draft;
    if (PK_UNLIKELY(!region)) {
        memset(draft, 0, snapshot->state_size);
        draft->refused_calls = tree->refused.calls;
        draft->refused_causes = (uint16_t)tree->refused.causes;
        draft->open = tree->open_refused;
        return;
    }
    *draft = (pk_snapshot_state){.index = region->index + 1,
                                 .parent = region->parent ? region->parent->index + 1 : 0,
                                 .last_end = region->last_end,
                                 .kept_by = region->kept_by,
                                 .hash = region->hash,
                                 .calls = region->calls,
                                 .elapsed_ns = region->elapsed_ns,
                                 .discarded_calls = region->discarded.calls,
                                 .refused_calls = region->refused.calls,
                                 .discarded_causes = (uint16_t)region->discarded.causes,
                                 .refused_causes = (uint16_t)region->refused.causes,
                                 .open = region->open,
                                 .has_compact_calls = region->has_compact_calls,
                                 .compact_enabled = region->compact_enabled};
    for (size_t i = 0; i < snapshot->shape.width; i++)
        draft->compact[i] = region->compact[i];
    if (PK_UNLIKELY(snapshot->shape.has_other_calls))
        draft_other_calls(snapshot, region);
}

static void stamp_draft(pk_snapshot *snapshot, uint32_t earlier_writes) {
    pk_snapshot_state *draft = snapshot->draft;
    draft->stamp = ++snapshot->stamp;
    draft->opened = earlier_writes;
    draft->writes = earlier_writes + 1;
    draft->check = pk_state_checksum(snapshot->chunk->listing.serial, draft, snapshot->state_size);
}

/* The spare state is written first, so that one of the two is whole wherever the process dies. */
static void update_state(pk_snapshot *snapshot, const pk_tree *tree, const pk_region *region) {
    draft_state(snapshot, tree, region);
    size_t at = state_offset(snapshot, snapshot->draft->index);
    stamp_draft(snapshot, state_at(snapshot, snapshot->draft->index)->writes);
    pk_chunk_write(snapshot->chunk, snapshot->spare_at, snapshot->draft, snapshot->state_size);
    pk_chunk_write(snapshot->chunk, at, snapshot->draft, snapshot->state_size);
}

static size_t name_room(const pk_region *region) {
    return strlen(region->name) + sizeof(pk_name_length);
}

static void append_state(pk_snapshot *snapshot, const pk_tree *tree, const pk_region *region) {
    if (region) {
        pk_name_length length = (pk_name_length)strlen(region->name);
        snapshot->names_at -= name_room(region);
        pk_chunk_write(snapshot->chunk, snapshot->names_at, region->name, length);
        pk_chunk_write(snapshot->chunk, snapshot->names_at + length, &length, sizeof length);
    }
    draft_state(snapshot, tree, region);
    stamp_draft(snapshot, 0);
    pk_chunk_write(snapshot->chunk, state_offset(snapshot, snapshot->state_count++),
                   snapshot->draft, snapshot->state_size);
    pk_chunk_store(snapshot->chunk, offsetof(pk_chunk_head, states),
                   (uint32_t)snapshot->state_count);
}

static void write_refusals(const pk_snapshot *snapshot, const pk_refusals *refusals) {
    const pk_journal_chunk *chunk = snapshot->chunk;
    size_t at = snapshot->refusals_at;
    pk_chunk_write(chunk, at + offsetof(pk_snapshot_refusals, filter), refusals->filter,
                   sizeof refusals->filter);
    pk_chunk_store(chunk, at + offsetof(pk_snapshot_refusals, causes), refusals->causes);
    pk_chunk_store(chunk, at + offsetof(pk_snapshot_refusals, trees), refusals->trees);
}

/* ---- New snapshots ---- */

static bool choose_shape(pk_snapshot *snapshot, const pk_tree *tree) {
    snapshot->shape = (pk_snapshot_shape){.thread = tree->thread,
                                          .thread_count = tree->thread_count,
                                          .width = (uint16_t)tree->width,
                                          .has_refusals = tree->refusals.causes != 0};
    memcpy(snapshot->shape.thread_name, tree->thread_name, sizeof tree->thread_name);
    snapshot->has_usual_origins = tree->usual;
    snapshot->has_own_refusals = tree->refusals.own;
    bool learnt = true;
    for (size_t event = 0; tree->usual && event < tree->width; event++) {
        snapshot->has_usual_origins &= tree->usual[event].known;
        learnt &= learn_reason(snapshot, tree->usual[event].reason);
    }
    for (size_t i = 0; i < tree->count; i++) {
        const pk_accumulator *other_calls = tree->regions[i]->other_calls;
        snapshot->shape.has_other_calls |= other_calls != NULL;
        for (size_t event = 0; other_calls && event < tree->width; event++)
            learnt &= learn_reason(snapshot, other_calls[event].origin.reason);
    }
    snapshot->state_size = pk_state_size(tree->width, snapshot->shape.has_other_calls);
    snapshot->draft = calloc(1, snapshot->state_size);
    return learnt && snapshot->draft;
}

static pk_text fixed_bytes_of(const pk_snapshot *snapshot, const pk_tree *tree) {
    pk_text fixed = {0};
    pk_text_append(&fixed, (const char *)&snapshot->shape, sizeof snapshot->shape);
    for (size_t event = 0; event < tree->width; event++) {
        pk_snapshot_origin origin = {0};
        if (tree->usual)
            origin = stored_origin(snapshot, &tree->usual[event]);
        pk_text_append(&fixed, (const char *)&origin, sizeof origin);
    }
    for (size_t i = 0; i < snapshot->reason_count; i++)
        pk_text_append(&fixed, snapshot->reasons[i], strlen(snapshot->reasons[i]) + 1);
    return fixed;
}

static bool create_chunk_for(pk_snapshot *snapshot, const pk_tree *tree) {
    pk_text fixed = fixed_bytes_of(snapshot, tree);
    snapshot->refusals_at = sizeof(pk_chunk_head) + pk_whole_words(fixed.length);
    snapshot->spare_at =
        snapshot->refusals_at + (snapshot->shape.has_refusals ? sizeof(pk_snapshot_refusals) : 0);
    size_t size = state_offset(snapshot, tree->count + 1);
    for (size_t i = 0; i < tree->count; i++)
        size += name_room(tree->regions[i]);
    if (!fixed.failed)
        snapshot->chunk = pk_chunk_create(PK_CHUNK_TREE, size, fixed.bytes, fixed.length);
    free(fixed.bytes);
    return snapshot->chunk;
}

/* NULL if there is no room, in memory or in the journal. */
static pk_snapshot *new_snapshot(const pk_tree *tree) {
    pk_snapshot *snapshot = pk_journal_has_failed() ? NULL : calloc(1, sizeof *snapshot);
    if (!snapshot || !choose_shape(snapshot, tree) || !create_chunk_for(snapshot, tree)) {
        pk_journal_fail(ENOMEM);
        free_snapshot(snapshot);
        return NULL;
    }
    snapshot->names_at = snapshot->chunk->listing.size;
    if (snapshot->shape.has_refusals)
        write_refusals(snapshot, &tree->refusals);
    append_state(snapshot, tree, NULL);
    for (size_t i = 0; i < tree->count; i++)
        append_state(snapshot, tree, tree->regions[i]);
    return snapshot;
}

static pk_journal_chunk *chunk_of_snapshot(const pk_snapshot *snapshot) {
    return snapshot ? snapshot->chunk : NULL;
}

/* A forked child has no journal yet, and its parent's chunks are gone. */
static void drop_snapshot(pk_tree *tree) {
    if (pk_journal_is_open())
        pk_journal_swap(NULL, chunk_of_snapshot(tree->snapshot), NULL);
    free_snapshot(tree->snapshot);
    tree->snapshot = NULL;
}

/* With no room for a new snapshot, the old one stays, and its regions are still kept up to date. */
void pk_journal_tree(pk_tree *tree, pk_tree *absorbed) {
    if (!pk_journal_is_open())
        return;
    bool needs_snapshot = !pk_tree_is_empty(tree);
    pk_snapshot *snapshot = needs_snapshot ? new_snapshot(tree) : NULL, *old = tree->snapshot;
    if (needs_snapshot && !snapshot)
        return;
    if (!pk_journal_swap(chunk_of_snapshot(snapshot), chunk_of_snapshot(old),
                         absorbed ? chunk_of_snapshot(absorbed->snapshot) : NULL)) {
        free_snapshot(snapshot);
        return;
    }
    free_snapshot(old);
    tree->snapshot = snapshot;
    if (absorbed) {
        free_snapshot(absorbed->snapshot);
        absorbed->snapshot = NULL;
    }
}

void pk_journal_taken(pk_tree *tree, pk_tree *taken) {
    if (!tree->snapshot)
        return;
    taken->snapshot = tree->snapshot;
    tree->snapshot = NULL;
    pk_chunk_set_kind(taken->snapshot->chunk, PK_CHUNK_TAKEN);
    pk_journal_tree(tree, NULL);
}

void pk_tree_discard(pk_tree *tree) {
    drop_snapshot(tree);
    pk_tree_free(tree);
}

/* ---- Changes in place ---- */

static bool can_describe(const pk_snapshot *snapshot, const pk_region *region) {
    if (region->has_compact_calls && !snapshot->has_usual_origins)
        return false;
    for (size_t i = 0; PK_UNLIKELY(region->other_calls) && i < snapshot->shape.width; i++)
        if (!snapshot->shape.has_other_calls ||
            !knows_reason(snapshot, region->other_calls[i].origin.reason))
            return false;
    return true;
}

static PK_COLD void add_to_snapshot(pk_tree *tree, const pk_region *region) {
    pk_snapshot *snapshot = tree->snapshot;
    bool appends =
        snapshot && region && region->index + 1 == snapshot->state_count &&
        snapshot->shape.width == tree->width && can_describe(snapshot, region) &&
        state_offset(snapshot, snapshot->state_count + 1) + name_room(region) <= snapshot->names_at;
    if (appends)
        append_state(snapshot, tree, region);
    else
        pk_journal_tree(tree, NULL);
}

void pk_journal_region(pk_tree *tree, const pk_region *region) {
    if (!pk_journal_is_open())
        return;
    pk_snapshot *snapshot = tree->snapshot;
    if (snapshot &&
        (!region || (region->index + 1 < snapshot->state_count && can_describe(snapshot, region))))
        update_state(snapshot, tree, region);
    else
        add_to_snapshot(tree, region);
}

void pk_journal_begun_call(pk_tree *tree, const pk_region *region) {
    const pk_snapshot *snapshot = tree->snapshot;
    size_t index = region->index + 1;
    /* Another thread's reset may have written the state since the call began. */
    if (PK_UNLIKELY(!snapshot || index >= snapshot->state_count ||
                    state_at(snapshot, index)->open + 1 != region->open)) {
        pk_journal_region(tree, region);
        return;
    }
    pk_chunk_store(snapshot->chunk,
                   state_offset(snapshot, index) + offsetof(pk_snapshot_state, opened),
                   state_at(snapshot, index)->writes);
}

void pk_journal_refusal(pk_tree *tree, const pk_region *parent, uint64_t hash) {
    /* A tree's first refusal changes every region's `kept_by`. */
    if (!tree->snapshot || !tree->snapshot->has_own_refusals) {
        pk_journal_tree(tree, NULL);
        return;
    }
    write_refusals(tree->snapshot, &tree->refusals);
    for (const pk_region *region = pk_tree_bucket(tree, hash); region; region = region->same_bucket)
        if (region->hash == hash)
            pk_journal_region(tree, region);
    pk_journal_region(tree, parent);
}
