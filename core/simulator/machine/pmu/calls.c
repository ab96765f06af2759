/* Reading and controlling counters: read, readv, ioctl and prctl. */
#include "pmu.h"

enum { DISABLE_OWN_EVENTS = 31, ENABLE_OWN_EVENTS }; /* PR_TASK_PERF_EVENTS_DISABLE and _ENABLE */

/* ---- read and readv ---- */

static void tell_command_of(counter *self) {
    pmu->counters_read += !self->has_been_read;
    pmu->lacking_kernel_mode += !self->has_been_read && self->wants_kernel_mode;
    pmu->begun_cold += !self->has_been_read && self->began_cold;
    self->has_been_read = true;
}

/* No counter ever waits for another, so it has run for all the time that it was enabled. */
static uint64_t *put_times(uint64_t *next, uint64_t format, const counter *self) {
    enum { CYCLES_A_NS = SIM_CYCLES_A_SECOND / 1000000000 };
    if (!(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)))
        return next;
    uint64_t ns = (lifetime_count(self).cycles + CYCLES_A_NS - 1) / CYCLES_A_NS;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        *next++ = ns;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        *next++ = ns;
    return next;
}

/* NULL if the kernel's event cannot be read here. */
static uint64_t *put_value(uint64_t *next, uint64_t format, counter *self) {
    uint64_t lost = self->lost;
    if (!self->is_kernels) {
        *next = lifetime_count(self).events - self->reset_at;
        tell_command_of(self);
    } else if (!read_kernel_event(self, next, &lost)) {
        return NULL;
    }
    next = format & PERF_FORMAT_GROUP ? next + 1 : put_times(next + 1, format, self);
    if (format & PERF_FORMAT_ID)
        *next++ = self->id;
    if (format & FORMAT_LOST)
        *next++ = lost;
    return next;
}

static Word read_values(counter *self, Addr buffer, SizeT room) {
    uint64_t format = self->read_format, *next = (uint64_t *)buffer, members = 0;
    bool is_group = format & PERF_FORMAT_GROUP;
    drop_closed_members(self);
    EACH_MEMBER(member, self)
    members += is_group || member == self;
    SizeT size =
        sizeof *next * (is_group + !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
                        !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING) +
                        members * (1 + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST)));
    if (room < size)
        return -ENOSPC;
    if (!is_writable(buffer, size))
        return -EFAULT;
    if (is_group) {
        *next = members;
        next = put_times(next + 1, format, counter_at(self->leader));
    }
    EACH_MEMBER(member, self)
    if (next && (is_group || member == self))
        next = put_value(next, format, member);
    return next ? (Word)size : -EIO;
}

/* The kernel makes one read for each buffer, and stops at the first that it does not fill. It skips
 * empty buffers, except at the start. */
static Word read_into_each(counter *self, const struct vki_iovec *buffers, UInt count) {
    enum { MOST_BUFFERS = 1024 }; /* UIO_MAXIOV */
    if (count > MOST_BUFFERS)
        return -EINVAL;
    if (count && !is_readable((Addr)buffers, count * sizeof *buffers))
        return -EFAULT;
    Word total = 0;
    for (const struct vki_iovec *each = buffers; each < buffers + count; each++) {
        SizeT room = each->iov_len;
        if (!room)
            continue;
        Word size =
            total || each == buffers ? read_values(self, (Addr)each->iov_base, room) : -ENOSPC;
        if (size < 0)
            return total ?: size;
        total += size;
        if ((SizeT)size < room)
            break;
    }
    return total;
}

handling answer_counter_read(system_call *read) {
    if (!may_be_counter(read->arguments[0]))
        return BY_VALGRIND;
    LOCK_COUNTERS;
    counter *self = counter_of(read->arguments[0]);
    if (!self || !self->is_answered)
        return BY_VALGRIND;
    UWord place = read->arguments[1], size = read->arguments[2];
    return answer_with(read, read->number == __NR_readv
                                 ? read_into_each(self, (const void *)place, (UInt)size)
                                 : read_values(self, place, size));
}

/* ---- ioctl ---- */

static Word apply(void (*action)(counter *), counter *self, UWord flags) {
    drop_closed_members(self);
    EACH_MEMBER(member, self)
    if (member == self || flags & PERF_IOC_FLAG_GROUP)
        action(member);
    return 0;
}

static Word refresh(counter *self, UWord overflows) {
    Word result = self->is_kernels ? control_kernel_event(self, PERF_EVENT_IOC_REFRESH, overflows)
                  : self->period   ? 0
                                   : -EINVAL;
    if (result)
        return result;
    self->overflows_left += (uint32_t)overflows;
    enable_counter(self);
    return 0;
}

static Word set_period(counter *self, Addr address) {
    if (!is_readable(address, sizeof self->period))
        return -EFAULT;
    uint64_t period = *(const uint64_t *)address;
    if (!self->period || !period || period >> 63)
        return -EINVAL;
    self->period = period;
    self->next_overflow = lifetime_count(self).events + period;
    return 0;
}

static Word give_id(const counter *self, Addr address) {
    if (!is_writable(address, sizeof self->id))
        return -EFAULT;
    *(uint64_t *)address = self->id;
    return 0;
}

static Word control(counter *self, UInt request, UWord argument) {
    switch (request) {
    case PERF_EVENT_IOC_ENABLE:
        return apply(enable_counter, self, argument);
    case PERF_EVENT_IOC_DISABLE:
        return apply(disable_counter, self, argument);
    case PERF_EVENT_IOC_RESET:
        return apply(reset_counter, self, argument);
    case PERF_EVENT_IOC_REFRESH:
        return refresh(self, argument);
    default:
        break;
    }
    if (self->is_kernels)
        return control_kernel_event(self, request, argument);
    if (request == PERF_EVENT_IOC_PERIOD)
        return set_period(self, argument);
    if (request == PERF_EVENT_IOC_ID)
        return give_id(self, argument);
    return refuse_counter(self, SIM_NO_SAMPLING, EINVAL);
}

/* A group that is all the kernel's is left to it. We only note whether it is enabled. */
handling control_counter(system_call *ioctl) {
    UInt request = (UInt)ioctl->arguments[1];
    if (!may_be_counter(ioctl->arguments[0]) || _IOC_TYPE(request) != _IOC_TYPE(PERF_EVENT_IOC_ID))
        return BY_VALGRIND;
    LOCK_COUNTERS;
    counter *self = counter_of(ioctl->arguments[0]);
    if (!self)
        return BY_VALGRIND;
    if (self->is_answered)
        return answer_with(ioctl, control(self, request, ioctl->arguments[2]));
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        control(self, request, ioctl->arguments[2]);
    return BY_VALGRIND;
}

/* ---- prctl ---- */

void control_own_counters(system_call *prctl) {
    UInt option = (UInt)prctl->arguments[0];
    if (!pmu || (option != ENABLE_OWN_EVENTS && option != DISABLE_OWN_EVENTS))
        return;
    LOCK_COUNTERS;
    EACH_COUNTER(each)
    if (each->opening_thread == record_of(prctl->thread)->tid)
        (option == ENABLE_OWN_EVENTS ? enable_counter : disable_counter)(each);
    prctl->result = 0;
}
