/* Overflow: a signal each time a counter passes its period.
 *
 * Once a process has such a counter, each block checks the slice's costs, and ends the slice when
 * one is due. Valgrind looks for signals before it begins the next. */
#include "pmu.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

enum { ASYNC_FLAG = 020000 };                              /* O_ASYNC */
enum { HAS_DATA = 1, HAS_HUNG_UP = 6, QUEUED_SIGIO = -5 }; /* POLL_IN, POLL_HUP and SI_SIGIO */

/* This process's side of a counter that has a period. */
typedef struct watch {
    slot_number slot;
    uint64_t id;
    Int async_descriptor; /* the one that was given O_ASYNC, or -1 */
    ring ring;
    struct watch *next;

    /* In the present time slice, if it counts the running thread: */
    struct watch *next_armed;
    sim_formula formula;
    int64_t events_left;
} watch;

bool checks_for_overflow;

static watch *watches, *armed;
static bool has_armed;    /* in this slice */
static Addr last_checked; /* the instruction */

void watch_for_overflow(const counter *self) {
    watch *added = VG_(malloc)("papikit.overflow", sizeof *added);
    *added = (watch){slot_of(self), self->id, .async_descriptor = -1, .next = watches};
    watches = added;
    if (!checks_for_overflow)
        translate_again();
    checks_for_overflow = true;
}

void forget_overflows(ThreadId thread) {
    watches = NULL;
}

static watch *watch_of(const counter *self) {
    watch *found = self ? watches : NULL;
    while (found && found->id != self->id)
        found = found->next;
    return found;
}

/* ---- Finding the moment ---- */

static void arm_watches(void) {
    LOCK_COUNTERS;
    has_armed = true;
    for (watch **link = &watches, *each; (each = *link);) {
        const counter *source = counter_at(each->slot);
        if (source->id != each->id) {
            *link = each->next;
            VG_(free)(each);
            continue;
        }
        link = &each->next;
        if (source->start != ALWAYS || source->root != record_number_of(VG_(get_running_tid)()))
            continue;
        each->formula = source->formula;
        each->events_left = (int64_t)(source->next_overflow - lifetime_count(source).events);
        each->next_armed = armed;
        armed = each;
    }
}

static void end_slice_after_block(void) {
    const Int blocks_left = 0;
    VG_(set_shadow_regs_area)
    (VG_(get_running_tid)(), 0, offsetof(VexGuestArchState, host_EvC_COUNTER), sizeof blocks_left,
     (const UChar *)&blocks_left);
}

void check_for_overflow(Addr instruction) {
    if (!has_armed && watches)
        arm_watches();
    last_checked = instruction;
    for (const watch *each = armed; each; each = each->next_armed)
        if ((int64_t)sim_evaluate(each->formula, slice_costs) >= each->events_left)
            end_slice_after_block();
}

/* ---- Telling the program ---- */

static Word queue_signal(struct vki_f_owner_ex owner, const vki_siginfo_t *signal) {
    UWord number = (UWord)signal->si_signo;
    if (owner.type == VKI_F_OWNER_TID)
        return ASK_KERNEL(__NR_rt_tgsigqueueinfo, (UWord)own_pid(), (UWord)owner.pid, number,
                          (UWord)signal);
    if (owner.type == VKI_F_OWNER_PID)
        return ASK_KERNEL(__NR_rt_sigqueueinfo, (UWord)owner.pid, number, (UWord)signal);
    return ASK_KERNEL(__NR_kill, (UWord)-owner.pid, number);
}

/* The kernel has kept the descriptor's owner and signal for us, as it does for any file. */
static void send_signal(const watch *self, const counter *source, Int code) {
    Int descriptor = counter_of((UWord)self->async_descriptor) == source ? self->async_descriptor
                                                                         : descriptor_of(source);
    struct vki_f_owner_ex owner = {0};
    if (VG_(fcntl)(descriptor, VKI_F_GETOWN_EX, (Addr)&owner) != 0 || !owner.pid)
        return;
    vki_siginfo_t signal = {.si_signo = VG_(fcntl)(descriptor, VKI_F_GETSIG, 0) ?: VKI_SIGIO,
                            .si_code = code};
    signal._sifields._sigpoll._fd = self->async_descriptor;
    /* A thread may send the kernel's own codes only to itself. */
    if (queue_signal(owner, &signal) == -EPERM) {
        signal.si_code = QUEUED_SIGIO;
        queue_signal(owner, &signal);
    }
}

