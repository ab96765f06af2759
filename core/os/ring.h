/* The one reader of perf's ring buffers: see "MMAP layout" in perf_event_open(2). A position counts
 * the bytes ever written. All but mapping and unmapping is async-signal-safe. */
#ifndef PK_RING_H
#define PK_RING_H

#include "../base/base.h"

#include <linux/perf_event.h>

/* Zero is a ring that is not mapped. A forked child does not inherit the mapping. */
typedef struct pk_perf_ring {
    struct perf_event_mmap_page *control;
    const char *data;
    size_t bytes;
    uint64_t next; /* the position of the first record that has not been consumed */
} pk_perf_ring;

enum {
    PK_RING_PREFAULT = 1, /* takes its page faults now, so that they fall in no measurement */
    PK_RING_OVERWRITE = 2 /* the kernel overwrites old records, and never waits for a release */
};

/* `bytes` is a power of two, and at least a page. False, with errno set, if the kernel refuses. */
PK_INTERNAL bool pk_ring_map(pk_perf_ring *self, int descriptor, size_t bytes, int flags);
PK_INTERNAL void pk_ring_unmap(pk_perf_ring *self);

/* The next record, in one piece. One that wraps round the ring is put in `copy`, cut to fit. */
PK_INTERNAL const void *pk_ring_peek(const pk_perf_ring *self, void *copy, size_t capacity);

/* The position up to which the kernel has written. */
static inline uint64_t pk_ring_head(const pk_perf_ring *self) {
    return __atomic_load_n(&self->control->data_head, __ATOMIC_ACQUIRE);
}

/* The word at an offset in the next record. Words are aligned, so one never wraps. */
static inline const void *pk_ring_word(const pk_perf_ring *self, size_t offset) {
    return self->data + ((self->next + offset) & (self->bytes - 1));
}

static inline struct perf_event_header pk_ring_header(const pk_perf_ring *self) {
    return *(const struct perf_event_header *)pk_ring_word(self, 0);
}

/* The time of a next record that is not a sample, under sample_id_all with the time last. */
static inline uint64_t pk_ring_trailing_time(const pk_perf_ring *self) {
    return *(const uint64_t *)pk_ring_word(self, pk_ring_header(self).size - sizeof(uint64_t));
}

/* Moves past the next record. It always advances, even over one that was overwritten. */
static inline void pk_ring_advance(pk_perf_ring *self) {
    struct perf_event_header header = pk_ring_header(self);
    self->next += header.size > sizeof header ? header.size : sizeof header;
}

/* Lets the kernel reuse the space of the consumed records. */
static inline void pk_ring_release(pk_perf_ring *self) {
    __atomic_store_n(&self->control->data_tail, self->next, __ATOMIC_SEQ_CST);
}

#endif
