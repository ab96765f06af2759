/* The system calls that the simulator answers or amends. The rest are valgrind's.
 *
 * A call may have several rows. Their `answer`s run in order before the call, until one gives other
 * than BY_VALGRIND. All their `amend`s run after it, however it was handled and even if it failed,
 * and may change its result and the program's memory. */
#include "machine.h"

#include <pub_tool_guest.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>

#define ANY_CALL (~(UWord)0)

enum { PIDFD_GETFD = 438 }; /* which valgrind 3.19 does not know */

typedef struct rule {
    UWord number;
    handling (*answer)(system_call *);
    void (*amend)(system_call *);
} rule;

static void notice_fault_handler(system_call *call) {
    if (!has_failed(call))
        notice_sigaction(call->arguments[0], call->arguments[1]);
}

static const rule rules[] = {
    {ANY_CALL, .answer = notice_no_clone},
    {ANY_CALL, begin_wait, end_wait},
    {__NR_clock_gettime, .answer = notice_real_time},
    {__NR_getrusage, .answer = notice_real_time},
    {ANY_CALL, .amend = amend_time},
    {__NR_timer_settime, .answer = translate_timer},
    {__NR_timerfd_settime, .answer = translate_timer},
    {__NR_timer_settime, .answer = hold_back_signals},
    {__NR_read, .amend = hold_back_tick},
    {ANY_CALL, .amend = notice_timer},
    {__NR_sched_getaffinity, .amend = meet_go_runtime},
    {__NR_write, .amend = notice_go_result},

    {__NR_futex, notice_futex_wait, notice_futex_wake},
    {__NR_futex, .answer = answer_futex},
    {__NR_futex, .answer = wake_go_thread},
    {__NR_sched_yield, .answer = answer_sched_yield},

    /* Valgrind would keep its lock while these wait, perhaps for another of the threads. */
    {__NR_io_uring_enter, .answer = leave_to_kernel},
    {__NR_io_uring_register, .answer = leave_to_kernel},
    {__NR_io_pgetevents, .answer = leave_to_kernel},
    {__NR_fcntl, .answer = answer_fcntl},
    {__NR_ptrace, .answer = answer_ptrace},
    {__NR_userfaultfd, .answer = refuse_call}, /* likewise, in each fault */
    {__NR_prctl, .amend = notice_seccomp},
    {__NR_rseq, .answer = answer_rseq},
    {__NR_kill, .amend = notice_last_signal},
    {__NR_tgkill, .amend = notice_last_signal},
    {__NR_rt_sigqueueinfo, .amend = notice_last_signal},
    {__NR_rt_sigaction, .amend = notice_last_handler},
    {__NR_rt_sigaction, begin_sigaction, end_sigaction},
    {__NR_sigaltstack, .amend = notice_unknown_signal_stack},
    {__NR_mremap, .amend = notice_unknown_remap},
    {__NR_mmap, .amend = amend_fixed_mapping},

    {__NR_getrlimit, .answer = answer_limit},
    {__NR_setrlimit, answer_limit, notice_data_limit},
    {__NR_prlimit64, answer_limit, notice_data_limit},
    {__NR_mmap, .amend = notice_no_memory},
    {__NR_mremap, .amend = notice_no_memory},
    {ANY_CALL, .amend = notice_no_descriptor},
    {__NR_mmap, .amend = notice_reservation},
    {__NR_brk, .amend = notice_full_heap},
    {__NR_write, .amend = notice_asan},

    {__NR_newfstatat, .answer = redirect_path_at},
    {__NR_statx, .answer = redirect_path_at},
    {__NR_faccessat, .answer = redirect_path_at},
    {__NR_faccessat2, .answer = redirect_path_at},
    {__NR_statfs, .answer = redirect_first_path},
    {__NR_getxattr, .answer = redirect_first_path},
    {__NR_execveat, .answer = answer_execveat},
    {__NR_clone, lend_frames, take_frames_back},
    {__NR_exit, .answer = return_frames_at_exit},
    {__NR_exit_group, .answer = return_frames_at_exit},
    {__NR_getppid, .amend = amend_getppid},
    {__NR_prctl, .answer = answer_parent_death_signal},

    {__NR_mmap, .amend = notice_shared_code},
    {__NR_mprotect, .amend = notice_writable_code},
    {__NR_rt_sigaction, .amend = notice_fault_handler},

    {__NR_perf_event_open, .answer = open_counter},
    {__NR_read, .answer = answer_counter_read},
    {__NR_readv, .answer = answer_counter_read},
    {__NR_ppoll, .amend = amend_polled_counters},
    {__NR_ioctl, .answer = control_counter},
    {__NR_prctl, .amend = control_own_counters},
    {__NR_mmap, .answer = map_counter},
    {__NR_munmap, .amend = notice_unmapped_ring},
    {__NR_fcntl, .amend = amend_counters_flags},
    {__NR_fcntl, .amend = notice_hl_output},
    {__NR_close, .amend = notice_closed_counter},
    {__NR_close_range, .amend = notice_closed_counters},
    {__NR_dup, .amend = notice_copied_counter},
    {__NR_dup3, .amend = notice_copied_counter},
    {__NR_fcntl, .amend = notice_copied_counter},
    {__NR_recvmsg, .amend = notice_received_counters},
    {PIDFD_GETFD, .amend = notice_received_counters},
    {__NR_openat, .answer = open_pmu_file},
    {__NR_faccessat, .amend = find_pmu_file},
#if defined(VGA_amd64)
    {__NR_dup2, .amend = notice_copied_counter},
    {__NR_poll, .amend = amend_polled_counters},
    {__NR_open, .answer = open_pmu_file}, /* which musl uses */
    {__NR_access, redirect_first_path, find_pmu_file},
    {__NR_stat, .answer = redirect_first_path},
    {__NR_vfork, lend_frames, take_frames_back},
#endif
    {ANY_CALL, .amend = start_models_after_call},
};

