/* How the preloaded library talks to the command: it connects, sends one message, and waits for the
 * connection to close. The command holds all the counters, so they outlive any death. */
#ifndef PRELOAD_PROTOCOL_H
#define PRELOAD_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* The name of the command's socket, which is abstract and so leaves no file. */
#define ENV_SOCKET "PAPIKIT_RUN_SOCKET"

/* With no command running (see -s), these say how to start one. It gets the pid to attach to in
 * ENV_ATTACH, and writes NUL-ended NAME=VALUE settings for the program to its standard output. */
#define ENV_DRIVER "PAPIEX_DRIVER"
#define ENV_OPTIONS "PAPIEX_OPTIONS"
#define ENV_ATTACH "PAPIKIT_RUN_ATTACH"

enum message_kind {
    THREAD_BEGINS,
    PROCESS_BEGINS, /* after a fork */
    PROGRAM_BEGINS, /* after an exec, in a process that may be known already */
    THREAD_ENDS,
    PROCESS_ENDS
};

typedef struct message {
    int32_t kind, pid, tid;
    int32_t exit_status; /* with PROCESS_ENDS */
} message;

static inline socklen_t socket_address(const char *name, struct sockaddr_un *address) {
    size_t length = strlen(name) < sizeof address->sun_path ? strlen(name) : 0;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

#endif
