/* Copying a journal's chunks while its writer may be changing them. The file is read and never
 * mapped, so one that shrinks gives a short read instead of SIGBUS. */
#include "reader.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum { TRIES_A_SNAPSHOT = 16, TRIES_A_JOURNAL = 1000, PATIENCE_MS = 2000 };

/* How a copy came out, best first. */
typedef enum copy_quality {
    COPY_OF_AN_INSTANT,
    COPY_BLURRED, /* each state is whole, but some are later than others */
    COPY_TORN,
    COPY_OF_ANOTHER_CHUNK
} copy_quality;

static bool read_exactly(int file, void *bytes, size_t size, size_t offset) {
    return TEMP_FAILURE_RETRY(pread(file, bytes, size, (off_t)offset)) == (ssize_t)size;
}

pk_span pk_fixed_bytes(const pk_chunk_copy *chunk) {
    const pk_chunk_head *head = (const pk_chunk_head *)chunk->bytes;
    return (pk_span){chunk->bytes + sizeof *head, head->fixed_size};
}

static bool is_sealed(const pk_chunk_head *head, size_t size) {
    size_t padded = pk_whole_words(head->fixed_size);
    return padded <= size - sizeof *head &&
           pk_checksums_agree(head->check, pk_checksum(head->serial, head + 1, padded));
}

/* ---- Snapshots ---- */

bool pk_view_snapshot(const pk_chunk_copy *chunk, pk_snapshot_view *view) {
    pk_span fixed = pk_fixed_bytes(chunk);
    const pk_snapshot_shape *shape = (const pk_snapshot_shape *)fixed.start;
    if (fixed.length < sizeof *shape || shape->width > PK_MAX_EVENTS)
        return false;
    size_t reasons_at = sizeof *shape + shape->width * sizeof(pk_snapshot_origin);
    size_t state_size = pk_state_size(shape->width, shape->has_other_calls);
    size_t state_count = ((const pk_chunk_head *)chunk->bytes)->states;
    size_t refusals_at = sizeof(pk_chunk_head) + pk_whole_words(fixed.length);
    size_t spare_at = refusals_at + (shape->has_refusals ? sizeof(pk_snapshot_refusals) : 0);
    size_t names_at = spare_at + (1 + state_count) * state_size;
    if (reasons_at > fixed.length || !state_count || names_at > chunk->listing.size)
        return false;
    *view = (pk_snapshot_view){.shape = shape,
                               .usual = (const pk_snapshot_origin *)(shape + 1),
                               .reasons = {fixed.start + reasons_at, fixed.length - reasons_at},
                               .spare = chunk->bytes + spare_at,
                               .states = chunk->bytes + spare_at + state_size,
                               .state_size = state_size,
                               .state_count = state_count,
                               .names = {chunk->bytes + names_at, chunk->listing.size - names_at}};
    if (shape->has_refusals)
        view->refusals = (const pk_snapshot_refusals *)(chunk->bytes + refusals_at);
    return true;
}

static bool state_is_whole(const pk_snapshot_view *view, uint64_t serial,
                           const pk_snapshot_state *state) {
    return pk_checksums_agree(state->check, pk_state_checksum(serial, state, view->state_size));
}

/* Finishes the update that the writer was in the middle of. */
static void apply_spare_state(const pk_snapshot_view *view, uint64_t serial) {
    const pk_snapshot_state *spare = (const pk_snapshot_state *)view->spare;
    if (!state_is_whole(view, serial, spare) || spare->index >= view->state_count)
        return;
    pk_snapshot_state *state = pk_state_in(view, spare->index);
    if (!state_is_whole(view, serial, state) || state->stamp < spare->stamp)
        memcpy(state, spare, view->state_size);
}

static copy_quality settle_snapshot(const pk_chunk_copy *chunk) {
    pk_snapshot_view view;
    if (!pk_view_snapshot(chunk, &view))
        return COPY_TORN;
    apply_spare_state(&view, chunk->listing.serial);
    uint64_t latest = 0;
    uint32_t writes = 0;
    for (size_t i = 0; i < view.state_count; i++) {
        const pk_snapshot_state *state = pk_state_in(&view, i);
        if (!state_is_whole(&view, chunk->listing.serial, state))
            return COPY_TORN;
        writes += state->writes;
        if (state->stamp > latest)
            latest = state->stamp;
    }
    return pk_checksums_agree(writes, (uint32_t)latest) ? COPY_OF_AN_INSTANT : COPY_BLURRED;
}

/* ---- Chunks ---- */

static copy_quality copy_chunk_once(int file, const pk_chunk_copy *chunk) {
    const pk_chunk_head *head = (const pk_chunk_head *)chunk->bytes;
    uint64_t serial_after; /* The chunk may be reused while its names are being copied. */
    if (!read_exactly(file, chunk->bytes, chunk->listing.size, chunk->listing.offset) ||
        !read_exactly(file, &serial_after, sizeof serial_after, chunk->listing.offset) ||
        head->serial != chunk->listing.serial || serial_after != head->serial ||
        !is_sealed(head, chunk->listing.size))
        return COPY_OF_ANOTHER_CHUNK;
    return chunk->listing.kind < PK_TEXT_KINDS ? COPY_OF_AN_INSTANT : settle_snapshot(chunk);
}

