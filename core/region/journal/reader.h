/* Reading journals, whose writers may be running or dead, and whose bytes are not trusted. */
#ifndef PK_JOURNAL_READER_H
#define PK_JOURNAL_READER_H

#include "../../result/result.h"
#include "journal.h"

/* ---- copy.c: copying the chunks out of a file that may be changing ---- */

typedef struct pk_chunk_copy {
    pk_listing listing;
    char *bytes; /* NULL if it could not be read whole */
} pk_chunk_copy;

typedef struct pk_journal_copy {
    pk_journal_header header;
    bool live;
    pk_chunk_copy *chunks;
    size_t count;
} pk_journal_copy;

/* Free it even after a failure. */
PK_INTERNAL int32_t pk_copy_journal(int file, pk_journal_copy *journal);
PK_INTERNAL void pk_journal_copy_free(pk_journal_copy *journal);

PK_INTERNAL pk_span pk_fixed_bytes(const pk_chunk_copy *chunk);

/* The parts of a snapshot. All lie inside its chunk. */
typedef struct pk_snapshot_view {
    const pk_snapshot_shape *shape;
    const pk_snapshot_origin *usual;
    pk_span reasons;
    const pk_snapshot_refusals *refusals; /* or NULL */
    char *spare, *states;
    size_t state_size, state_count;
    pk_span names;
} pk_snapshot_view;

PK_INTERNAL bool pk_view_snapshot(const pk_chunk_copy *chunk, pk_snapshot_view *view);

static inline pk_snapshot_state *pk_state_in(const pk_snapshot_view *view, size_t index) {
    return (pk_snapshot_state *)(view->states + index * view->state_size);
}

/* libFuzzer cannot forge a checksum, but a hostile writer can. */
static inline bool pk_checksums_agree(uint64_t stored, uint64_t computed) {
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    return stored || !computed;
#else
    return stored == computed;
#endif
}

/* ---- decode.c: a snapshot as a tree ---- */

/* What is left to spend on a journal's trees, so that no sum overflows and no result explodes. */
typedef struct pk_allowance {
    int64_t calls, elapsed_ns, path_bytes;
} pk_allowance;

/* Fills an empty tree whose width is set. It borrows its reasons from the chunk. PAPIKIT_EFORMAT,
 * with no message, if the snapshot makes no sense. Free the tree even after a failure. */
PK_INTERNAL int32_t pk_decode_snapshot(const pk_chunk_copy *chunk, pk_allowance *allowance,
                                       pk_tree *tree);

/* ---- result.c ---- */

typedef enum pk_journal_reading {
    PK_READ_AS_IT_IS,   /* open calls are lost if the writer is dead */
    PK_READ_AFTER_EXEC, /* they are lost, though the writer's pid lives on */
    PK_READ_FOR_COMMAND /* likewise, and without the program before an exec, which has its own */
} pk_journal_reading;

/* Who wrote a journal, and when. The times are 0 in one of release 1.1. */
typedef struct pk_journal_run {
    int64_t pid, opened_unix_ns, last_call_unix_ns;
} pk_journal_run;

PK_INTERNAL int32_t pk_read_journal(int file, pk_journal_reading how, papikit_result **result,
                                    pk_journal_run *run);

/* Sums results of regions, which may differ in scope. */
PK_INTERNAL int32_t pk_sum_regions(papikit_result **parts, size_t count, papikit_result **sum);

/* ---- gaps.c ---- */

PK_INTERNAL void pk_add_lost_processes(pk_node *whole, int64_t count, const char *reason);
PK_INTERNAL void pk_add_gaps_of_header(pk_node *whole, const pk_journal_header *header);

/* For the owner of PAPIKIT_OUTPUT=FILE: the files that its descendants have written since then. */
PK_INTERNAL void pk_add_gap_of_descendants(pk_node *whole, const char *path, int64_t since_ns);
PK_INTERNAL int64_t pk_count_descendants_files(const char *path, int64_t since_ns); /* or -1 */

/* ---- ../file.c ---- */

PK_INTERNAL bool pk_has_journals_ending(const char *path);

/* `run` is filled in only for a journal. With `regular_only`, a FIFO is not waited for. */
PK_INTERNAL int32_t pk_load_file(const char *path, bool regular_only, pk_journal_reading how,
                                 papikit_result **result, pk_journal_run *run);

/* ---- ../folder.c. `sum` is left NULL if the folder has had no journal. ---- */

PK_INTERNAL int32_t pk_load_journals(const char *folder, papikit_result **sum);

/* `list` is the command's descriptor of the folder's list, which outlasts its removal; or -1. */
PK_INTERNAL __attribute__((unused)) int32_t pk_load_run_folder(const char *folder, int list,
                                                               papikit_result **sum);
PK_INTERNAL __attribute__((unused)) void pk_empty_run_folder(const char *folder);

#endif
