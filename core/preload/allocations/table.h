/* The memory in which every process of a run counts its calls of malloc. The command makes it and
 * adds it up, so no count depends on an orderly exit. */
#ifndef PRELOAD_ALLOCATION_TABLE_H
#define PRELOAD_ALLOCATION_TABLE_H

#include <stdatomic.h>
#include <stdint.h>

/* The table's path: that of the command's memfd, in /proc. */
#define ENV_ALLOCATIONS "PAPIKIT_RUN_ALLOCATIONS"

enum { TABLE_THREADS = 1 << 18, TABLE_PIDS = 1 << 16, TABLE_LOG_WORDS = 1 << 25 };
enum { TOTAL_BYTES, TOTAL_COUNT };

/* Only its thread writes it. It has a cache line to itself. */
typedef struct allocation_record {
    _Alignas(64) int64_t totals[2];
    int32_t pid, tid;
} allocation_record;

/* A process that is still LAUNCHED at the end ran a program whose malloc was not seen. */
enum launch_state { NEVER_LAUNCHED, LAUNCHED, ARRIVED };

enum table_flag {
    TABLE_IS_FULL = 1,
    TABLE_MISSES_NEW = 2,      /* an allocator has its own operator new */
    TABLE_MISSES_HEAP = 4,     /* a runtime has its own heap */
    TABLE_MISSES_MAPPINGS = 8, /* the program maps memory itself */
    TABLE_MISSES_LIBRARY = 16, /* a library is bound straight to the C library's malloc */
    TABLE_IS_SAMPLED = 32      /* the log has only some of the allocations */
};

enum log_kind { LOG_UNFINISHED, LOG_MAPPING, LOG_STACK };

/* For --hotspots. A thread logs its process's mappings before any stack that needs them. */
typedef struct log_entry {
    uint32_t words; /* of the whole entry */
    _Atomic uint32_t kind;
    uint64_t thread; /* its record's position */
    uint64_t data[]; /* a logged_mapping; or a stack's weight, and then its return addresses */
} log_entry;

typedef struct logged_mapping {
    uint64_t start, end, offset;
    uint64_t inode;
    int64_t modified_ns;
    char path[];
} logged_mapping;

typedef struct allocation_table {
    _Atomic uint64_t thread_count, log_words; /* Either may pass its limit. */
    _Atomic uint32_t flags;
    _Atomic uint32_t unseen_shells;       /* of system() and popen(), whose pids are not known */
    int32_t profiled;                     /* TOTAL_BYTES or TOTAL_COUNT; or -1, with no log */
    _Atomic uint8_t launches[TABLE_PIDS]; /* by pid, modulo their number */
    allocation_record threads[TABLE_THREADS];
    uint64_t log[];
} allocation_table;

static inline uint64_t recorded_threads(const allocation_table *table) {
    uint64_t count = table->thread_count;
    return count < TABLE_THREADS ? count : TABLE_THREADS;
}

static inline uint64_t logged_words(const allocation_table *table) {
    uint64_t words = table->profiled < 0 ? 0 : table->log_words;
    return words < TABLE_LOG_WORDS ? words : TABLE_LOG_WORDS;
}

#endif
