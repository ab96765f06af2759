/* Timers under the counting clock: alarm, setitimer, timer_settime and timerfd_settime.
 *
 * The kernel runs them in real time, which mostly passes faster. So a timer that fires once is put
 * off for as long as the program works. One that repeats keeps its real period, since setting it
 * again would lose the ticks that the program has yet to read. */
#include "machine.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>

enum { IS_ABSOLUTE = 1, REAL_INTERVAL_TIMER = 0, TOLERANCE_NS = 100000 };

typedef struct timer {
    UWord setter; /* the system call that sets it */
    Int id, clock;
    int64_t deadline; /* in elapsed time */
    int64_t fires_ns; /* by the real monotonic clock, or 0 if it is not set */
    int64_t period_ns;
} timer;

static timer *timers;
static SizeT timer_count;

static timer *find_timer(UWord setter, UWord id) {
    for (SizeT i = 0; i < timer_count; i++)
        if (timers[i].setter == setter && timers[i].id == (Int)id)
            return &timers[i];
    return NULL;
}

static void forget_timer(timer *gone) {
    if (gone)
        *gone = timers[--timer_count];
}

/* A child has none of them, but for descriptors, which its parent looks after. */
static void forget_deadlines(ThreadId thread) {
    for (timer *one = timers; one < timers + timer_count; one++)
        one->fires_ns = 0;
}

static timer *add_timer(UWord setter, UWord id, UWord clock) {
    forget_timer(find_timer(setter, id));
    if (!timers)
        VG_(atfork)(NULL, NULL, forget_deadlines);
    timers = VG_(realloc)("papikit.timers", timers, (timer_count + 1) * sizeof *timers);
    timers[timer_count] = (timer){setter, (Int)id, .clock = (Int)clock};
    return &timers[timer_count++];
}

static void note_setting(timer *one, int64_t delay_ns, int64_t period_ns) {
    if (!one || !is_wall_clock(one->clock))
        return;
    one->deadline = elapsed_ns() + delay_ns;
    one->fires_ns = delay_ns > 0 ? now_ns() + delay_ns : 0;
    one->period_ns = period_ns;
}

void catch_up_with_timers(bool has_waited) {
    for (timer *one = timers; one < timers + timer_count; one++) {
        int64_t now = one->fires_ns ? now_ns() : 0;
        if (!one->fires_ns || now < one->fires_ns)
            continue;
        int64_t missed_ns =
            one->period_ns ? (now - one->fires_ns) / one->period_ns * one->period_ns : 0;
        if (has_waited || !one->period_ns)
            skip_to(one->deadline + missed_ns);
        one->fires_ns = one->period_ns ? one->fires_ns + missed_ns + one->period_ns : 0;
        one->deadline = has_waited ? one->deadline + missed_ns + one->period_ns
                                   : elapsed_ns() + one->fires_ns - now;
    }
}

/* False if it had fired already, or is gone. */
static bool set_kernels_timer(const timer *one, int64_t delay_ns) {
    struct vki_itimerspec wanted = {.it_value = timespec_of(delay_ns)}, old = {0};
    if (one->setter == __NR_setitimer) {
        wanted.it_value.tv_nsec /= 1000; /* Its struct differs only in that. */
        ASK_KERNEL(__NR_setitimer, REAL_INTERVAL_TIMER, (UWord)&wanted, (UWord)&old);
    } else {
        ASK_KERNEL(one->setter, (UWord)one->id, 0, (UWord)&wanted, (UWord)&old);
    }
    return old.it_value.tv_sec || old.it_value.tv_nsec;
}

void put_off_timers(ThreadId thread) {
    for (timer *one = timers; one < timers + timer_count; one++) {
        if (!one->fires_ns || one->period_ns)
            continue;
        prevent_stall(thread);
        int64_t now = now_ns(), delay_ns = one->deadline - elapsed_ns();
        if (one->fires_ns < now + TOLERANCE_NS || now + delay_ns < one->fires_ns + TOLERANCE_NS)
            continue;
        /* Setting a descriptor takes back a tick that is unread, but a signal is on its way. */
        if (set_kernels_timer(one, delay_ns) || one->setter == __NR_timerfd_settime)
            one->fires_ns = now + delay_ns;
        else
            set_kernels_timer(one, 0);
    }
}

