/* The ring buffer of a counter that overflows: see "MMAP layout" in perf_event_open(2). Its samples
 * hold at most an address, which is where libpapi looks for one. */
#include "pmu.h"

Word map_ring(ring *self, SizeT size, bool overwrites) {
    SizeT data_size = VG_PGROUNDUP(size) - VKI_PAGE_SIZE;
    if (!size || data_size & (data_size - 1) || self->header)
        return -EINVAL;
    Word mapped = result_of(
        VG_(am_mmap_anon_float_client)(VG_PGROUNDUP(size), VKI_PROT_READ | VKI_PROT_WRITE));
    if (mapped < 0)
        return mapped;
    *self = (ring){(void *)mapped, VG_PGROUNDUP(size), .overwrites = overwrites};
    self->header->cap_bit0_is_deprecated = true;
    self->header->data_offset = VKI_PAGE_SIZE;
    self->header->data_size = data_size;
    return mapped;
}

static bool write_record(ring *self, uint32_t type, const uint64_t *words, SizeT count) {
    union {
        struct perf_event_header header;
        uint64_t word;
    } first = {{type, PERF_RECORD_MISC_USER, (uint16_t)((1 + count) * sizeof *words)}};
    SizeT capacity = self->size - VKI_PAGE_SIZE;
    uint64_t head = self->header->data_head, *data = (void *)((char *)self->header + VKI_PAGE_SIZE);
    if (!self->overwrites && head + first.header.size - self->header->data_tail > capacity)
        return false;
    for (SizeT i = 0; i <= count; i++, head += sizeof *data)
        data[head % capacity / sizeof *data] = i ? words[i - 1] : first.word;
    self->header->data_head = head;
    return true;
}

bool write_sample(ring *self, const counter *source, Addr address) {
    if (self->size <= VKI_PAGE_SIZE || !is_writable((Addr)self->header, self->size))
        return true;
    if (self->unreported_losses &&
        write_record(self, PERF_RECORD_LOST, (uint64_t[]){source->id, self->unreported_losses}, 2))
        self->unreported_losses = 0;
    bool fits =
        !self->unreported_losses &&
        write_record(self, PERF_RECORD_SAMPLE, &(uint64_t){address}, source->samples_address);
    self->unreported_losses += !fits;
    return fits;
}
