/* Choosing which thread runs next, so that a count does not depend on the machine's load.
 *
 * Valgrind runs one thread at a time, and gives its lock to whichever asks first. A thread that has
 * been woken asks only once the kernel has found it a processor, and meanwhile another may spin for
 * it. So a thread that has used its time slice, or says that it spins, joins a queue. The first in
 * the queue runs when every other thread is queued too, or asleep in the kernel.
 *
 * No one tells us when a thread falls asleep, so the last in the queue looks now and then. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

enum { FIRST_NAP_NS = 50000, NAP_NS = 1000000, FOREVER = 0 };

/* The first in the queue waits no longer than either of these, whatever the others do. */
enum { PATIENCE_NS = 100000000, PATIENCE_BLOCKS = 1000000 };

/* Half of valgrind's time slice, which it cuts short after a pause. */
enum { LONG_TURN_BLOCKS = 50000, SPIN_BLOCKS = 1000, SPINS_BEFORE_NAPS = 16 };

/* To take work for spinning costs only some naps, but a counting clock would skip to the end of
 * another thread's sleep. So under one, a spin must outlast the fixed delays of locks, and have
 * turns so short that to run through the sleep would be slow. */
enum { CLOCKED_SPINS = 2048, CLOCKED_SPIN_INSTRUCTIONS = 64 };

/* A spin may also be a delay that only its own turns can end. So naps are paid for from a credit,
 * which running earns: they add at most a second, and then about as long as the program takes. */
enum { MOST_CREDIT_NS = 1000000000, CREDIT_NS_A_BLOCK = 5 };

typedef struct thread_status {
    uint32_t is_queued;    /* the futex on which it waits for its turn */
    ThreadId next;         /* in the queue */
    bool is_in_kernel;     /* it clears this before it has the lock again */
    uint64_t asleep_at;    /* `returns` when it was seen asleep in this system call, or 0 */
    Addr futex;            /* that its system call waits on, or 0 */
    uint64_t blocks_run;   /* in this turn */
    uint64_t instructions; /* as this turn began */
} thread_status;

uint64_t pauses;

static thread_status *threads;
static ThreadId first, last;
static uint64_t returns = 1; /* from system calls, any of which may have woken a thread */
static uint64_t blocks_waited, spins_in_a_row;
static int64_t credit_ns = MOST_CREDIT_NS;

/* ---- Which threads can run ---- */

/* The linker sends here valgrind's letting go of its lock for a system call, and taking it again.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
void __real_vgPlain_release_BigLock(ThreadId thread, Int status, const HChar *caller);
void __real_vgPlain_acquire_BigLock(ThreadId thread, const HChar *caller);

void __wrap_vgPlain_release_BigLock(ThreadId thread, Int status, const HChar *caller) {
    threads[thread].is_in_kernel = true;
    threads[thread].asleep_at = 0;
    __real_vgPlain_release_BigLock(thread, status, caller);
}

void __wrap_vgPlain_acquire_BigLock(ThreadId thread, const HChar *caller) {
    __atomic_store_n(&threads[thread].is_in_kernel, false, __ATOMIC_SEQ_CST);
    __real_vgPlain_acquire_BigLock(thread, caller);
    threads[thread].futex = 0;
    returns++;
}

static void nap(ThreadId thread, Long ns) {
    struct vki_timespec timeout = {.tv_nsec = ns};
    __real_vgPlain_release_BigLock(thread, YIELDING, "papikit");
    ASK_KERNEL(__NR_futex, (UWord)&threads[thread].is_queued,
               VKI_FUTEX_WAIT | VKI_FUTEX_PRIVATE_FLAG, true, ns ? (UWord)&timeout : 0);
    __real_vgPlain_acquire_BigLock(thread, "papikit");
}
/* NOLINTEND(bugprone-reserved-identifier) */

