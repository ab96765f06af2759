/* Sleeps and timeouts under the counting clock.
 *
 * The kernel waits in real time. If it times out before the counting clock has reached the
 * deadline, the clock skips there only if nothing in the run is at work. Otherwise the call is made
 * again. So a thread that sleeps never moves the clock of one that is being measured. */
#include "machine.h"

#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

enum { MILLISECOND_NS = 1000000, A_CALLS_INSTRUCTIONS = 100, NO_DEADLINE = -1, RELATIVE = -1 };
enum { EPOLL_PWAIT2 = 441, FUTEX_WAITV = 449, FUTEX_WAIT = 455, TIMED_OUT = -110 };

typedef enum timeout_form { UNTIMED, TIMESPEC, TIMEVAL, MILLISECONDS } timeout_form;

static const struct waiting_call {
    UWord number;
    timeout_form form;
    unsigned argument; /* that has the timeout */
    Word timed_out;    /* its result then */
    bool clears_sets;  /* of descriptors, as select does */
} waiting_calls[] = {
    {__NR_futex, TIMESPEC, 3, .timed_out = TIMED_OUT},
    {FUTEX_WAITV, TIMESPEC, 3, .timed_out = TIMED_OUT},
    {FUTEX_WAIT, TIMESPEC, 4, .timed_out = TIMED_OUT},
    {__NR_nanosleep, TIMESPEC, 0, .timed_out = 0},
    {__NR_clock_nanosleep, TIMESPEC, 2, .timed_out = 0},
    {__NR_ppoll, TIMESPEC, 2, .timed_out = 0},
    {__NR_pselect6, TIMESPEC, 4, .clears_sets = true},
    {__NR_epoll_pwait, MILLISECONDS, 3, .timed_out = 0},
    {EPOLL_PWAIT2, TIMESPEC, 3, .timed_out = 0},
    {__NR_rt_sigtimedwait, TIMESPEC, 2, .timed_out = -VKI_EAGAIN},
    {__NR_semtimedop, TIMESPEC, 3, .timed_out = -VKI_EAGAIN},
    {__NR_mq_timedsend, TIMESPEC, 4, .timed_out = TIMED_OUT},
    {__NR_mq_timedreceive, TIMESPEC, 4, .timed_out = TIMED_OUT},
    {__NR_io_getevents, TIMESPEC, 4, .timed_out = 0},
    {__NR_io_pgetevents, TIMESPEC, 4, .timed_out = 0},
    {__NR_io_uring_enter, .form = UNTIMED},
    {__NR_rt_sigsuspend, .form = UNTIMED},
    {__NR_read, .form = UNTIMED},
    {__NR_readv, .form = UNTIMED},
    {__NR_recvfrom, .form = UNTIMED},
    {__NR_recvmsg, .form = UNTIMED},
    {__NR_recvmmsg, .form = UNTIMED},
    {__NR_accept, .form = UNTIMED},
    {__NR_accept4, .form = UNTIMED},
    {__NR_connect, .form = UNTIMED},
    {__NR_msgrcv, .form = UNTIMED},
#if defined(VGA_amd64)
    {__NR_poll, MILLISECONDS, 2, .timed_out = 0},
    {__NR_select, TIMEVAL, 4, .clears_sets = true},
    {__NR_epoll_wait, MILLISECONDS, 3, .timed_out = 0},
    {__NR_pause, .form = UNTIMED},
#endif
};

typedef struct wait {
    const struct waiting_call *row; /* or NULL, if the thread's call is none of those */
    int64_t deadline;               /* in elapsed time */
    int64_t oversleep_ns;           /* past the deadline, for as long as the run is busy */
    bool is_cut_short;              /* to look at the clock */
    Addr repeated_from;             /* the stack pointer, if the call is to be made again */
    int64_t began_ns, due_ns; /* on the real clock. The second is 0 unless a timeout is pending */
    uint64_t instructions;    /* the run's, as it began */
    struct vki_rusage usage;
    UChar *sets;
    SizeT set_size;
} wait;

static ThreadId last_waiter; /* the highest so far */

static wait *wait_of(ThreadId thread) {
    static wait *waits;
    if (!waits)
        waits = VG_(calloc)("papikit.waits", VG_N_THREADS, sizeof *waits);
    return &waits[thread];
}