/* ---- How the table gets between the program and valgrind ---- */

/* Valgrind's SyscallTableEntry. Its installed headers lack it, and the types that we pass on. */
typedef struct wrappers {
    void (*before)(ThreadId thread, void *layout, void *arguments, call_status *status,
                   UWord *flags);
    void (*after)(ThreadId thread, void *arguments, call_status *status);
} wrappers;

enum { MAY_BLOCK = 1 << 1, POLL_SIGNALS_AFTER = 1 << 3 }; /* those flags */

#if defined(VGA_amd64)
enum { RESULT = REGISTER(RAX), NUMBER = REGISTER(RAX), NEXT = REGISTER(RIP), CALL_BYTES = 2 };
static const PtrdiffT argument_registers[] = {REGISTER(RDI), REGISTER(RSI), REGISTER(RDX),
                                              REGISTER(R10), REGISTER(R8),  REGISTER(R9)};
#else
enum { RESULT = REGISTER(X0), NUMBER = REGISTER(X8), NEXT = REGISTER(PC), CALL_BYTES = 4 };
static const PtrdiffT argument_registers[] = {REGISTER(X0), REGISTER(X1), REGISTER(X2),
                                              REGISTER(X3), REGISTER(X4), REGISTER(X5)};
#endif

static void set_register(ThreadId thread, PtrdiffT offset, UWord value) {
    VG_(set_shadow_regs_area)(thread, 0, offset, sizeof value, (const UChar *)&value);
}

typedef struct call_in_progress {
    system_call call;
    handling handled;
} call_in_progress;

