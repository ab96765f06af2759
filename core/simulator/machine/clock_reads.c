/* Every way in which a program reads the counting clock. Valgrind hides the vDSO, so all but the
 * processor's own counter are system calls, in static programs and in Go too. The kernel answers
 * first, and so decides on errors. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>

enum { USER_TICK_NS = 10000000 }; /* of times() */
enum { OWN_USAGE = 0, CHILDRENS_USAGE = -1, THREADS_USAGE = 1 };

static void prepare_to_read(ThreadId thread) {
    prevent_stall(thread);
    catch_up_with_timers(false);
}

static int64_t present(ThreadId thread, Int clock) {
    prepare_to_read(thread);
    return read_clock(thread, clock);
}

static struct vki_timeval timeval_of(int64_t ns) {
    return (struct vki_timeval){ns / SECOND_NS, ns % SECOND_NS / 1000};
}

/* All of it is user time, since nothing in the kernel is simulated. */
static void set_usage(UWord address, uint64_t ticks) {
    struct vki_rusage *usage = (struct vki_rusage *)address;
    if (!usage)
        return;
    usage->ru_utime = timeval_of(ns_of_ticks(ticks));
    usage->ru_stime = timeval_of(0);
}

/* clock_gettime and getrusage both fill their second argument. */
handling notice_real_time(system_call *call) {
    const int64_t *words = (const int64_t *)call->arguments[1];
    call->wants_real_time = has_clock() && is_readable((Addr)words, 2 * sizeof *words) &&
                            words[0] == SIM_REAL_SECONDS && words[1] == SIM_REAL_FRACTION;
    return BY_VALGRIND;
}

static void amend_clock_gettime(const system_call *call) {
    Int clock = (Int)call->arguments[0];
    struct vki_timespec *time = (struct vki_timespec *)call->arguments[1];
    int64_t now = present(call->thread, clock);
    if (now >= 0)
        *time = timespec_of(now);
    fix_go_randomness(call->thread, clock, time);
}

static void amend_getrusage(const system_call *call) {
    prepare_to_read(call->thread);
    const sim_thread *record = record_of(call->thread);
    Int whose = (Int)call->arguments[0];
    set_usage(call->arguments[1], whose == THREADS_USAGE ? thread_ticks(record)
                                  : whose == OWN_USAGE   ? process_of(record)->ticks.process
                                                         : process_of(record)->ticks.children);
}

static void amend_times(system_call *call) {
    call->result = present(call->thread, VKI_CLOCK_MONOTONIC) / USER_TICK_NS;
    const sim_ticks *ticks = &process_of(record_of(call->thread))->ticks;
    if (call->arguments[0])
        *(struct vki_tms *)call->arguments[0] =
            (struct vki_tms){.tms_utime = ns_of_ticks(ticks->process) / USER_TICK_NS,
                             .tms_cutime = ns_of_ticks(ticks->children) / USER_TICK_NS};
}

/* A child that has only stopped, or that WNOWAIT has left, still exists. */
static void take_childs_usage(ThreadId thread, Int pid, UWord usage) {
    const sim_thread *child = pid > 0 ? latest_record(pid, true) : NULL;
    if (!child)
        return;
    uint64_t ticks = process_of(child)->ticks.process + process_of(child)->ticks.children;
    set_usage(usage, ticks);
    if (ASK_KERNEL(__NR_kill, (UWord)pid, 0) == -VKI_ESRCH)
        process_of(record_of(thread))->ticks.children += ticks;
}

void amend_time(system_call *call) {
    const UWord *arguments = call->arguments;
    if (!has_clock() || has_failed(call) || call->wants_real_time)
        return;
    switch (call->number) {
    case __NR_clock_gettime:
        amend_clock_gettime(call);
        break;
    case __NR_gettimeofday:
        if (arguments[0])
            *(struct vki_timeval *)arguments[0] =
                timeval_of(present(call->thread, VKI_CLOCK_REALTIME));
        break;
#if defined(VGA_amd64)
    case __NR_time:
        call->result = present(call->thread, VKI_CLOCK_REALTIME) / SECOND_NS;
        if (arguments[0])
            *(Word *)arguments[0] = call->result;
        break;
#endif
    case __NR_getrusage:
        amend_getrusage(call);
        break;
    case __NR_times:
        amend_times(call);
        break;
    case __NR_wait4:
        take_childs_usage(call->thread, (Int)call->result, arguments[3]);
        break;
    case __NR_waitid:
        if (arguments[2])
            take_childs_usage(call->thread,
                              ((vki_siginfo_t *)arguments[2])->_sifields._sigchld._pid,
                              arguments[4]);
        break;
    default:
        break;
    }
}

/* ---- The processor's counter, which has one step for each tick ---- */

static ULong counter_frequency(void) {
    return table->clock.ticks_a_second;
}

static ULong read_counter(void) {
    ThreadId thread = VG_(get_running_tid)();
    collect_slice(record_of(thread)->costs, 0);
    tick_clock(thread);
    prepare_to_read(thread);
    int64_t idle_ns = origin_of(VKI_CLOCK_MONOTONIC) + table->clock.waited_ns;
    return table->clock.ticks + (ULong)idle_ns * (counter_frequency() / SECOND_NS);
}

#if defined(VGA_amd64)
static void read_counter_and_processor(VexGuestArchState *registers) {
    UInt low, high, processor;
    __asm__ volatile("rdtscp" : "=a"(low), "=d"(high), "=c"(processor));
    ULong count = read_counter();
    registers->guest_RAX = (UInt)count;
    registers->guest_RDX = count >> 32;
    registers->guest_RCX = processor;
}
#endif

bool redirect_counter(IRDirty *helper) {
    static const struct {
        const HChar *name;
        void *ours;
    } helpers[] = {
#if defined(VGA_amd64)
        {"amd64g_dirtyhelper_RDTSC", read_counter},
        {"amd64g_dirtyhelper_RDTSCP", read_counter_and_processor},
#else
        {"arm64g_dirtyhelper_MRS_CNTVCT_EL0", read_counter},
        {"arm64g_dirtyhelper_MRS_CNTPCT_EL0", read_counter},
        {"arm64g_dirtyhelper_MRS_CNTFRQ_EL0", counter_frequency},
#endif
    };
    for (SizeT i = 0; has_clock() && i < COUNT(helpers); i++) {
        if (VG_(strcmp)(helper->cee->name, helpers[i].name) == 0) {
            helper->cee = mkIRCallee(0, helpers[i].name, helpers[i].ours);
            return true;
        }
    }
    return false;
}
