/* A tree's image in the journal. A call changes one state in place, and a new region appends one.
 * Anything else writes a new image, which replaces the old. */
#include "journal.h"

#include <errno.h>
#include <stdlib.h>

typedef struct pk_image {
    pk_journal_chunk *chunk;
    pk_image_shape shape;
    bool has_usual_origins, has_own_refusals;
    const char **reasons;
    size_t reason_count;
    size_t refusals_at, spare_at, names_at; /* offsets in the chunk */
    size_t state_size, state_count;
    uint64_t stamp;
    pk_image_state *draft;
} pk_image;

static void free_image(pk_image *image) {
    if (!image)
        return;
    free(image->reasons);
    free(image->draft);
    free(image);
}

static size_t state_offset(const pk_image *image, size_t index) {
    return image->spare_at + (1 + index) * image->state_size;
}

static const pk_image_state *state_at(const pk_image *image, size_t index) {
    return (const pk_image_state *)(image->chunk->copies[0] + state_offset(image, index));
}

/* ---- Origins ---- */

/* Reasons last as long as the process, so their addresses tell them apart. */
static uint16_t number_of_reason(const pk_image *image, const char *reason) {
    for (size_t i = 0; i < image->reason_count; i++)
        if (image->reasons[i] == reason)
            return (uint16_t)(i + 1);
    return 0;
}

static bool knows_reason(const pk_image *image, const char *reason) {
    return !reason || number_of_reason(image, reason);
}

static bool learn_reason(pk_image *image, const char *reason) {
    if (knows_reason(image, reason))
        return true;
    const char **reasons = realloc(image->reasons, (image->reason_count + 1) * sizeof *reasons);
    if (!reasons)
        return false;
    image->reasons = reasons;
    reasons[image->reason_count++] = reason;
    return true;
}

static pk_image_origin stored_origin(const pk_image *image, const pk_origin *origin) {
    return (pk_image_origin){origin->source,  origin->domain,
                             origin->quality, origin->level,
                             origin->known,   number_of_reason(image, origin->reason)};
}

/* ---- States ---- */

static PK_COLD void draft_other_calls(pk_image *image, const pk_region *region) {
    size_t width = image->shape.width;
    pk_image_tally *tallies = (pk_image_tally *)(image->draft->plain + width);
    memset(tallies, 0, width * sizeof *tallies);
    for (size_t i = 0; region->other_calls && i < width; i++) {
        const pk_tally *tally = &region->other_calls[i];
        tallies[i] =
            (pk_image_tally){stored_origin(image, &tally->origin), tally->total, tally->self};
    }
}

static void draft_state(pk_image *image, const pk_tree *tree, const pk_region *region) {
    pk_image_state *draft = image->draft;
    if (PK_UNLIKELY(!region)) {
        memset(draft, 0, image->state_size);
        draft->refused_calls = tree->refused.calls;
        draft->refused_causes = (uint16_t)tree->refused.causes;
        draft->open = tree->open_refused;
        return;
    }
    *draft = (pk_image_state){.index = region->index + 1,
                              .parent = region->parent ? region->parent->index + 1 : 0,
                              .kept_by = region->kept_by,
                              .hash = region->hash,
                              .calls = region->calls,
                              .elapsed_ns = region->elapsed_ns,
                              .discarded_calls = region->discarded.calls,
                              .refused_calls = region->refused.calls,
                              .discarded_causes = (uint16_t)region->discarded.causes,
                              .refused_causes = (uint16_t)region->refused.causes,
                              .open = region->open,
                              .has_plain_calls = region->has_plain_calls,
                              .plain_enabled = region->plain_enabled};
    for (size_t i = 0; i < image->shape.width; i++)
        draft->plain[i] = region->plain[i];
    if (PK_UNLIKELY(image->shape.has_other_calls))
        draft_other_calls(image, region);
}

static void stamp_draft(pk_image *image, uint32_t earlier_writes) {
    pk_image_state *draft = image->draft;
    draft->stamp = ++image->stamp;
    draft->opened = earlier_writes;
    draft->writes = earlier_writes + 1;
    draft->check = pk_state_checksum(image->chunk->listing.serial, draft, image->state_size);
}

