/* Runs a command with perf_event_open denied. */
#include "deny_perf.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc > 1 && deny_perf(EPERM))
        execvp(argv[1], argv + 1);
    perror("deny_perf");
    return 126;
}
