/* Mapping perf's ring buffers, and joining the records that wrap round them. */
#include "ring.h"

#include <sys/mman.h>
#include <unistd.h>

bool pk_ring_map(pk_perf_ring *self, int descriptor, size_t bytes, int flags) {
    size_t page = (size_t)getpagesize();
    /* The kernel honours data_tail only in a writable mapping. */
    int access = flags & PK_RING_OVERWRITE ? PROT_READ : PROT_READ | PROT_WRITE;
    int populate = flags & PK_RING_PREFAULT ? MAP_POPULATE : 0;
    char *start = mmap(NULL, page + bytes, access, MAP_SHARED | populate, descriptor, 0);
    if (start == MAP_FAILED)
        return false;
    *self = (pk_perf_ring){.control = (void *)start, .data = start + page, .bytes = bytes};
    /* The first write faults even in a populated mapping. */
    if (access & PROT_WRITE)
        pk_ring_release(self);
    return true;
}

void pk_ring_unmap(pk_perf_ring *self) {
    if (self->control)
        munmap(self->control, (size_t)getpagesize() + self->bytes);
    *self = (pk_perf_ring){0};
}

const void *pk_ring_peek(const pk_perf_ring *self, void *copy, size_t capacity) {
    const char *record = pk_ring_word(self, 0);
    size_t size = pk_ring_header(self).size;
    size_t before_end = (size_t)(self->data + self->bytes - record);
    if (size > capacity)
        size = capacity;
    if (size <= before_end)
        return record;
    memcpy(mempcpy(copy, record, before_end), self->data, size - before_end);
    return copy;
}
