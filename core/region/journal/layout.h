/* The bytes of a journal, in the machine's own byte order.
 *
 * A header points to a table of contents, which lists chunks: a few texts, and a snapshot of each
 * thread's tree. A change of shape fills new chunks and then moves the header's pointer. Only the
 * states of regions change in place, and each has a checksum and, while it changes, a second copy.
 * So the file is whole at every instruction, and a reader can tell when it raced with the writer.
 */
#ifndef PK_JOURNAL_LAYOUT_H
#define PK_JOURNAL_LAYOUT_H

#include "../tree.h"

#include <string.h>

#define PK_JOURNAL_MAGIC "\x89PKJRNL\n"

enum { PK_JOURNAL_VERSION = 1, PK_SMALLEST_CHUNK = 1024, PK_LARGEST_JOURNAL = 1 << 30 };

/* Identifies a process across exec and pid reuse. */
typedef struct pk_process_identity {
    uint64_t boot; /* a hash of the kernel's boot id */
    uint64_t started_ticks;
    int64_t pid;
} pk_process_identity;

typedef struct pk_journal_header {
    char magic[8];
    uint32_t version;
    uint32_t contents;      /* the offset of the table of contents */
    int32_t failure;        /* an errno, once there was no room for something */
    uint32_t lost_children; /* forked children that could not make a journal beside this one */
    uint32_t parked_calls;  /* unfinished calls that wait with their tasks */
    uint32_t unused;
    int64_t loaded_ns; /* when the writer loaded the core, by the clock that stamps files */
    pk_process_identity writer;
    int64_t opened_unix_ns, opened_ns; /* one instant, by CLOCK_REALTIME and papikit_real_ns() */
} pk_journal_header;

/* ---- Chunks ---- */

typedef enum pk_chunk_kind {
    PK_CHUNK_FACTS,   /* a result, as JSON, with the host, environment, rank, losses and notes */
    PK_CHUNK_SETUP,   /* each NUL-ended: events, scope, "descendants" if so, natures, a note */
    PK_CHUNK_NOTES,   /* each ended by a NUL */
    PK_CHUNK_EARLIER, /* a result, as JSON: the regions of this process before an exec */
    PK_TEXT_KINDS,
    PK_CHUNK_TREE = PK_TEXT_KINDS,
    PK_CHUNK_TAKEN /* a tree that a reset has taken, whose open calls are in its successor */
} pk_chunk_kind;

/* Begins every chunk. The `fixed_size` bytes after it never change. */
typedef struct pk_chunk_head {
    uint64_t serial; /* no other chunk of the journal ever has it, and it seeds every checksum */
    uint64_t check;  /* of the fixed bytes, with zeros up to a multiple of 8 */
    uint32_t fixed_size;
    uint32_t states; /* of a snapshot */
} pk_chunk_head;

/* The table of contents is a chunk whose fixed bytes are these, newest first. */
typedef struct pk_listing {
    uint64_t serial;
    uint32_t offset, size, kind, unused;
} pk_listing;

/* ---- Snapshots ----
 *
 * The fixed bytes are a pk_snapshot_shape, the usual origin of each event, and the reasons, each
 * ended by a NUL. Then come a pk_snapshot_refusals if the tree has any, the spare state, and the
 * states: the tree's own, and each region's. Names fill the chunk from its end, each followed by
 * its length. */

typedef struct pk_snapshot_shape {
    int32_t thread;
    uint32_t thread_count;
    uint16_t width;
    uint8_t has_other_calls, has_refusals, unused[4];
    char thread_name[16];
} pk_snapshot_shape;

typedef struct pk_snapshot_origin {
    uint8_t source, domain, quality, level;
    uint8_t known, misdefined;
    uint16_t reason; /* its number from 1, or 0 */
} pk_snapshot_origin;

typedef struct pk_snapshot_accumulator {
    pk_snapshot_origin origin;
    pk_reading total, self;
} pk_snapshot_accumulator;

/* These only grow, so any mixture of their old and new words is sound. */
typedef struct pk_snapshot_refusals {
    uint32_t causes, trees;
    uint64_t filter[PK_COUNT((pk_refusals){0}.filter)];
} pk_snapshot_refusals;

/* Followed by a pk_counts for each event, and then with `has_other_calls` a pk_snapshot_accumulator
 * for each. The states show one instant if their `writes` add up to the latest `stamp`. */
typedef struct pk_snapshot_state {
    uint64_t check;  /* of all from `stamp` on */
    uint32_t opened; /* equal to `writes` if a call has begun since, which `open` lacks */
    uint32_t last_end;
    uint64_t stamp;  /* how many writes the snapshot had had, this one included */
    uint32_t writes; /* how many of those were to this state */
    uint32_t index, parent, kept_by;
    uint64_t hash;
    int64_t calls, elapsed_ns, discarded_calls, refused_calls;
    uint16_t discarded_causes, refused_causes, open, has_compact_calls;
    pk_counts compact_enabled;
    pk_counts compact[];
} pk_snapshot_state;

typedef uint16_t pk_name_length;

PK_INLINE size_t pk_whole_words(size_t bytes) {
    return (bytes + 7) / 8 * 8;
}

PK_INLINE size_t pk_state_size(size_t width, bool has_other_calls) {
    size_t each_event = sizeof(pk_counts) + (has_other_calls ? sizeof(pk_snapshot_accumulator) : 0);
    return sizeof(pk_snapshot_state) + width * each_event;
}

/* `size` is a multiple of 8. */
PK_INLINE uint64_t pk_checksum(uint64_t serial, const void *bytes, size_t size) {
    uint64_t sum = serial ^ size << 40 ^ 0x243f6a8885a308d3U;
    for (size_t at = 0; at < size; at += sizeof sum) {
        uint64_t word;
        memcpy(&word, (const char *)bytes + at, sizeof word);
        sum = ((sum << 29 | sum >> 35) ^ word) * 0x9e3779b97f4a7c15U;
    }
    return sum;
}

PK_INLINE uint64_t pk_state_checksum(uint64_t serial, const pk_snapshot_state *state, size_t size) {
    return pk_checksum(serial, &state->stamp, size - offsetof(pk_snapshot_state, stamp));
}

#endif
