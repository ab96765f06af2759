/* Noticing that the kernel throttled an event that sends signals. A throttled event stops counting,
 * and the kernel says so only in a ring buffer, so the event gets a small one. */
#include "../profile.h"

#include <sys/mman.h>
#include <unistd.h>

/* Read-only, so that the kernel overwrites old records and never waits for us. */
void pk_watch_throttles(pk_throttle_watch *self, int descriptor) {
    size_t page = (size_t)getpagesize();
    const volatile char *ring = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, descriptor, 0);
    if (ring == MAP_FAILED)
        return;
    /* Take the page faults before counting starts. */
    (void)ring[0];
    (void)ring[page];
    *self = (pk_throttle_watch){.ring = (const void *)ring, .page = page};
}

void pk_count_throttles(pk_throttle_watch *self) {
    if (!self->ring)
        return;
    uint64_t head = __atomic_load_n(&self->ring->data_head, __ATOMIC_ACQUIRE);
    const char *records = (const char *)self->ring + self->page;
    /* If signals were blocked for long, the ring has been overwritten. Those samples are lost. */
    while (self->seen < head && head - self->seen < self->page / 2) {
        const struct perf_event_header *record = (const void *)(records + self->seen % self->page);
        self->throttles += record->type == PERF_RECORD_THROTTLE;
        self->seen += record->size > sizeof *record ? record->size : sizeof *record;
    }
    self->seen = head;
}

void pk_end_throttle_watch(pk_throttle_watch *self) {
    if (self->ring)
        munmap((void *)self->ring, 2 * self->page);
    self->ring = NULL;
}
