/* Standing in for the program's parent. The simulator answers getppid with ours, and records the
 * signal that the program wants when that dies: see simulator/machine/parents.c. */
#include "simulate.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static sim_table *shared;
static pid_t parent;

void share_parent(sim_table *table) {
    /* Any signal wakes us, and this one is harmless. One that our caller chose must stay. */
    int chosen = 0;
    if (prctl(PR_GET_PDEATHSIG, &chosen) == 0 && !chosen)
        prctl(PR_SET_PDEATHSIG, SIGCHLD);
    shared = table;
    shared->command.pid = getpid();
    shared->command.parent = parent = getppid();
}

void pass_on_parents_death(pid_t program) {
    if (getppid() == parent)
        return;
    shared->command.parent = parent = getppid();
    if (program > 0)
        kill(program, shared->command.parent_death_signal);
}