/* A large snapshot of a busy thread may never hold still. Its best copy then serves, in which no
 * region is older than its parent. False if memory has run out. */
static bool copy_chunk(int file, bool live, pk_chunk_copy *chunk) {
    pk_chunk_copy attempt = {chunk->listing, NULL};
    copy_quality quality = COPY_TORN;
    for (int tries = live ? TRIES_A_SNAPSHOT : 1;
         tries && quality != COPY_OF_AN_INSTANT && quality != COPY_OF_ANOTHER_CHUNK; tries--) {
        if (!attempt.bytes) /* NOLINTNEXTLINE(*.UnixAPI): list_chunks() refuses an empty one. */
            attempt.bytes = malloc(chunk->listing.size);
        if (!attempt.bytes)
            return false;
        quality = copy_chunk_once(file, &attempt);
        if (quality == COPY_OF_AN_INSTANT || (quality == COPY_BLURRED && live)) {
            char *earlier = chunk->bytes;
            chunk->bytes = attempt.bytes;
            attempt.bytes = earlier;
        }
    }
    free(attempt.bytes);
    return true;
}

/* ---- The journal ---- */

static int32_t fail_damaged_contents(void) {
    return pk_fail(PAPIKIT_EFORMAT, "the journal is damaged: it has no table of contents");
}

/* Chunks never overlap, so their copies take no more memory than the file's size. */
static int32_t list_chunks(const pk_chunk_head *table, size_t file_size, pk_journal_copy *journal) {
    const pk_listing *listings = (const pk_listing *)(table + 1);
    size_t count = table->fixed_size / sizeof *listings, total = 0;
    for (size_t i = 0; i < count; i++) {
        total += listings[i].size;
        if (listings[i].size < PK_SMALLEST_CHUNK || listings[i].kind > PK_CHUNK_TAKEN ||
            total > file_size)
            return fail_damaged_contents();
    }
    journal->chunks = calloc(count + 1, sizeof *journal->chunks);
    if (!journal->chunks)
        return pk_out_of_memory();
    for (; journal->count < count; journal->count++)
        journal->chunks[journal->count].listing = listings[journal->count];
    return PAPIKIT_OK;
}

static int32_t read_contents(int file, pk_journal_copy *journal) {
    struct stat about;
    pk_chunk_head head;
    if (!pk_read_journal_header(file, &journal->header) ||
        !read_exactly(file, &head, sizeof head, journal->header.contents) ||
        fstat(file, &about) != 0 || about.st_size > PK_LARGEST_JOURNAL ||
        head.fixed_size > about.st_size)
        return fail_damaged_contents();
    size_t size = sizeof head + pk_whole_words(head.fixed_size);
    pk_chunk_head *table = malloc(size);
    if (!table)
        return pk_out_of_memory();
    bool whole =
        read_exactly(file, table, size, journal->header.contents) && is_sealed(table, size);
    int32_t status =
        whole ? list_chunks(table, (size_t)about.st_size, journal) : fail_damaged_contents();
    free(table);
    return status;
}

static int32_t copy_journal_once(int file, bool may_try_again, pk_journal_copy *journal) {
    int32_t status = read_contents(file, journal);
    for (size_t i = 0; !status && i < journal->count; i++) {
        if (!copy_chunk(file, journal->live, &journal->chunks[i]))
            return pk_out_of_memory();
        if (may_try_again && !journal->chunks[i].bytes)
            return PAPIKIT_EFORMAT;
    }
    return status;
}

int32_t pk_copy_journal(int file, pk_journal_copy *journal) {
    *journal = (pk_journal_copy){0};
    if (!pk_read_journal_header(file, &journal->header))
        return pk_fail(PAPIKIT_EFORMAT, "it is not a journal");
    if (journal->header.version != PK_JOURNAL_VERSION)
        return pk_fail(PAPIKIT_EFORMAT, "the journal has version %u, and this release reads %d",
                       journal->header.version, PK_JOURNAL_VERSION);
    journal->live = pk_journal_is_live(file, &journal->header);
    int64_t deadline = papikit_real_ns() + PATIENCE_MS * 1000000LL;
    for (int tries = 1;; tries++) {
        bool may_try_again =
            journal->live && tries < TRIES_A_JOURNAL && papikit_real_ns() < deadline;
        int32_t status = copy_journal_once(file, may_try_again, journal);
        if (status != PAPIKIT_EFORMAT || !may_try_again)
            return status;
        pk_journal_copy_free(journal);
    }
}

void pk_journal_copy_free(pk_journal_copy *journal) {
    while (journal->count)
        free(journal->chunks[--journal->count].bytes);
    free(journal->chunks);
    journal->chunks = NULL;
}
