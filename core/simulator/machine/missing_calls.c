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