static void overflow(watch *self, counter *source) {
    source->next_overflow += source->period;
    source->lost += !write_sample(&self->ring, source, last_checked);
    bool is_last = source->overflows_left && !--source->overflows_left;
    if (is_last)
        disable_counter(source);
    if (self->async_descriptor >= 0)
        send_signal(self, source, is_last ? HAS_HUNG_UP : HAS_DATA);
}

void deliver_overflows(void) {
    has_armed = false;
    if (!armed)
        return;
    LOCK_COUNTERS;
    for (; armed; armed = armed->next_armed) {
        counter *source = counter_at(armed->slot);
        while (source->id == armed->id && source->start == ALWAYS &&
               lifetime_count(source).events >= source->next_overflow)
            overflow(armed, source);
    }
}

/* ---- The calls that set it up ---- */

/* The kernel drops O_ASYNC from a file that cannot signal. */
void amend_counters_flags(system_call *fcntl) {
    UInt command = (UInt)fcntl->arguments[1];
    if (has_failed(fcntl) || !may_be_counter(fcntl->arguments[0]))
        return;
    LOCK_COUNTERS;
    watch *found = watch_of(counter_of(fcntl->arguments[0]));
    if (found && command == VKI_F_SETFL)
        found->async_descriptor = fcntl->arguments[2] & ASYNC_FLAG ? (Int)fcntl->arguments[0] : -1;
    if (command == VKI_F_GETFL)
        fcntl->result = (fcntl->result & ~VKI_O_WRONLY) | VKI_O_RDWR |
                        (found && found->async_descriptor >= 0 ? ASYNC_FLAG : 0);
}

/* A counter with no period is mapped to be read with rdpmc, and its page would always hold 0.
 * libpapi tries that at its start on one that it never enables, which the user need not hear of. */
handling map_counter(system_call *mmap) {
    if (mmap->arguments[3] & VKI_MAP_ANONYMOUS || !may_be_counter(mmap->arguments[4]))
        return BY_VALGRIND;
    LOCK_COUNTERS;
    counter *source = counter_of(mmap->arguments[4]);
    if (!source || source->is_kernels)
        return BY_VALGRIND;
    if (!(mmap->arguments[3] & VKI_MAP_SHARED) || mmap->arguments[3] & VKI_MAP_FIXED ||
        mmap->arguments[5])
        return answer_with(mmap, -EINVAL);
    if (watch_of(source))
        return answer_with(mmap, map_ring(&watch_of(source)->ring, mmap->arguments[1],
                                          !(mmap->arguments[2] & VKI_PROT_WRITE)));
    source->was_refused_mapping = true;
    return answer_with(
        mmap, source->start == NEVER ? -ENODEV : refuse_counter(source, SIM_NO_MAPPING, ENODEV));
}

/* The kernel gives POLLHUP for a counter with no ring, but finds our file ready for anything. */
void amend_polled_counters(system_call *poll) {
    enum { HUNG_UP = 0x10 }; /* POLLHUP */
    struct vki_pollfd *polled = (void *)poll->arguments[0];
    UInt count = (UInt)poll->arguments[1];
    if (has_failed(poll) || !descriptors_end() ||
        !is_writable((Addr)polled, count * sizeof *polled))
        return;
    for (UInt i = 0; i < count; i++) {
        if (!may_be_counter((UWord)polled[i].fd))
            continue;
        LOCK_COUNTERS;
        const counter *source = counter_of((UWord)polled[i].fd);
        const watch *found = watch_of(source);
        if (source && !source->is_kernels && !(found && found->ring.header)) {
            poll->result += !polled[i].revents;
            polled[i].revents = HUNG_UP;
        }
    }
}

void notice_unmapped_ring(system_call *munmap) {
    Addr first = munmap->arguments[0], end = first + munmap->arguments[1];
    for (watch *each = watches; each && !has_failed(munmap); each = each->next)
        if ((Addr)each->ring.header < end && (Addr)each->ring.header + each->ring.size > first)
            each->ring = (ring){0};
}
