/* The run of `papikit stat` or `papiex` that this process is part of, if any. */
#ifndef PK_RUN_H
#define PK_RUN_H

#include "../base/base.h"

/* All zero outside a run. The strings belong to the environment: copy what must last. */
typedef struct pk_run {
    const char *folder; /* in which to leave regions for the command, or NULL */
    const char *events; /* what the command counts; NULL or blank for the default events */
    long command;       /* its pid */
    int32_t domain;
    bool multiplex;
} pk_run;

/* Reads the environment at each call, since a run can begin after the core is loaded. */
PK_INTERNAL pk_run pk_current_run(void);

/* Whether a command is counting this process and collecting its regions: the run has a folder. */
PK_INTERNAL bool pk_is_supervised(void);

/* For a process that has regions or calipers and cannot reach a run's folder. If it is part of a
 * run after all, the command records a gap. Only a process's first call does anything. */
PK_INTERNAL void pk_tell_command_of_lost_regions(void);

#endif