/* The spare state is written first, so that one of the two is whole wherever the process dies. */
static void update_state(pk_image *image, const pk_tree *tree, const pk_region *region) {
    draft_state(image, tree, region);
    size_t at = state_offset(image, image->draft->index);
    stamp_draft(image, state_at(image, image->draft->index)->writes);
    pk_chunk_write(image->chunk, image->spare_at, image->draft, image->state_size);
    pk_chunk_write(image->chunk, at, image->draft, image->state_size);
}

static size_t name_room(const pk_region *region) {
    return strlen(region->name) + sizeof(pk_name_length);
}

static void append_state(pk_image *image, const pk_tree *tree, const pk_region *region) {
    if (region) {
        pk_name_length length = (pk_name_length)strlen(region->name);
        image->names_at -= name_room(region);
        pk_chunk_write(image->chunk, image->names_at, region->name, length);
        pk_chunk_write(image->chunk, image->names_at + length, &length, sizeof length);
    }
    draft_state(image, tree, region);
    stamp_draft(image, 0);
    pk_chunk_write(image->chunk, state_offset(image, image->state_count++), image->draft,
                   image->state_size);
    pk_chunk_store(image->chunk, offsetof(pk_chunk_head, states), (uint32_t)image->state_count);
}

static void write_refusals(const pk_image *image, const pk_refusals *refusals) {
    const pk_journal_chunk *chunk = image->chunk;
    size_t at = image->refusals_at;
    pk_chunk_write(chunk, at + offsetof(pk_image_refusals, filter), refusals->filter,
                   sizeof refusals->filter);
    pk_chunk_store(chunk, at + offsetof(pk_image_refusals, causes), refusals->causes);
    pk_chunk_store(chunk, at + offsetof(pk_image_refusals, trees), refusals->trees);
}

/* ---- New images ---- */

static bool choose_shape(pk_image *image, const pk_tree *tree) {
    image->shape = (pk_image_shape){.thread = tree->thread,
                                    .thread_count = tree->thread_count,
                                    .width = (uint16_t)tree->width,
                                    .has_refusals = tree->refusals.causes != 0};
    memcpy(image->shape.thread_name, tree->thread_name, sizeof tree->thread_name);
    image->has_usual_origins = tree->usual;
    image->has_own_refusals = tree->refusals.own;
    bool learnt = true;
    for (size_t event = 0; tree->usual && event < tree->width; event++) {
        image->has_usual_origins &= tree->usual[event].known;
        learnt &= learn_reason(image, tree->usual[event].reason);
    }
    for (size_t i = 0; i < tree->count; i++) {
        const pk_tally *other_calls = tree->regions[i]->other_calls;
        image->shape.has_other_calls |= other_calls != NULL;
        for (size_t event = 0; other_calls && event < tree->width; event++)
            learnt &= learn_reason(image, other_calls[event].origin.reason);
    }
    image->state_size = pk_state_size(tree->width, image->shape.has_other_calls);
    image->draft = calloc(1, image->state_size);
    return learnt && image->draft;
}

static pk_text fixed_bytes_of(const pk_image *image, const pk_tree *tree) {
    pk_text fixed = {0};
    pk_text_append(&fixed, (const char *)&image->shape, sizeof image->shape);
    for (size_t event = 0; event < tree->width; event++) {
        pk_image_origin origin = {0};
        if (tree->usual)
            origin = stored_origin(image, &tree->usual[event]);
        pk_text_append(&fixed, (const char *)&origin, sizeof origin);
    }
    for (size_t i = 0; i < image->reason_count; i++)
        pk_text_append(&fixed, image->reasons[i], strlen(image->reasons[i]) + 1);
    return fixed;
}

static bool create_chunk_for(pk_image *image, const pk_tree *tree) {
    pk_text fixed = fixed_bytes_of(image, tree);
    image->refusals_at = sizeof(pk_chunk_head) + pk_whole_words(fixed.length);
    image->spare_at =
        image->refusals_at + (image->shape.has_refusals ? sizeof(pk_image_refusals) : 0);
    size_t size = state_offset(image, tree->count + 1);
    for (size_t i = 0; i < tree->count; i++)
        size += name_room(tree->regions[i]);
    if (!fixed.failed)
        image->chunk = pk_chunk_create(PK_CHUNK_TREE, size, fixed.bytes, fixed.length);
    free(fixed.bytes);
    return image->chunk;
}