/* timer_settime and timerfd_settime have the same arguments. */
handling translate_timer(system_call *call) {
    const struct vki_itimerspec *given = (const void *)call->arguments[2];
    if (!has_clock() || !(call->arguments[1] & IS_ABSOLUTE) ||
        !is_readable((Addr)given, sizeof *given) || ns_of_timespec(given->it_value) <= 0)
        return BY_VALGRIND;
    /* One that was inherited may have any wall clock, but they all differ alike from the real. */
    const timer *known = find_timer(call->number, call->arguments[0]);
    int64_t deadline = kernels_deadline(call->thread, known ? known->clock : VKI_CLOCK_MONOTONIC,
                                        ns_of_timespec(given->it_value));
    call->replaced.times[0] = given->it_interval;
    call->replaced.times[1] = timespec_of(deadline);
    replace_argument(call, 2, (UWord)call->replaced.times);
    return BY_VALGRIND;
}

/* GHC's runtime preempts threads at the ticks of a repeating timer, so one thread's work would fall
 * by chance in what another measures. It can do without the signals altogether. */
static bool is_held_back(const system_call *call) {
    const struct vki_itimerspec *given = (const void *)call->arguments[2];
    return call->number == __NR_timer_settime && has_clock() && table->clock.holds_ticks &&
           is_readable((Addr)given, sizeof *given) && ns_of_timespec(given->it_interval) > 0;
}

handling hold_back_signals(system_call *call) {
    if (!is_held_back(call))
        return BY_VALGRIND;
    call->replaced.times[0] = call->replaced.times[1] = timespec_of(0);
    replace_argument(call, 2, (UWord)call->replaced.times);
    return BY_VALGRIND;
}

/* Where its timer is a descriptor, it waits for one more tick as it exits. */
void hold_back_tick(system_call *call) {
    const timer *one = find_timer(__NR_timerfd_settime, call->arguments[0]);
    if (one && one->period_ns && table->clock.holds_ticks && call->result > 0 &&
        !is_run_idle(call->thread))
        call->is_to_be_repeated = true;
}

static void notice_settime(const system_call *call) {
    const struct vki_itimerspec *given = (const void *)call->arguments[2];
    timer *one = find_timer(call->number, call->arguments[0]);
    int64_t delay_ns = is_held_back(call) ? 0 : ns_of_timespec(given->it_value);
    if (one && delay_ns > 0 && call->arguments[1] & IS_ABSOLUTE)
        delay_ns = VG_MAX(delay_ns - read_clock(call->thread, one->clock), 1);
    note_setting(one, delay_ns, VG_MAX(ns_of_timespec(given->it_interval), 0));
}

static void notice_interval_timer(struct vki_itimerval given) {
    note_setting(add_timer(__NR_setitimer, 0, VKI_CLOCK_MONOTONIC), ns_of_timeval(given.it_value),
                 VG_MAX(ns_of_timeval(given.it_interval), 0));
}

void notice_timer(system_call *call) {
    const UWord *arguments = call->arguments;
    if (!has_clock() || has_failed(call))
        return;
    catch_up_with_timers(false); /* before one that has fired is forgotten, or set again */
    switch (call->number) {
    case __NR_timerfd_create:
        add_timer(__NR_timerfd_settime, (UWord)call->result, arguments[0]);
        break;
    case __NR_timer_create:
        add_timer(__NR_timer_settime, *(const UInt *)arguments[2], arguments[0]);
        break;
    case __NR_close:
        forget_timer(find_timer(__NR_timerfd_settime, arguments[0]));
        break;
    case __NR_timer_delete:
        forget_timer(find_timer(__NR_timer_settime, arguments[0]));
        break;
    case __NR_timerfd_settime:
    case __NR_timer_settime:
        notice_settime(call);
        break;
    case __NR_setitimer:
        if ((Int)arguments[0] == REAL_INTERVAL_TIMER)
            notice_interval_timer(arguments[1] ? *(const struct vki_itimerval *)arguments[1]
                                               : (struct vki_itimerval){0});
        break;
#if defined(VGA_amd64)
    case __NR_alarm:
        notice_interval_timer((struct vki_itimerval){.it_value.tv_sec = (UInt)arguments[0]});
        break;
#endif
    default:
        break;
    }
}
