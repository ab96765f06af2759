/* System calls that valgrind does not know, or makes while no other thread can run. */
#include "machine.h"

/* From 424 on, every architecture has the same numbers. */
enum {
    PIDFD_SEND_SIGNAL = 424,
    LANDLOCK_CREATE_RULESET = 444,
    LANDLOCK_RESTRICT_SELF = 446,
    MAP_SHADOW_STACK = 453,
    MSEAL = 462,
    FILE_SETATTR = 469 /* the last of Linux 6.17 */
};

/* Whether it leaves alone all that valgrind keeps track of, and all that valgrind needs. */
static bool is_safe_unseen(UWord number) {
    if (number >= PIDFD_SEND_SIGNAL && number <= FILE_SETATTR)
        return (number < LANDLOCK_CREATE_RULESET || number > LANDLOCK_RESTRICT_SELF) &&
               number != MAP_SHADOW_STACK && number != MSEAL;
    return number == __NR_mlock2 || number == __NR_migrate_pages || number == __NR_setdomainname ||
           number == __NR_swapon || number == __NR_swapoff;
}

handling refuse_call(system_call *call) {
    report_refused_call(call->number);
    return answer_with(call, -VKI_ENOSYS);
}

handling answer_unknown_call(system_call *call) {
    return is_safe_unseen(call->number) ? BY_KERNEL : refuse_call(call);
}

/* Valgrind lacks rseq. glibc asks for it as a thread begins, and does as well without. */
handling answer_rseq(system_call *call) {
    return call->previous == __NR_set_robust_list ? BY_VALGRIND : refuse_call(call);
}

/* It lacks clone3 too, which does no harm to a program that goes on to clone instead. fork() blocks
 * signals first. */
handling notice_no_clone(system_call *call) {
    if (call->previous == __NR_clone3 && call->number != __NR_clone &&
        call->number != __NR_rt_sigprocmask)
        report_refused_call(__NR_clone3);
    return BY_VALGRIND;
}

/* Valgrind keeps signal 64 for itself. */
void notice_last_signal(system_call *call) {
    if (call->result == -VKI_EINVAL &&
        (Int)call->arguments[call->number == __NR_tgkill ? 2 : 1] == _VKI_NSIG)
        report_refused_call(call->number);
}

/* Go, and others that catch every signal, do as well without that one. */
void notice_last_handler(system_call *sigaction) {
    const vki_sigaction_toK_t *wanted = (const void *)sigaction->arguments[1];
    if ((Int)sigaction->arguments[0] != _VKI_NSIG || !is_readable((Addr)wanted, sizeof *wanted))
        return;
    bool catches = wanted->ksa_handler != VKI_SIG_DFL && wanted->ksa_handler != VKI_SIG_IGN;
    if (catches && has_default_action(_VKI_NSIG - 1))
        report_refused_call(sigaction->number);
}

/* Valgrind gives EINVAL for an old size of 0, for MREMAP_DONTUNMAP and for SS_AUTODISARM. */
void notice_unknown_remap(system_call *mremap) {
    enum { DONTUNMAP = 4 };
    if (mremap->result == -VKI_EINVAL &&
        (!mremap->arguments[1] || mremap->arguments[3] & DONTUNMAP))
        report_refused_call(mremap->number);
}

void notice_unknown_signal_stack(system_call *sigaltstack) {
    const vki_stack_t *wanted = (const void *)sigaltstack->arguments[0];
    if (sigaltstack->result == -VKI_EINVAL && is_readable((Addr)wanted, sizeof *wanted) &&
        wanted->ss_flags < 0)
        report_refused_call(sigaltstack->number);
}

/* Valgrind 3.19 lacks this operation, which pthread_mutex_clocklock uses. */
handling answer_futex(system_call *call) {
    enum { LOCK_PI2 = 13 };
    UInt operation = call->arguments[1] & ~(VKI_FUTEX_PRIVATE_FLAG | VKI_FUTEX_CLOCK_REALTIME);
    return operation == LOCK_PI2 ? BY_KERNEL : BY_VALGRIND;
}

handling leave_to_kernel(system_call *call) {
    return BY_KERNEL;
}

/* Valgrind 3.19 keeps its lock through the first, and refuses commands that are newer than it. */
handling answer_fcntl(system_call *call) {
    UInt command = (UInt)call->arguments[1];
    return command == VKI_F_OFD_SETLKW || command > VKI_F_GET_SEALS ? BY_KERNEL : BY_VALGRIND;
}

/* LeakSanitizer stops its own threads like this. One that is stopped never passes the lock on. */
handling answer_ptrace(system_call *call) {
    enum { ATTACH = 16, SEIZE = 0x4206 };
    bool attaches = call->arguments[0] == ATTACH || call->arguments[0] == SEIZE;
    for (ThreadId thread = 1; attaches && thread < thread_id_end; thread++)
        if (record_number_of(thread) != NO_RECORD &&
            record_of(thread)->tid == (Int)call->arguments[1])
            return refuse_call(call);
    return BY_VALGRIND;
}

/* The filter works, but on the simulator's own system calls too. */
void notice_seccomp(system_call *prctl) {
    if (prctl->arguments[0] == VKI_PR_SET_SECCOMP && !has_failed(prctl))
        report_trouble(SIM_CALLS_FILTERED);
}
