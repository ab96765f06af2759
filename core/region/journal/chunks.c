/* Space in the journal's files, and the table of contents that says which chunks count. */
#include "journal.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Chunks are PK_SMALLEST_CHUNK times a power of two. */
enum { SIZE_CLASSES = 21, SMALLEST_EXTENT = 32 << 10, LARGE_JOURNAL = 1 << 20 };

/* Guarded by PK_LOCK_JOURNAL. */
static struct journal_space {
    pk_journal_file *files[PK_JOURNAL_FILES];
    size_t file_count;
    size_t size, used, last_extent; /* the last is an offset */
    uint64_t serial;
    pk_journal_chunk header;
    pk_journal_chunk *tables[2]; /* the table of contents, and the chunk for the next one */
    pk_journal_chunk *listed, *unused[SIZE_CLASSES];
    size_t listed_count;
    pk_journal_chunk *texts[PK_TEXT_KINDS]; /* guarded by PK_LOCK_REGIONS */
} journal;

static atomic_bool journal_failed;

bool pk_journal_is_open(void) {
    return journal.file_count;
}

bool pk_journal_has_failed(void) {
    return journal_failed;
}

void pk_journal_store(size_t at, uint32_t number) {
    pk_chunk_store(&journal.header, at, number);
}

void pk_journal_fail(int error) {
    if (!atomic_exchange(&journal_failed, true))
        pk_journal_store(offsetof(pk_journal_header, failure), (uint32_t)error);
}

/* ---- Space ---- */