/* For most operations, the fourth argument is no timeout. */
static bool futex_has_timeout(UWord operation, Int *clock) {
    enum { LOCK_PI = 6, WAIT_REQUEUE_PI = 11, LOCK_PI2 = 13 };
    UInt command = (UInt)operation & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    bool is_by_date = operation & VKI_FUTEX_CLOCK_REALTIME || command == LOCK_PI;
    if (command != VKI_FUTEX_WAIT)
        *clock = is_by_date ? VKI_CLOCK_REALTIME : VKI_CLOCK_MONOTONIC;
    return command == VKI_FUTEX_WAIT || command == VKI_FUTEX_WAIT_BITSET || command == LOCK_PI ||
           command == WAIT_REQUEUE_PI || command == LOCK_PI2;
}

/* Whether the call can wait, and the clock of its timeout if that is a deadline. */
static bool can_wait(const system_call *call, Int *clock) {
    switch (call->number) {
    case __NR_futex:
        return futex_has_timeout(call->arguments[1], clock);
    case FUTEX_WAITV:
    case FUTEX_WAIT:
        *clock = (Int)call->arguments[call->number == FUTEX_WAIT ? 5 : 4];
        return true;
    case __NR_mq_timedsend:
    case __NR_mq_timedreceive:
        *clock = VKI_CLOCK_REALTIME;
        return true;
    case __NR_clock_nanosleep:
        *clock = call->arguments[1] & 1 ? (Int)call->arguments[0] : RELATIVE;
        return *clock != RELATIVE || is_wall_clock((Int)call->arguments[0]);
    default:
        return true;
    }
}

/* Below zero if there is none, or the kernel will refuse it. */
static int64_t given_timeout(const system_call *call, const struct waiting_call *row) {
    UWord given = call->arguments[row->argument];
    if (row->form == MILLISECONDS)
        return (int64_t)(Int)given * MILLISECOND_NS;
    if (row->form == UNTIMED || !is_readable(given, sizeof(struct vki_timespec)))
        return -1;
    return row->form == TIMEVAL ? ns_of_timeval(*(const struct vki_timeval *)given)
                                : ns_of_timespec(*(const struct vki_timespec *)given);
}

static void replace_timeout(system_call *call, const struct waiting_call *row, int64_t ns) {
    call->replaced.times[0] = timespec_of(ns);
    call->replaced.times[0].tv_nsec /= row->form == TIMEVAL ? 1000 : 1;
    replace_argument(call, row->argument,
                     row->form == MILLISECONDS ? (UWord)(ns / MILLISECOND_NS)
                                               : (UWord)call->replaced.times);
}

static void copy_sets(const system_call *select, wait *self, bool restores) {
    if (!restores) {
        self->set_size = (SizeT)VG_MIN(VG_MAX((Int)select->arguments[0], 0), VG_(fd_hard_limit));
        self->set_size = (self->set_size + 63) / 64 * 8;
        self->sets = VG_(realloc)("papikit.sets", self->sets, 3 * self->set_size + 1);
    }
    for (SizeT i = 0; i < 3; i++) {
        UChar *given = (UChar *)select->arguments[1 + i], *kept = self->sets + i * self->set_size;
        if (is_writable((Addr)given, self->set_size))
            VG_(memcpy)(restores ? given : kept, restores ? kept : given, self->set_size);
    }
}

static int64_t deadline_of(int64_t timeout, Int clock, int64_t now) {
    if (timeout < 0 || (clock != RELATIVE && !is_wall_clock(clock)))
        return NO_DEADLINE;
    return timeout + (clock == RELATIVE ? now : -origin_of(clock));
}

static void plan_timeout(system_call *call, wait *self, Int clock, bool is_repeated) {
    int64_t given = given_timeout(call, self->row), now = elapsed_ns();
    if (!is_repeated) {
        self->deadline = deadline_of(given, clock, now);
        self->oversleep_ns = oversleep_ns(call, given);
    }
    /* A short wait that is made again and again would be a spin. */
    int64_t left = VG_MAX(self->deadline - now, MILLISECOND_NS);
    bool is_clock_moving = table->clock.instructions - self->instructions > A_CALLS_INSTRUCTIONS;
    self->is_cut_short = left > MILLISECOND_NS && is_clock_moving && must_wake_on_time(call);
    if (self->is_cut_short)
        replace_timeout(call, self->row, MILLISECOND_NS);
    else if (clock != RELATIVE && given >= 0)
        replace_timeout(
            call, self->row,
            kernels_deadline(call->thread, clock,
                             is_repeated ? read_clock(call->thread, clock) + left : given));
    else if (is_repeated)
        replace_timeout(call, self->row, left);
    self->due_ns = self->deadline == NO_DEADLINE ? 0 : now_ns() + left;
    if (self->row->clears_sets && self->deadline > now)
        copy_sets(call, self, false);
}

