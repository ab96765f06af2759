/* An event that sends its own thread a signal at each overflow. */
#include "sampled.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EACH_OVERFLOW_EVENT(event)                                                                 \
    for (struct pk_overflow_event * (event) = self->events; (event) < self->events + self->count;  \
         (event)++)

static bool add_overflow_event(pk_overflows *self, const pk_counter *counter,
                               const struct pk_term *term, int64_t period) {
    /* Try a clock with the kernel included first, so that time in a system call is charged to its
     * caller. That needs permission, so fall back to the modes that were granted. */
    bool is_clock = pk_is_clock(counter->event);
    int32_t modes;
    pk_kernel_domain(counter, &modes);
    pk_descriptor opened = {.number = -1};
    for (int attempt = is_clock ? 0 : 1; opened.number < 0 && attempt < 2; attempt++) {
        struct perf_event_attr attributes =
            pk_term_attributes(term, attempt ? modes : PAPIKIT_DOMAIN_ALL);
        attributes.sample_period = (uint64_t)period;
        attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        opened = pk_perf_descriptor(&attributes, 0, PK_ANY_CPU, -1);
    }
    int descriptor = opened.number;
    if (descriptor < 0)
        return false;
    struct pk_overflow_event *event = &self->events[self->count++];
    *event = (struct pk_overflow_event){opened, .period = period};
    /* A throttled event stops counting. The kernel throttles none of its own events but clocks. */
    if (is_clock || counter->hardware)
        pk_ring_map(&event->ring, descriptor, (size_t)getpagesize(),
                    PK_RING_PREFAULT | PK_RING_OVERWRITE);
    struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
    return fcntl(descriptor, F_SETSIG, self->signal) == 0 &&
           fcntl(descriptor, F_SETOWN_EX, &owner) == 0 && fcntl(descriptor, F_SETFL, O_ASYNC) == 0;
}

bool pk_start_overflows(pk_overflows *self, const pk_counter *counter, const struct pk_term *term,
                        int64_t period, bool varies, int signal) {
    int64_t spread = varies ? period / 4 : 0;
    *self = (pk_overflows){.is_varying = spread > 0, .mean_period = period, .signal = signal};
    if (add_overflow_event(self, counter, term, period - spread) &&
        (!spread || add_overflow_event(self, counter, term, period + spread + 1)) &&
        ioctl(self->events[0].descriptor.number, PERF_EVENT_IOC_ENABLE, 0) == 0)
        return true;
    pk_close_overflows(self, false);
    return false;
}

static void count_throttles(pk_overflows *self, pk_perf_ring *ring) {
    if (!ring->control)
        return;
    uint64_t head = pk_ring_head(ring);
    /* If signals were blocked for long, the ring has been overwritten. Those samples are lost. */
    for (; ring->next < head && head - ring->next < ring->bytes / 2; pk_ring_advance(ring))
        self->throttles += pk_ring_header(ring).type == PERF_RECORD_THROTTLE;
    ring->next = head;
}

/* The drift wanders over a few periods and is drawn back, so the mean period is kept. */
static void choose_next_period(pk_overflows *self) {
    self->drift += self->events[self->running].period - self->mean_period;
    self->random = self->random * 6364136223846793005 + 1442695040888963407;
    double threshold =
        ((double)(self->random >> 40) / (1 << 23) - 1) * 2 * (double)self->mean_period;
    size_t next = (double)self->drift < threshold;
    if (next == self->running)
        return;
    ioctl(self->events[self->running].descriptor.number, PERF_EVENT_IOC_DISABLE, 0);
    ioctl(self->events[next].descriptor.number, PERF_EVENT_IOC_ENABLE, 0);
    self->running = next;
}

bool pk_take_overflow(pk_overflows *self, int descriptor) {
    EACH_OVERFLOW_EVENT (event) {
        if (event->descriptor.number != descriptor)
            continue;
        count_throttles(self, &event->ring);
        if (self->is_varying)
            choose_next_period(self);
        return true;
    }
    return false;
}

bool pk_stop_overflows(pk_overflows *self, pk_reading *total, int64_t *due) {
    self->is_varying = false;
    *total = (pk_reading){0};
    *due = 0;
    EACH_OVERFLOW_EVENT (event) {
        pk_reading reading;
        if (!pk_is_still_ours(event->descriptor) ||
            ioctl(event->descriptor.number, PERF_EVENT_IOC_DISABLE, 0) != 0 ||
            read(event->descriptor.number, &reading, sizeof reading) != sizeof reading)
            return false;
        total->count += reading.count;
        total->enabled += reading.enabled;
        total->running += reading.running;
        *due += reading.count / event->period;
        count_throttles(self, &event->ring);
    }
    return true;
}

void pk_close_overflows(pk_overflows *self, bool inherited) {
    self->is_varying = false;
    EACH_OVERFLOW_EVENT (event) {
        if (!inherited)
            pk_ring_unmap(&event->ring);
        pk_close_descriptors(&event->descriptor, 1);
    }
    self->count = 0;
}