static call_in_progress *call_of(ThreadId thread) {
    static call_in_progress *calls;
    if (!calls)
        calls = VG_(calloc)("papikit.calls", VG_N_THREADS, sizeof *calls);
    return &calls[thread];
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
const wrappers *__real_vgModuleLocal_get_linux_syscall_entry(UInt number);

static const wrappers *valgrinds_wrappers(const system_call *call) {
    return __real_vgModuleLocal_get_linux_syscall_entry((UInt)call->number);
}

static handling choose_handling(system_call *call) {
    for (const rule *row = rules; row < rules + COUNT(rules); row++) {
        bool applies = row->number == call->number || row->number == ANY_CALL;
        handling chosen = applies && row->answer ? row->answer(call) : BY_VALGRIND;
        if (chosen != BY_VALGRIND)
            return chosen;
    }
    return valgrinds_wrappers(call) ? BY_VALGRIND : answer_unknown_call(call);
}

static void handle_call(ThreadId thread, void *layout, void *arguments, call_status *status,
                        UWord *flags) {
    call_in_progress *current = call_of(thread);
    system_call *call = &current->call;
    current->handled = choose_handling(call);
    if (call->clone_flags) {
        /* Valgrind's SyscallArgs is the number, and then the arguments. */
        UWord clone[10] = {__NR_clone, call->clone_flags};
        if (call->number == __NR_clone)
            VG_(memcpy)(clone + 2, call->arguments + 1, 4 * sizeof *clone);
        __real_vgModuleLocal_get_linux_syscall_entry(__NR_clone)
            ->before(thread, layout, clone, status, flags);
    } else if (current->handled == BY_VALGRIND) {
        valgrinds_wrappers(call)->before(thread, layout, arguments, status, flags);
    } else if (current->handled == BY_KERNEL) {
        *flags |= MAY_BLOCK;
    } else {
        *status = (call_status){CALL_IS_COMPLETE,
                                has_failed(call) ? VG_(mk_SysRes_Error)((UWord)-call->result)
                                                 : VG_(mk_SysRes_Success)((UWord)call->result)};
        *flags |= call->has_waited ? POLL_SIGNALS_AFTER : 0;
    }
    if (call->replaced.exists && status->progress != CALL_IS_COMPLETE)
        ((UWord *)arguments)[1 + call->replaced.index] = call->replaced.value;
}

static void complete_call(ThreadId thread, void *arguments, call_status *status) {
    const call_in_progress *current = call_of(thread);
    if (current->handled == BY_VALGRIND && valgrinds_wrappers(&current->call)->after)
        valgrinds_wrappers(&current->call)->after(thread, arguments, status);
}

/* The linker sends valgrind's choice of wrappers here.
 * NOLINTNEXTLINE(bugprone-reserved-identifier) */
const wrappers *__wrap_vgModuleLocal_get_linux_syscall_entry(UInt number) {
    static const wrappers ours = {handle_call, complete_call};
    return &ours;
}

/* Valgrind calls this before the first wrapper, and the next after the second. */
static void begin_call(ThreadId thread, UInt number, UWord *arguments, UInt count) {
    system_call *call = &call_of(thread)->call;
    *call = (system_call){thread, .number = number, .previous = call->number};
    VG_(memcpy)(call->arguments, arguments, sizeof call->arguments);
    record_system_call(thread, number);
}

static void end_call(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result) {
    record_system_call_result(thread, number, arguments, result);
    system_call *call = &call_of(thread)->call;
    call->result = result_of(result);
    for (const rule *row = rules; row < rules + COUNT(rules); row++)
        if ((row->number == number || row->number == ANY_CALL) && row->amend)
            row->amend(call);
    /* Valgrind leaves the kernel's arguments in the registers. On arm64 the first is the result. */
    bool restores = call->replaced.exists || call->is_to_be_repeated;
    for (SizeT i = 0; restores && i < COUNT(argument_registers); i++)
        set_register(thread, argument_registers[i], call->arguments[i]);
    if (call->is_to_be_repeated) {
        set_register(thread, NUMBER, number);
        set_register(thread, NEXT, VG_(get_IP)(thread) - CALL_BYTES);
    } else if (restores || call->result != result_of(result)) {
        set_register(thread, RESULT, (UWord)call->result);
    }
}

void follow_system_calls(void) {
    VG_(needs_syscall_wrapper)(begin_call, end_call);
}
