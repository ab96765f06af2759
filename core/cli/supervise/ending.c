/* How the program ended. A crash makes a run cheap, so a gate must be able to see one. */
#include "../../os/proc.h"
#include "../../result/notes.h"
#include "supervise.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

/* Until its parent reaps it, a process has its status in /proc. That reads 0 for another user's
 * process, which kill() tells apart. */
static int status_of_zombie(pid_t process) {
    pk_proc_stat stat;
    bool is_known =
        pk_read_proc_stat(process, 0, &stat) && stat.state == 'Z' && kill(process, 0) == 0;
    return is_known ? stat.exit_status : ENDING_UNKNOWN;
}

/* After that, only Linux 6.15 and later remember it. This is their PIDFD_GET_INFO, which older
 * headers lack. */
static int status_of_reaped(int pidfd) {
    enum { INFO_EXIT = 8 };
    struct {
        uint64_t mask, cgroup;
        uint32_t identities[11];
        int32_t exit_code;
    } info = {.mask = INFO_EXIT};
    bool told = ioctl(pidfd, _IOWR(0xFF, 11, info), &info) == 0 && info.mask & INFO_EXIT;
    return told ? info.exit_code : ENDING_UNKNOWN;
}

int ending_of_attached(pid_t process, int pidfd) {
    int status = status_of_zombie(process);
    return status == ENDING_UNKNOWN ? status_of_reaped(pidfd) : status;
}

static void add_signal(pk_node *whole, const session *self, int number) {
    /* Stopping a process that we attached to is a usual way to end the measurement. */
    bool was_asked_to_stop = self->options->pid && !self->driverless &&
                             (number == SIGTERM || number == SIGINT || number == SIGHUP);
    if (!was_asked_to_stop)
        pk_edit_facts(whole)->signal = number;
    char *who = self->job.rank < 0 ? text_of("the program") : text_of("rank %ld", self->job.rank);
    pk_add_note(whole, PK_NOTE_KILLED, "%s was killed by signal %d (%s)", who, number,
                strsignal(number));
    pk_set_note_figure(whole, "signal", number);
    free(who);
}

void add_ending(pk_node *whole, const session *self, int status) {
    if (status == ENDING_UNKNOWN && self->driverless)
        pk_record_gap(whole, (pk_gap){"ending", PK_TOUCHES_NOTHING, .count = 1,
                                      .reason = "the program ended without calling exit, so it may "
                                                "have crashed; run it under the command to know"});
    if (status == ENDING_UNKNOWN)
        return;
    if (WIFSIGNALED(status))
        add_signal(whole, self, WTERMSIG(status));
    else
        pk_edit_facts(whole)->exit_status = WEXITSTATUS(status);
}
