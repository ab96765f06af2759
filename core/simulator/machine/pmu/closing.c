/* Following descriptors as they are copied and closed, and freeing a counter after its last. */
#include "pmu.h"

enum { CLOSE_RANGE_ONLY_MARKS = 1 << 2 }; /* CLOSE_RANGE_CLOEXEC */

/* A leader's members go on alone, each as it is itself enabled. */
static void remove_counter(counter *self) {
    if (self->leader == slot_of(self) && self->next && self->is_answered)
        enable_counter(self);
    free_counter(self);
}

void drop_closed_members(const counter *self) {
    for (counter *member = counter_at(self->leader), *next; member; member = next) {
        next = counter_at(member->next);
        if (member->may_be_closed && is_closed(member))
            remove_counter(member);
    }
}

void free_closed_counters(void) {
    EACH_COUNTER(each)
    if (is_closed(each))
        remove_counter(each);
}

static void forget_descriptor(UWord descriptor) {
    counter *closed = counter_of(descriptor);
    set_descriptor(descriptor, NULL);
    if (closed && is_closed(closed))
        remove_counter(closed);
    else if (closed && closed->opener == own_pid() && descriptor_of(closed) < 0)
        closed->may_be_closed = true;
}

void notice_closed_counter(system_call *close) {
    if (!may_be_counter(close->arguments[0]))
        return;
    LOCK_COUNTERS;
    forget_descriptor((UInt)close->arguments[0]);
}

void notice_closed_counters(system_call *close_range) {
    const UWord *arguments = close_range->arguments;
    if (has_failed(close_range) || arguments[2] & CLOSE_RANGE_ONLY_MARKS || !descriptors_end())
        return;
    LOCK_COUNTERS;
    for (UWord at = (UInt)arguments[0]; at <= (UInt)arguments[1] && at < descriptors_end(); at++)
        forget_descriptor(at);
}

void notice_copied_counter(system_call *call) {
    UWord original = (UInt)call->arguments[0], copy = (UWord)call->result;
    UInt command = (UInt)call->arguments[1];
    if (has_failed(call) || copy == original ||
        !(may_be_counter(original) || may_be_counter(copy)) ||
        (call->number == __NR_fcntl && command != VKI_F_DUPFD && command != VKI_F_DUPFD_CLOEXEC))
        return;
    LOCK_COUNTERS;
    forget_descriptor(copy);
    set_descriptor(copy, counter_of(original));
}

void notice_received_counters(system_call *call) {
    if (has_failed(call) || !pmu || !slots_in_use() ||
        (call->number == __NR_recvmsg &&
         !((struct vki_msghdr *)call->arguments[1])->msg_controllen))
        return;
    LOCK_COUNTERS;
    find_descriptors();
}
