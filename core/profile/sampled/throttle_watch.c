/* Noticing that the kernel throttled an event that sends signals. A throttled event stops counting,
 * and the kernel says so only in a ring buffer, so the event gets a small one. */
#include "sampled.h"

#include <unistd.h>

void pk_watch_throttles(pk_throttle_watch *self, int descriptor) {
    *self = (pk_throttle_watch){0};
    pk_ring_map(&self->ring, descriptor, (size_t)getpagesize(),
                PK_RING_PREFAULT | PK_RING_OVERWRITE);
}

void pk_count_throttles(pk_throttle_watch *self) {
    pk_perf_ring *ring = &self->ring;
    if (!ring->control)
        return;
    uint64_t head = pk_ring_head(ring);
    /* If signals were blocked for long, the ring has been overwritten. Those samples are lost. */
    for (; ring->next < head && head - ring->next < ring->bytes / 2; pk_ring_advance(ring))
        self->throttles += pk_ring_header(ring).type == PERF_RECORD_THROTTLE;
    ring->next = head;
}

void pk_end_throttle_watch(pk_throttle_watch *self) {
    pk_ring_unmap(&self->ring);
}