static bool is_futex_wait(const system_call *call) {
    UWord operation = call->arguments[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    return (UInt)operation == VKI_FUTEX_WAIT || (UInt)operation == VKI_FUTEX_WAIT_BITSET;
}

handling notice_futex_wait(system_call *call) {
    threads[call->thread].futex = is_futex_wait(call) ? call->arguments[0] : 0;
    return BY_VALGRIND;
}

void notice_futex_wake(system_call *call) {
    if (is_futex_wait(call) || call->result <= 0)
        return;
    for (ThreadId thread = 1; thread < thread_id_end; thread++)
        if (threads[thread].futex == call->arguments[0])
            threads[thread].asleep_at = 0;
}

bool is_running_in_kernel(const sim_thread *record) {
    HChar text[64] = {0};
    if (record->pid == VG_(getpid)())
        VG_(snprintf)(text, sizeof text, "/proc/self/task/%d/stat", record->tid);
    else
        VG_(snprintf)(text, sizeof text, "/proc/%d/stat", record->tid);
    Int file = VG_(fd_open)(text, VKI_O_RDONLY, 0);
    if (file < 0)
        return false;
    VG_(read)(file, text, sizeof text - 1);
    VG_(close)(file);
    const HChar *name_end = VG_(strrchr)(text, ')');
    return name_end && (name_end[2] == 'R' || name_end[2] == 'D');
}

/* A pool may have thousands asleep on futexes, so each is looked at again only after a wake. */
static bool will_return_soon(ThreadId thread) {
    thread_status *status = &threads[thread];
    if (status->futex ? status->asleep_at : status->asleep_at == returns)
        return false;
    if (is_running_in_kernel(record_of(thread)))
        return true;
    status->asleep_at = returns;
    return false;
}

static bool is_in_kernel(ThreadId thread) {
    return __atomic_load_n(&threads[thread].is_in_kernel, __ATOMIC_SEQ_CST);
}

static bool wants_the_lock(ThreadId thread) {
    return !threads[thread].is_queued && !is_in_kernel(thread);
}

static bool is_busy_in_kernel(ThreadId thread) {
    return is_in_kernel(thread) && will_return_soon(thread);
}

static bool any_thread(bool (*test)(ThreadId)) {
    for (ThreadId thread = 1; thread < thread_id_end; thread++)
        if (record_number_of(thread) != NO_RECORD && test(thread))
            return true;
    return false;
}

/* One that returns as we look is asleep too, but on valgrind's lock. So we ask twice. */
static bool can_another_run(void) {
    return any_thread(wants_the_lock) || any_thread(is_busy_in_kernel) ||
           any_thread(wants_the_lock);
}

static bool only_spins(void) {
    return spins_in_a_row > (has_clock() ? CLOCKED_SPINS : SPINS_BEFORE_NAPS);
}

bool has_other_work(ThreadId thread) {
    threads[thread].is_queued = true; /* so that it does not find itself */
    bool has_work = (first && !only_spins()) || can_another_run();
    threads[thread].is_queued = false;
    return has_work;
}

/* ---- The queue ---- */

static void join_queue(ThreadId thread) {
    threads[thread].is_queued = true;
    threads[thread].next = VG_INVALID_THREADID;
    threads[thread].blocks_run = 0;
    threads[thread].instructions = record_of(thread)->costs[SIM_INSTRUCTIONS];
    *(first ? &threads[last].next : &first) = thread;
    last = thread;
}

static void release_first(void) {
    ThreadId thread = first;
    first = threads[thread].next;
    blocks_waited = 0;
    __atomic_store_n(&threads[thread].is_queued, false, __ATOMIC_SEQ_CST);
    if (thread != VG_(get_running_tid)())
        ASK_KERNEL(__NR_futex, (UWord)&threads[thread].is_queued,
                   VKI_FUTEX_WAKE | VKI_FUTEX_PRIVATE_FLAG, 1);
}

/* Whether all that can run only spin, and for what takes real time: a system call, or another
 * process. Their count would grow with that time. */
static bool spins_for_the_outside(void) {
    bool is_alone = thread_id_end <= 2;
    return only_spins() && !can_another_run() &&
           (is_alone ? records_in_use() > 1 : any_thread(is_in_kernel));
}

static bool was_short_turn(ThreadId thread) {
    uint64_t instructions =
        record_of(thread)->costs[SIM_INSTRUCTIONS] - threads[thread].instructions;
    return has_clock() ? instructions < CLOCKED_SPIN_INSTRUCTIONS
                       : threads[thread].blocks_run < SPIN_BLOCKS;
}

static void wait_for_turn(ThreadId thread, bool spins) {
    spins_in_a_row = spins && was_short_turn(thread) ? spins_in_a_row + 1 : 0;
    join_queue(thread);
    if (credit_ns >= NAP_NS && spins_for_the_outside()) {
        credit_ns -= NAP_NS;
        nap(thread, NAP_NS);
    }
    for (Long waited_ns = 0; threads[thread].is_queued;) {
        /* At an exit or an exec, valgrind marks all the other threads, and waits for them. */
        bool is_due = VG_(is_exiting)(thread) ||
                      (thread == last && (waited_ns >= PATIENCE_NS ||
                                          blocks_waited >= PATIENCE_BLOCKS || !can_another_run()));
        if (is_due) {
            release_first();
            waited_ns = 0;
        }
        if (!threads[thread].is_queued || VG_(is_exiting)(thread))
            continue;
        Long ns = VG_MIN(FIRST_NAP_NS + waited_ns, NAP_NS);
        nap(thread, thread == last ? ns : FOREVER);
        waited_ns += ns;
    }
}

static bool has_used_its_slice(ThreadId thread) {
    Int blocks_left;
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&blocks_left, 0, offsetof(VexGuestArchState, host_EvC_COUNTER),
     sizeof blocks_left);
    return blocks_left < 0;
}

/* A slice may also end in a jump that valgrind is about to patch, and then must keep the lock. */
void schedule(ThreadId thread, uint64_t blocks) {
    threads[thread].blocks_run += blocks;
    blocks_waited += first ? blocks : 0;
    credit_ns = VG_MIN(credit_ns + (int64_t)blocks * CREDIT_NS_A_BLOCK, MOST_CREDIT_NS);
    if (pauses) {
        pauses = 0;
        wait_for_turn(thread, true);
        VG_(poll_signals)(thread);
    } else if (threads[thread].blocks_run >= LONG_TURN_BLOCKS && has_used_its_slice(thread)) {
        wait_for_turn(thread, false);
    }
}

/* The kernel would give the processor to other programs, while our other threads wait. */
handling answer_sched_yield(system_call *call) {
    wait_for_turn(call->thread, true);
    call->has_waited = true;
    return thread_id_end <= 2 ? BY_VALGRIND : answer_with(call, 0);
}

static void forget_other_threads(ThreadId thread) {
    VG_(memset)(threads, 0, VG_N_THREADS * sizeof *threads);
    first = last = VG_INVALID_THREADID;
}

void start_scheduler(void) {
    threads = VG_(calloc)("papikit.scheduler", VG_N_THREADS, sizeof *threads);
    VG_(atfork)(NULL, NULL, forget_other_threads);
}