/* NULL if there is no room, in memory or in the journal. */
static pk_image *new_image(const pk_tree *tree) {
    pk_image *image = pk_journal_has_failed() ? NULL : calloc(1, sizeof *image);
    if (!image || !choose_shape(image, tree) || !create_chunk_for(image, tree)) {
        pk_journal_fail(ENOMEM);
        free_image(image);
        return NULL;
    }
    image->names_at = image->chunk->listing.size;
    if (image->shape.has_refusals)
        write_refusals(image, &tree->refusals);
    append_state(image, tree, NULL);
    for (size_t i = 0; i < tree->count; i++)
        append_state(image, tree, tree->regions[i]);
    return image;
}

static pk_journal_chunk *chunk_of_image(const pk_image *image) {
    return image ? image->chunk : NULL;
}

/* A forked child has no journal yet, and its parent's chunks are gone. */
static void drop_image(pk_tree *tree) {
    if (pk_journal_is_open())
        pk_journal_swap(NULL, chunk_of_image(tree->image), NULL);
    free_image(tree->image);
    tree->image = NULL;
}

/* With no room for a new image, the old one stays, and its regions are still kept up to date. */
void pk_journal_tree(pk_tree *tree, pk_tree *absorbed) {
    if (!pk_journal_is_open())
        return;
    bool needs_image = !pk_tree_is_empty(tree);
    pk_image *image = needs_image ? new_image(tree) : NULL, *old = tree->image;
    if (needs_image && !image)
        return;
    if (!pk_journal_swap(chunk_of_image(image), chunk_of_image(old),
                         absorbed ? chunk_of_image(absorbed->image) : NULL)) {
        free_image(image);
        return;
    }
    free_image(old);
    tree->image = image;
    if (absorbed) {
        free_image(absorbed->image);
        absorbed->image = NULL;
    }
}

void pk_journal_taken(pk_tree *tree, pk_tree *taken) {
    if (!tree->image)
        return;
    taken->image = tree->image;
    tree->image = NULL;
    pk_chunk_set_kind(taken->image->chunk, PK_CHUNK_TAKEN);
    pk_journal_tree(tree, NULL);
}

void pk_tree_discard(pk_tree *tree) {
    drop_image(tree);
    pk_tree_free(tree);
}

/* ---- Changes in place ---- */

static bool can_describe(const pk_image *image, const pk_region *region) {
    if (region->has_plain_calls && !image->has_usual_origins)
        return false;
    for (size_t i = 0; PK_UNLIKELY(region->other_calls) && i < image->shape.width; i++)
        if (!image->shape.has_other_calls ||
            !knows_reason(image, region->other_calls[i].origin.reason))
            return false;
    return true;
}

static PK_COLD void add_to_image(pk_tree *tree, const pk_region *region) {
    pk_image *image = tree->image;
    bool appends =
        image && region && region->index + 1 == image->state_count &&
        image->shape.width == tree->width && can_describe(image, region) &&
        state_offset(image, image->state_count + 1) + name_room(region) <= image->names_at;
    if (appends)
        append_state(image, tree, region);
    else
        pk_journal_tree(tree, NULL);
}

void pk_journal_region(pk_tree *tree, const pk_region *region) {
    if (!pk_journal_is_open())
        return;
    pk_image *image = tree->image;
    if (image &&
        (!region || (region->index + 1 < image->state_count && can_describe(image, region))))
        update_state(image, tree, region);
    else
        add_to_image(tree, region);
}

void pk_journal_begun_call(pk_tree *tree, const pk_region *region) {
    const pk_image *image = tree->image;
    size_t index = region->index + 1;
    /* Another thread's reset may have written the state since the call began. */
    if (PK_UNLIKELY(!image || index >= image->state_count ||
                    state_at(image, index)->open + 1 != region->open)) {
        pk_journal_region(tree, region);
        return;
    }
    pk_chunk_store(image->chunk, state_offset(image, index) + offsetof(pk_image_state, opened),
                   state_at(image, index)->writes);
}

void pk_journal_refusal(pk_tree *tree, const pk_region *parent, uint64_t hash) {
    /* A tree's first refusal changes every region's `kept_by`. */
    if (!tree->image || !tree->image->has_own_refusals) {
        pk_journal_tree(tree, NULL);
        return;
    }
    write_refusals(tree->image, &tree->refusals);
    for (const pk_region *region = pk_tree_bucket(tree, hash); region; region = region->same_bucket)
        if (region->hash == hash)
            pk_journal_region(tree, region);
    pk_journal_region(tree, parent);
}
