/* Joins a run. This is the only file below cli/ that reads the command's variables. */
#include "run.h"
#include "../base/environment.h"
#include "proc.h"

#include <stdatomic.h>
#include <unistd.h>

pk_run pk_current_run(void) {
    pk_run run = {.folder = getenv(PK_ENV_FOLDER)};
    long command = pk_environment_number(PK_ENV_COMMAND);
    run.command = command > 0 ? command : 0;
    char *counting = getenv(PK_ENV_COUNTING);
    if (!counting)
        return run;
    run.domain = (int32_t)strtol(counting, &counting, 10) & PAPIKIT_DOMAIN_ALL;
    run.multiplex = strtol(counting, &counting, 10) & PAPIKIT_MULTIPLEX;
    run.events = counting;
    return run;
}

bool pk_is_supervised(void) {
    return getenv(PK_ENV_FOLDER) != NULL;
}

/* If the environment was cleared, looks for the command among our ancestors. 0 if none is. */
static long command_among_ancestors(void) {
    enum { MAX_GENERATIONS = 64 };
    pid_t process = pk_parent_of(getpid()); /* The simulator's getppid hides the command. */
    for (int generation = 0; process > 0 && generation < MAX_GENERATIONS; generation++) {
        char name[32];
        if (!pk_read_proc_file(process, 0, "comm", name, sizeof name))
            return 0;
        if (strcmp(name, "papikit\n") == 0 || strcmp(name, "papiex\n") == 0)
            return process;
        process = pk_parent_of(process);
    }
    return 0;
}

void pk_tell_command_of_lost_regions(void) {
    static _Atomic pid_t told_by;
    pid_t self = getpid();
    if (atomic_exchange(&told_by, self) == self)
        return;
    PK_DEFER_CANCEL;
    long command = pk_current_run().command;
    if (!command)
        command = command_among_ancestors();
    int sender = command ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (sender < 0)
        return;
    struct sockaddr_un address;
    socklen_t length = pk_lost_regions_address(command, &address);
    sendto(sender, "", 1, MSG_NOSIGNAL, (struct sockaddr *)&address, length);
    close(sender);
}
