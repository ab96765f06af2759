/* A launcher that cancels a job may send SIGKILL to each rank's whole process group, command and
 * all. So a rank's command has a watchdog outside that group, which then reports the regions. */
#include "supervise.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program is killed with the command, but may run on another processor for a moment more. */
enum { EXIT_GRACE_US = 50000 };

static pid_t watchdog;
static int watchdog_pipe = -1;

static void wait_for_commands_death(int pipe_end) {
    char byte;
    if (TEMP_FAILURE_RETRY(read(pipe_end, &byte, 1)) != 0) {
        remove_run_folder(); /* The command may yet be killed before it does. */
        _exit(0);
    }
    usleep(EXIT_GRACE_US);
}

bool start_watchdog(const session *self) {
    int ends[2];
    if (!pk_has_other_ranks(&self->job) || self->options->pid || self->options->repeat > 1 ||
        pipe2(ends, O_CLOEXEC) != 0)
        return false;
    pid_t child = fork_without_sigchld();
    if (child == 0) {
        close(ends[1]);
        release_inherited_descriptors(self->options);
        wait_for_commands_death(ends[0]);
        return true;
    }
    if (child > 0)
        setpgid(child, child);
    close(ends[0]);
    watchdog_pipe = ends[1];
    watchdog = child;
    atexit(stop_watchdog);
    return false;
}

void stop_watchdog(void) {
    if (watchdog > 0 && write(watchdog_pipe, "", 1) == 1)
        waitpid(watchdog, NULL, (int)__WCLONE);
    watchdog = 0;
}