static size_t whole_pages(size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

size_t pk_first_extent_size(void) {
    return whole_pages(SMALLEST_EXTENT);
}

static int add_extent(size_t needed) {
    size_t size = needed > SMALLEST_EXTENT ? needed : SMALLEST_EXTENT;
    size = whole_pages(size > journal.size / 4 ? size : journal.size / 4);
    for (size_t i = 0; i < journal.file_count; i++) {
        int error = pk_journal_file_grow(journal.files[i], journal.size, size);
        if (error)
            return error;
    }
    journal.used = journal.last_extent = journal.size;
    journal.size += size;
    return 0;
}

static void carve_chunk(pk_journal_chunk *chunk, size_t size) {
    chunk->listing = (pk_listing){.offset = (uint32_t)journal.used, .size = (uint32_t)size};
    for (size_t i = 0; i < journal.file_count; i++) {
        const pk_journal_file *file = journal.files[i];
        char *extent = file->extents[file->extent_count - 1].start;
        chunk->copies[i] = extent + (journal.used - journal.last_extent);
    }
    journal.used += size;
}

static size_t size_class_of(size_t size) {
    size_t size_class = 0;
    while (size_class + 1 < SIZE_CLASSES && (size_t)PK_SMALLEST_CHUNK << size_class < size)
        size_class++;
    return size_class;
}

static int find_chunk(size_t least, pk_journal_chunk **found) {
    size_t size_class = size_class_of(least), size = (size_t)PK_SMALLEST_CHUNK << size_class;
    if (size < least)
        return EFBIG;
    *found = journal.unused[size_class];
    if (*found) {
        journal.unused[size_class] = (*found)->next;
        return 0;
    }
    int error = journal.size - journal.used < size ? add_extent(size) : 0;
    if (error)
        return error;
    *found = calloc(1, sizeof **found);
    if (!*found)
        return ENOMEM;
    carve_chunk(*found, size);
    return 0;
}

static pk_journal_chunk *take_chunk(size_t least) {
    pk_journal_chunk *chunk = NULL;
    int error = journal_failed ? 0 : find_chunk(least, &chunk);
    if (error)
        pk_journal_fail(error);
    return chunk;
}

/* MADV_DONTNEED on a shared mapping frees resident memory, and the file keeps the bytes. */
static void release_pages_of(char *start, size_t size) {
    size_t page = whole_pages(1), skipped = -(uintptr_t)start % page;
    if (size >= skipped + page)
        madvise(start + skipped, (size - skipped) / page * page, MADV_DONTNEED);
}

static void give_back_chunk(pk_journal_chunk *chunk) {
    if (!chunk)
        return;
    size_t size = chunk->listing.size, size_class = size_class_of(size);
    for (size_t i = 0; size >= SMALLEST_EXTENT && i < journal.file_count; i++)
        release_pages_of(chunk->copies[i], size);
    chunk->next = journal.unused[size_class];
    journal.unused[size_class] = chunk;
}

void pk_journal_release_pages(void) {
    pk_lock(PK_LOCK_JOURNAL);
    for (size_t i = 0; journal.size >= LARGE_JOURNAL && i < journal.file_count; i++) {
        const pk_journal_file *file = journal.files[i];
        for (size_t extent = 0; extent < file->extent_count; extent++)
            release_pages_of(file->extents[extent].start, file->extents[extent].size);
    }
    pk_unlock(PK_LOCK_JOURNAL);
}

/* Writes the head of a chunk whose fixed bytes are in place. */
static void seal_chunk(const pk_journal_chunk *chunk, size_t fixed_size) {
    size_t padded = pk_whole_words(fixed_size);
    pk_chunk_head head = {.serial = chunk->listing.serial, .fixed_size = (uint32_t)fixed_size};
    pk_chunk_write(chunk, sizeof head + fixed_size, &(uint64_t){0}, padded - fixed_size);
    head.check = pk_checksum(head.serial, chunk->copies[0] + sizeof head, padded);
    pk_chunk_write(chunk, 0, &head, sizeof head);
}

pk_journal_chunk *pk_chunk_create(pk_chunk_kind kind, size_t size, const void *fixed,
                                  size_t fixed_size) {
    pk_lock(PK_LOCK_JOURNAL);
    pk_journal_chunk *chunk = take_chunk(size);
    uint64_t serial = ++journal.serial;
    pk_unlock(PK_LOCK_JOURNAL);
    if (!chunk)
        return NULL;
    chunk->listing.serial = serial;
    chunk->listing.kind = kind;
    pk_chunk_write(chunk, sizeof(pk_chunk_head), fixed, fixed_size);
    seal_chunk(chunk, fixed_size);
    return chunk;
}

/* ---- The table of contents ---- */

static void publish_contents(void) {
    pk_journal_chunk *table = journal.tables[1];
    size_t at = sizeof(pk_chunk_head);
    for (const pk_journal_chunk *chunk = journal.listed; chunk; chunk = chunk->next) {
        pk_chunk_write(table, at, &chunk->listing, sizeof chunk->listing);
        at += sizeof chunk->listing;
    }
    table->listing.serial = ++journal.serial;
    seal_chunk(table, at - sizeof(pk_chunk_head));
    pk_journal_store(offsetof(pk_journal_header, contents), table->listing.offset);
    journal.tables[1] = journal.tables[0];
    journal.tables[0] = table;
}

/* Both tables grow together, so that dropping a chunk never needs room. */
static bool make_room_to_list(size_t count) {
    size_t size = sizeof(pk_chunk_head) + count * sizeof(pk_listing);
    pk_journal_chunk *present = journal.tables[0], *spare = journal.tables[1];
    if (present && size <= present->listing.size)
        return true;
    pk_journal_chunk *first = take_chunk(size), *second = first ? take_chunk(size) : NULL;
    if (!second) {
        give_back_chunk(first);
        return false;
    }
    journal.tables[0] = first;
    journal.tables[1] = second;
    publish_contents();
    give_back_chunk(present);
    give_back_chunk(spare);
    return true;
}

static void list_chunk(pk_journal_chunk *chunk) {
    if (!chunk)
        return;
    chunk->previous = NULL;
    chunk->next = journal.listed;
    if (chunk->next)
        chunk->next->previous = chunk;
    journal.listed = chunk;
    journal.listed_count++;
}

static void unlist_chunk(const pk_journal_chunk *chunk) {
    if (!chunk)
        return;
    *(chunk->previous ? &chunk->previous->next : &journal.listed) = chunk->next;
    if (chunk->next)
        chunk->next->previous = chunk->previous;
    journal.listed_count--;
}

bool pk_journal_swap(pk_journal_chunk *added, pk_journal_chunk *dropped,
                     pk_journal_chunk *also_dropped) {
    if (!added && !dropped && !also_dropped)
        return true;
    pk_lock(PK_LOCK_JOURNAL);
    bool fits = !added || make_room_to_list(journal.listed_count + 1);
    if (fits) {
        list_chunk(added);
        unlist_chunk(dropped);
        unlist_chunk(also_dropped);
        publish_contents();
        give_back_chunk(dropped);
        give_back_chunk(also_dropped);
    } else {
        give_back_chunk(added);
    }
    pk_unlock(PK_LOCK_JOURNAL);
    return fits;
}

void pk_chunk_set_kind(pk_journal_chunk *chunk, pk_chunk_kind kind) {
    pk_lock(PK_LOCK_JOURNAL);
    chunk->listing.kind = kind;
    pk_unlock(PK_LOCK_JOURNAL);
}

static void replace_text(pk_chunk_kind kind, const pk_text *text) {
    size_t size = sizeof(pk_chunk_head) + pk_whole_words(text->length);
    if (text->failed)
        pk_journal_fail(ENOMEM);
    pk_journal_chunk *chunk =
        text->length ? pk_chunk_create(kind, size, text->bytes, text->length) : NULL;
    if ((chunk || !text->length) && pk_journal_swap(chunk, journal.texts[kind], NULL))
        journal.texts[kind] = chunk;
}

void pk_journal_put_text(pk_chunk_kind kind, pk_text *text) {
    if (pk_journal_is_open())
        replace_text(kind, text);
    free(text->bytes);
}

/* ---- Beginning and forking ---- */

void pk_journal_open(pk_journal_file files[PK_JOURNAL_FILES], int64_t loaded_ns,
                     int64_t opened_unix_ns) {
    pk_journal_header header = {.version = PK_JOURNAL_VERSION,
                                .loaded_ns = loaded_ns,
                                .writer = pk_own_identity(),
                                .opened_unix_ns = opened_unix_ns,
                                .opened_ns = papikit_real_ns()};
    memcpy(header.magic, PK_JOURNAL_MAGIC, sizeof header.magic);
    pk_lock(PK_LOCK_JOURNAL);
    for (size_t i = 0; i < PK_JOURNAL_FILES; i++)
        if (files[i].extent_count)
            journal.files[journal.file_count++] = &files[i];
    if (journal.file_count) {
        journal.size = pk_first_extent_size();
        carve_chunk(&journal.header, PK_SMALLEST_CHUNK);
        pk_chunk_write(&journal.header, 0, &header, sizeof header);
        make_room_to_list(0);
    }
    pk_unlock(PK_LOCK_JOURNAL);
}

static void free_chunks(pk_journal_chunk *chunk) {
    while (chunk) {
        pk_journal_chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
}

void pk_journal_forked(void) {
    free_chunks(journal.listed);
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        free_chunks(journal.unused[i]);
    free(journal.tables[0]);
    free(journal.tables[1]);
    journal = (struct journal_space){0};
    journal_failed = false;
}
