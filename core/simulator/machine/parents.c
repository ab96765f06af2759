/* Hiding the command, which stands between the program and what would natively be its parent.
 *
 * Programs that must end with their parent watch getppid, or ask for a signal. The command also
 * adopts orphans, which would natively go to init. */
#include "machine.h"

static bool is_first_process(ThreadId thread) {
    return record_number_of(thread) != NO_RECORD && record_of(thread)->process == 0;
}

void amend_getppid(system_call *call) {
    if (call->result == table->command.pid)
        call->result = is_first_process(call->thread) ? table->command.parent : 1;
}

/* The kernel's own setting is the command's, which kills the program if it is killed itself. */
handling answer_parent_death_signal(system_call *prctl) {
    UWord option = (UInt)prctl->arguments[0], argument = prctl->arguments[1];
    if (!is_first_process(prctl->thread))
        return BY_VALGRIND;
    if (option == VKI_PR_SET_PDEATHSIG && argument <= _VKI_NSIG)
        table->command.parent_death_signal = (int32_t)argument;
    else if (option == VKI_PR_GET_PDEATHSIG && is_writable(argument, sizeof(int32_t)))
        *(int32_t *)argument = table->command.parent_death_signal;
    else
        return BY_VALGRIND;
    return answer_with(prctl, 0);
}
