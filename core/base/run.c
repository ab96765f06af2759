/* Joins a run. This is the only file below cli/ that reads the command's variables. */
#include "run.h"
#include "environment.h"

pk_run pk_current_run(void) {
    pk_run run = {.spool = getenv(PK_ENV_SPOOL), .simulation = getenv(PK_ENV_SIMULATION)};
    char *counting = getenv(PK_ENV_COUNTING);
    if (!counting)
        return run;
    run.domain = (int32_t)strtol(counting, &counting, 10) & PAPIKIT_DOMAIN_ALL;
    run.multiplex = strtol(counting, &counting, 10) & PAPIKIT_MULTIPLEX;
    run.events = counting;
    return run;
}

bool pk_is_supervised(void) {
    return getenv(PK_ENV_SPOOL) != NULL;
}
