/* Starts the tool that lies beside it, for the command and at each exec of a simulated program.
 * Valgrind has a launcher for this, but only where valgrind is installed. This is an ordinary
 * program, and no part of the tool. */
#include "protocol.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool names_own_program(const char *path) {
    char by_id[32];
    snprintf(by_id, sizeof by_id, "/proc/%d/exe", (int)getpid());
    return strcmp(path, "/proc/self/exe") == 0 || strcmp(path, "/proc/thread-self/exe") == 0 ||
           strcmp(path, by_id) == 0;
}

/* A program that executes itself through /proc would get the tool. */
static void substitute_caller(char **words) {
    char *caller = NULL;
    for (; *words && **words == '-'; words++)
        if (strncmp(*words, SIM_CALLER_OPTION, strlen(SIM_CALLER_OPTION)) == 0)
            caller = *words + strlen(SIM_CALLER_OPTION);
    if (caller && *words && names_own_program(*words))
        *words = caller;
}

int main(int count, char **words) {
    substitute_caller(words + (count > 0));
    /* The command sets this, and valgrind sets it again at each exec. */
    const char *folder = getenv("VALGRIND_LIB");
    if (!folder) {
        fputs("papikit's simulator is run by `papikit stat --simulate`\n", stderr);
        return 126;
    }
    char launcher[PATH_MAX], tool[PATH_MAX];
    snprintf(launcher, sizeof launcher, "%s/launcher", folder);
    snprintf(tool, sizeof tool, "%s/papikit-simulator", folder);
    if (setenv("VALGRIND_LAUNCHER", launcher, 1) == 0)
        execv(tool, words);
    fprintf(stderr, "papikit: cannot run %s: %s\n", tool, strerror(errno));
    return 126;
}
