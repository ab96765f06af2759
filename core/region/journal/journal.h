/* Writing this process's journal: a copy of its trees in a shared mapping, which outlives it.
 * There may be two files with the same bytes, one for a command and one for PAPIKIT_OUTPUT. */
#ifndef PK_JOURNAL_H
#define PK_JOURNAL_H

#include "layout.h"

#include <sys/stat.h>

enum { PK_JOURNAL_FILES = 2, PK_MAX_EXTENTS = 64 };

/* ---- file.c: one file. No descriptor stays open. Failures are given as an errno. ---- */

typedef struct pk_journal_file {
    char *path; /* NULL if there is no such file */
    dev_t device;
    ino_t inode;
    size_t extent_count; /* 0 if it could not be mapped, and is left empty */
    struct pk_extent {
        char *start;
        size_t size;
    } extents[PK_MAX_EXTENTS];
} pk_journal_file;

/* Makes a hidden file in the folder of `path`, and maps its first extent. Without a failure to
 * create it, `self->path` is set even if it could not be mapped. */
PK_INTERNAL int pk_journal_file_create(pk_journal_file *self, const char *path, size_t size);

/* Reserves blocks for one more extent, at `offset`, and maps it. */
PK_INTERNAL int pk_journal_file_grow(pk_journal_file *self, size_t offset, size_t size);
PK_INTERNAL bool pk_journal_file_is_in_place(const pk_journal_file *self);
PK_INTERNAL void pk_journal_file_forget(pk_journal_file *self);

/* A folder's journals are called "regions.PID.TIME.journal", and each adds that name to a list. */
#define PK_JOURNAL_PREFIX "regions."
#define PK_JOURNAL_LIST "journals.list"
PK_INTERNAL int pk_open_journal_list(const char *folder, int flags); /* a descriptor, or -1 */

/* Bytes of the file that are locked: by its writer for as long as it runs, and briefly by a process
 * that is about to replace it. */
typedef enum pk_locked_byte { PK_BYTE_OF_WRITER, PK_BYTE_OF_CLAIM } pk_locked_byte;
PK_INTERNAL int pk_lock_byte(int file, pk_locked_byte byte);

/* False if the file is no journal. */
PK_INTERNAL bool pk_read_journal_header(int file, pk_journal_header *header);
PK_INTERNAL bool pk_journal_is_live(int file, const pk_journal_header *header);
PK_INTERNAL pk_process_identity pk_own_identity(void);

static inline int64_t pk_file_time_ns(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* ---- chunks.c: space in the files, and their table of contents ---- */

typedef struct pk_journal_chunk {
    struct pk_journal_chunk *previous, *next;
    pk_listing listing;
    char *copies[PK_JOURNAL_FILES]; /* NULL past the last file */
} pk_journal_chunk;

/* The size to give pk_journal_file_create(). */
PK_INTERNAL size_t pk_first_extent_size(void);

/* Begins writing to those of the files that are mapped. They stay the caller's. */
PK_INTERNAL void pk_journal_open(pk_journal_file files[PK_JOURNAL_FILES], int64_t loaded_ns,
                                 int64_t opened_unix_ns);
PK_INTERNAL void pk_journal_forked(void);

/* The journal opens before the first thread is registered, so a registered one needs no lock. */
PK_INTERNAL bool pk_journal_is_open(void);

/* Sets a field of the header. */
PK_INTERNAL void pk_journal_store(size_t at, uint32_t number);

/* Once something did not fit, the journal says so to its readers, and grows no more. */
PK_INTERNAL void pk_journal_fail(int error);
PK_INTERNAL bool pk_journal_has_failed(void);

/* A chunk of at least `size` that begins with these fixed bytes. NULL if the journal has failed. */
PK_INTERNAL pk_journal_chunk *pk_chunk_create(pk_chunk_kind kind, size_t size, const void *fixed,
                                              size_t fixed_size);

/* Lists one chunk and frees two, at one instant. Any may be NULL. If `added` cannot be listed, it
 * is freed, nothing else changes, and the result is false. */
PK_INTERNAL bool pk_journal_swap(pk_journal_chunk *added, pk_journal_chunk *dropped,
                                 pk_journal_chunk *also_dropped);
PK_INTERNAL void pk_chunk_set_kind(pk_journal_chunk *chunk, pk_chunk_kind kind);

/* Replaces the text of this kind, if the journal is open, and frees `text`. The caller holds
 * PK_LOCK_REGIONS. */
PK_INTERNAL void pk_journal_put_text(pk_chunk_kind kind, pk_text *text);

/* Takes a large journal's pages out of the process's resident memory. They stay in the file. */
PK_INTERNAL void pk_journal_release_pages(void);

/* Readers see each of these writes after those before it. */
PK_INLINE void pk_chunk_write(const pk_journal_chunk *chunk, size_t at, const void *bytes,
                              size_t size) {
#if defined(__x86_64__)
    atomic_signal_fence(memory_order_seq_cst); /* The processor keeps stores in order. */
#else
    __asm__ volatile("dmb ishst" : : : "memory");
#endif
    for (size_t i = 0; i < PK_JOURNAL_FILES && chunk->copies[i]; i++)
        memcpy(chunk->copies[i] + at, bytes, size);
}

PK_INLINE void pk_chunk_store(const pk_journal_chunk *chunk, size_t at, uint32_t number) {
    for (size_t i = 0; i < PK_JOURNAL_FILES && chunk->copies[i]; i++)
        __atomic_store_n((uint32_t *)(chunk->copies[i] + at), number, __ATOMIC_RELEASE);
}

/* ---- parked.c. Counting is in memory, until a thread next writes to the journal. ---- */

PK_INTERNAL void pk_count_parked_call(void);
PK_INTERNAL void pk_count_resumed_call(void);
PK_INTERNAL void pk_forget_parked_calls(void);
PK_INTERNAL uint32_t pk_parked_calls(void);
PK_INTERNAL void pk_journal_parked_calls(void);

/* ---- snapshot.c: keeping a tree's snapshot up to date. The caller has locked the tree. With no
 * journal, these do nothing. ---- */

/* After a change to one region, or with NULL to the tree's own losses. */
PK_INTERNAL void pk_journal_region(pk_tree *tree, const pk_region *region);

/* The same, but quicker, after only a call on the stack has begun. */
PK_INTERNAL void pk_journal_begun_call(pk_tree *tree, const pk_region *region);

/* After pk_tree_refuse(). */
PK_INTERNAL void pk_journal_refusal(pk_tree *tree, const pk_region *parent, uint64_t hash);

/* After any other change. If `absorbed` was added to the tree, its snapshot goes at the same
 * instant.
 */
PK_INTERNAL PK_COLD void pk_journal_tree(pk_tree *tree, pk_tree *absorbed);

/* After pk_tree_take(). The counts stay in the journal until `taken` is discarded. */
PK_INTERNAL void pk_journal_taken(pk_tree *tree, pk_tree *taken);

/* As pk_tree_free(), for a tree that may have a snapshot. */
PK_INTERNAL void pk_tree_discard(pk_tree *tree);

#endif
