/* Keeping Go's runtime from disturbing the counting clock. It has no setting for that.
 *
 * Its thread sysmon preempts goroutines every 10 ms or so. Those that hand over to each other then
 * go on in another order, whose cost can differ by 15%. So under a tickless clock, sysmon
 * sleeps on while the run is busy. Under any other it must wake on time, or a fast simulation on a
 * busy machine would have no preemption either.
 *
 * Its scavenger returns free memory to the kernel, and sleeps on a timer in between. While any
 * timer is pending, each switch of goroutines reads the clock, which adds 2%. So the scavenger is
 * never woken. At GOMEMLIMIT, the allocator returns memory itself.
 *
 * A thread that hands its work to another then goes idle. If the other runs first, it finds none
 * idle, and starts one more, which moves the heap and lengthens each collection. So the waker keeps
 * valgrind's lock. */
#include "machine.h"

#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_oset.h>

/* sysmon's shortest sleep, and a time that is longer than a round of `papikit bench`. */
enum { SYSMON_NS = 20000, OVERSLEEP_NS = 100000000 };

#if defined(VGA_amd64)
static const UChar return_instruction[] = {0xc3};
#else
static const UChar return_instruction[] = {0xc0, 0x03, 0x5f, 0xd6};
#endif

static go_range runtimes_sleep, runtimes_futex;

static void make_return_at_once(Addr entry) {
    Addr page = VG_PGROUNDDN(entry);
    if (ASK_KERNEL(__NR_mprotect, page, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE) != 0)
        return;
    VG_(memcpy)((void *)entry, return_instruction, sizeof return_instruction);
    ASK_KERNEL(__NR_mprotect, page, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_EXEC);
    VG_(discard_translations)(entry, sizeof return_instruction, "papikit");
}

/* The runtime makes this call as it starts, before it has a seed or a second thread. */
void meet_go_runtime(system_call *sched_getaffinity) {
    static OSet *callers; /* each is looked at once, since the search reads all of a file's data */
    if (!has_clock() || runtimes_sleep.size)
        return;
    if (!callers)
        callers = VG_(OSetWord_Create)(VG_(malloc), "papikit.callers", VG_(free));
    Addr code = VG_(get_IP)(sched_getaffinity->thread);
    if (VG_(OSetWord_Contains)(callers, code))
        return;
    VG_(OSetWord_Insert)(callers, code);
    const go_module *module = go_module_of(code);
    if (!module)
        return;
    runtimes_sleep = go_function_called(module, "runtime.usleep");
    runtimes_futex = go_function_called(module, "runtime.futex");
    go_range scavenger = go_function_called(module, SIM_GO_SCAVENGER);
    if (scavenger.size)
        make_return_at_once(scavenger.start);
    find_go_generators(module);
}

handling wake_go_thread(system_call *futex) {
    const UWord *given = futex->arguments;
    if (given[1] != (VKI_FUTEX_WAKE | VKI_FUTEX_PRIVATE_FLAG) ||
        !is_in_range(runtimes_futex, VG_(get_IP)(futex->thread)))
        return BY_VALGRIND;
    return answer_with(futex, ASK_KERNEL(__NR_futex, given[0], given[1], given[2]));
}

static bool is_runtimes_sleep(const system_call *call) {
    return is_in_range(runtimes_sleep, VG_(get_IP)(call->thread));
}

bool must_wake_on_time(const system_call *call) {
    return !table->clock.holds_ticks && is_runtimes_sleep(call);
}

/* The time is limited, since a goroutine may spin until it is preempted. It varies, so that the
 * rounds of such a benchmark disagree. */
int64_t oversleep_ns(const system_call *call, int64_t timeout_ns) {
    enum { GOLDEN_STEP_NS = 61803399 };
    static int64_t sleeps;
    if (!table->clock.holds_ticks || timeout_ns < SYSMON_NS || !is_runtimes_sleep(call))
        return 0;
    return OVERSLEEP_NS + sleeps++ * GOLDEN_STEP_NS % OVERSLEEP_NS;
}