static void read_own_usage(struct vki_rusage *usage) {
    enum { THREADS_USAGE = 1 };
    ASK_KERNEL(__NR_getrusage, THREADS_USAGE, (UWord)usage);
}

handling begin_wait(system_call *call) {
    if (!has_clock())
        return BY_VALGRIND;
    wait *self = wait_of(call->thread);
    /* A signal's handler may have come between. */
    bool is_repeated =
        self->repeated_from == VG_(get_SP)(call->thread) && self->row->number == call->number;
    self->repeated_from = 0;
    self->row = NULL;
    Int clock = RELATIVE;
    for (SizeT i = 0; i < COUNT(waiting_calls); i++)
        if (waiting_calls[i].number == call->number && can_wait(call, &clock))
            self->row = &waiting_calls[i];
    if (!self->row)
        return BY_VALGRIND;
    last_waiter = VG_MAX(last_waiter, call->thread);
    catch_up_with_timers(false);
    plan_timeout(call, self, clock, is_repeated);
    self->began_ns = now_ns();
    self->instructions = table->clock.instructions;
    read_own_usage(&self->usage);
    return BY_VALGRIND;
}

/* Whether the whole run slept until a timer or another program woke this thread. Waiting for a
 * processor or a disk does not count, since it would never repeat. A result of 0 is a futex's wake
 * or the end of a pipe, which come from a thread that has run its last instruction. */
static bool was_woken_from_outside(const system_call *call, const wait *self) {
    if (!call->result || table->clock.instructions != self->instructions)
        return false;
    struct vki_rusage usage;
    read_own_usage(&usage);
    return usage.ru_nvcsw != self->usage.ru_nvcsw && usage.ru_inblock == self->usage.ru_inblock &&
           is_run_idle(call->thread);
}

/* Work in the kernel, or in a program that runs natively, does not move the clock. If the run does
 * little else for long, no timeout would ever end, so that is taken for waiting. */
static bool is_only_waiting(ThreadId thread) {
    enum { PATIENCE_SECONDS = 10, FEW_INSTRUCTIONS = 1000000 };
    static int64_t busy_since_ns;
    static uint64_t instructions;
    if (is_run_idle(thread)) {
        busy_since_ns = 0;
        return true;
    }
    if (!busy_since_ns || table->clock.instructions - instructions > FEW_INSTRUCTIONS) {
        busy_since_ns = now_ns();
        instructions = table->clock.instructions;
    }
    return (now_ns() - busy_since_ns) / SECOND_NS >= PATIENCE_SECONDS;
}

/* The kernel ends timeouts in the order of the real clock, which is not that of this one. To skip
 * past another thread's deadline would lengthen its sleep by chance. */
static bool is_next_to_end(const wait *self) {
    /* One that is further off in real time is not awaited. */
    enum { NEAR_NS = 100 * MILLISECOND_NS };
    int64_t now = now_ns();
    for (ThreadId thread = 1; thread <= last_waiter; thread++) {
        const wait *other = wait_of(thread);
        if (other->due_ns && other->deadline < self->deadline && other->due_ns > now - NEAR_NS &&
            other->due_ns < now + NEAR_NS)
            return false;
    }
    return true;
}

void end_wait(system_call *call) {
    wait *self = has_clock() ? wait_of(call->thread) : NULL;
    if (!self || !self->row)
        return;
    self->due_ns = 0;
    if (self->deadline == NO_DEADLINE || call->result != self->row->timed_out) {
        if (!was_woken_from_outside(call, self))
            return;
        int64_t slept_ns = now_ns() - self->began_ns;
        skip_to(elapsed_ns() + slept_ns);
        catch_up_with_timers(true);
        catch_up_with_date();
        return;
    }
    prevent_stall(call->thread);
    if (elapsed_ns() >= self->deadline + self->oversleep_ns)
        return;
    if (!self->is_cut_short && is_only_waiting(call->thread) && is_next_to_end(self)) {
        skip_to(self->deadline);
        return;
    }
    if (self->row->clears_sets)
        copy_sets(call, self, true);
    self->repeated_from = VG_(get_SP)(call->thread);
    call->is_to_be_repeated = true;
}
