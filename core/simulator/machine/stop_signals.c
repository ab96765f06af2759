/* Stopping at SIGTSTP, SIGTTIN and SIGTTOU. Valgrind catches them, and ignores one that the program
 * has no handler for. So while the program has the default action, we give the kernel that too. */
#include "machine.h"

static struct stop_signal {
    Int number;
    bool is_kernels;
    vki_sigaction_toK_t valgrinds;
} stop_signals[] = {{.number = VKI_SIGTSTP}, {.number = VKI_SIGTTIN}, {.number = VKI_SIGTTOU}};

static struct stop_signal *find_stop_signal(Int number) {
    for (SizeT i = 0; i < COUNT(stop_signals); i++)
        if (stop_signals[i].number == number)
            return &stop_signals[i];
    return NULL;
}

bool has_default_action(Int signal) {
    vki_sigaction_fromK_t action;
    return !sr_isError(VG_(do_sys_sigaction)(signal, NULL, &action)) &&
           action.ksa_handler == VKI_SIG_DFL;
}

void let_kernel_stop_us(void) {
    const vki_sigaction_toK_t by_default = {.ksa_handler = VKI_SIG_DFL};
    for (struct stop_signal *each = stop_signals; each < stop_signals + COUNT(stop_signals); each++)
        if (!each->is_kernels && has_default_action(each->number))
            each->is_kernels =
                !ASK_KERNEL(__NR_rt_sigaction, (UWord)each->number, (UWord)&by_default,
                            (UWord)&each->valgrinds, sizeof(vki_sigset_t));
}

/* Valgrind expects to find its own handler there. */
handling begin_sigaction(system_call *call) {
    struct stop_signal *stop = find_stop_signal((Int)call->arguments[0]);
    if (stop && stop->is_kernels)
        stop->is_kernels = ASK_KERNEL(__NR_rt_sigaction, (UWord)stop->number,
                                      (UWord)&stop->valgrinds, 0, sizeof(vki_sigset_t));
    return BY_VALGRIND;
}

void end_sigaction(system_call *call) {
    let_kernel_stop_us();
}

/* While a thread computes, valgrind blocks signals, and now and then takes them from the queue. The
 * linker sends each one here, and we raise it again. NOLINTBEGIN(bugprone-reserved-identifier) */
Bool __real_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId thread);

Bool __wrap_vgPlain_gdbserver_report_signal(vki_siginfo_t *info, ThreadId thread) {
    if (find_stop_signal(info->si_signo) && has_default_action(info->si_signo)) {
        UWord only_it = 1UL << (info->si_signo - 1), before;
        let_kernel_stop_us();
        ASK_KERNEL(__NR_tkill, (UWord)ASK_KERNEL(__NR_gettid), (UWord)info->si_signo);
        ASK_KERNEL(__NR_rt_sigprocmask, VKI_SIG_UNBLOCK, (UWord)&only_it, (UWord)&before,
                   sizeof before);
        ASK_KERNEL(__NR_rt_sigprocmask, VKI_SIG_SETMASK, (UWord)&before, 0, sizeof before);
    }
    return __real_vgPlain_gdbserver_report_signal(info, thread);
}
/* NOLINTEND(bugprone-reserved-identifier) */
