/* Workers of a parent that never loads the core, as gunicorn's are. Each takes itself for the owner
 * of PAPIKIT_OUTPUT=FILE, and must not mistake an earlier worker's file for an earlier run's. */
#include "../base/real_time.h"
#include "../os/proc.h"
#include "outputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool parent_runs_this_program(void) {
    char path[48];
    struct stat own, parents;
    snprintf(path, sizeof path, "/proc/%d/exe", (int)getppid());
    return stat("/proc/self/exe", &own) == 0 && stat(path, &parents) == 0 &&
           own.st_dev == parents.st_dev && own.st_ino == parents.st_ino;
}

/* A parent that sets the variable for each child is starting runs, and not workers. */
static bool parent_began_with_output(const char *given) {
    static const char prefix[] = "PAPIKIT_OUTPUT=";
    char path[48], *variable = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "/proc/%d/environ", (int)getppid());
    FILE *variables = fopen(path, "re");
    bool found = false;
    while (variables && !found && getdelim(&variable, &capacity, '\0', variables) > 0)
        found = strncmp(variable, prefix, strlen(prefix)) == 0 &&
                strcmp(variable + strlen(prefix), given) == 0;
    free(variable);
    if (variables)
        fclose(variables);
    return found;
}

/* By the clock that stamps files, and up to a tick late. */
static int64_t parents_start_ns(void) {
    struct timespec now, since_boot;
    pk_real_clock(CLOCK_REALTIME, &now);
    pk_real_clock(CLOCK_BOOTTIME, &since_boot);
    pk_proc_stat parent;
    int64_t ticks = (pk_read_proc_stat(getppid(), 0, &parent) ? parent.started : 0) + 1;
    return pk_file_time_ns(now) - pk_file_time_ns(since_boot) +
           ticks * (1000000000 / sysconf(_SC_CLK_TCK));
}

bool pk_is_file_of_sibling(const char *given, int file) {
    struct stat about;
    return parent_runs_this_program() && parent_began_with_output(given) &&
           fstat(file, &about) == 0 && pk_file_time_ns(about.st_mtim) >= parents_start_ns();
}
