/* Software events and tracepoints in a group with ours. The program holds the kernel's descriptor.
 * Those that came before our first member are a group in the kernel too, and the rest are alone. */
#include "pmu.h"

Word control_kernel_event(const counter *self, UWord request, UWord argument) {
    return ASK_KERNEL(__NR_ioctl, (UWord)descriptor_of(self), request, argument);
}

static SizeT place_in_kernels_group(const counter *self) {
    SizeT place = 0;
    for (const counter *member = counter_at(self->leader);
         self->is_in_kernels_group && member != self; member = counter_at(member->next))
        place++;
    return place;
}

bool read_kernel_event(const counter *self, uint64_t *count, uint64_t *lost) {
    static uint64_t words[2048]; /* The kernel allows no larger group. */
    uint64_t format = self->read_format;
    SizeT times =
        !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    SizeT extras = !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST);
    bool is_group = format & PERF_FORMAT_GROUP;
    SizeT first = is_group ? 1 + times + place_in_kernels_group(self) * (1 + extras) : 0;
    SizeT last = first + extras + (is_group ? 0 : times);
    Word size = ASK_KERNEL(__NR_read, (UWord)descriptor_of(self), (UWord)words, sizeof words);
    if (size <= (Word)(last * sizeof *words))
        return false;
    *count = words[first];
    *lost = format & FORMAT_LOST ? words[last] : 0;
    return true;
}
