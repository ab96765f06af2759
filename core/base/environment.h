/* What the commands and the programs that they run tell each other through the environment. */
#ifndef PK_ENVIRONMENT_H
#define PK_ENVIRONMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A private folder, where each process keeps the journal of its regions and calipers. */
#define PK_ENV_FOLDER "PAPIKIT_RUN_SPOOL"
/* The command's pid. */
#define PK_ENV_COMMAND "PAPIKIT_RUN_COMMAND"
/* What regions and calipers count, as "DOMAIN FLAGS EVENTS". */
#define PK_ENV_COUNTING "PAPIKIT_RUN_COUNTING"

/* Set by papikit_simulate() for the new process, so that a restart is never repeated. */
#define PK_RESTARTED_VARIABLE "PAPIKIT_RESTARTED"

/* The abstract socket on which a command hears of processes that cannot reach the run's folder. */
static inline socklen_t pk_lost_regions_address(long command, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "papikit-%ld-lost-regions", command);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static inline long pk_environment_number(const char *name) {
    const char *text = getenv(name);
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return end == text || number < 0 || number > 1 << 24 ? -1 : number;
}

/* The descriptor that a path such as /dev/stdout means, or -1. Opening the path again would lose
 * the stream's position, and fails for a socket or another user's pipe. */
static inline int pk_stream_named(const char *path) {
    if (strcmp(path, "/dev/stdout") == 0)
        return 1;
    if (strcmp(path, "/dev/stderr") == 0)
        return 2;
    if (strncmp(path, "/dev/fd/", 8) != 0)
        return -1;
    char *end;
    long number = strtol(path + 8, &end, 10);
    bool is_number = end > path + 8 && !*end;
    return is_number ? (int)number : -1;
}

/* "run.json" with the tag "rank" and 3 is "run.rank3.json". The caller frees it. */
static inline char *pk_tagged_path(const char *path, const char *tag, long number) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.'), *end = dot && dot > name ? dot : name + strlen(name);
    char *tagged;
    int length = asprintf(&tagged, "%.*s.%s%ld%s", (int)(end - path), path, tag, number, end);
    return length < 0 ? NULL : tagged;
}

#endif
