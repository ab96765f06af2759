/* Starts the tool that lies beside it, for the command and at each exec of a simulated program.
 * Valgrind has a launcher for this, but only where valgrind is installed. This is an ordinary
 * program, and no part of the tool. */
#include "protocol.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The tool cannot change the path that valgrind hands on, only the options before it. */
static void substitute_program(char **words) {
    char *program = NULL;
    for (; *words && **words == '-'; words++)
        if (strncmp(*words, SIM_PROGRAM_OPTION, strlen(SIM_PROGRAM_OPTION)) == 0)
            program = *words + strlen(SIM_PROGRAM_OPTION);
    if (program && *program && *words)
        *words = program;
}

int main(int count, char **words) {
    substitute_program(words + (count > 0));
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
