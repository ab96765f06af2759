/* The kernel's records of execs, one ring buffer for each CPU, and what they show. */
#ifndef PK_EXEC_LOG_H
#define PK_EXEC_LOG_H

#include "perf.h"

/* The kernel copies an event for each of these CPUs into every new thread, at about 2 us each. */
enum { PK_MAX_WATCHED_CPUS = 32 };

enum { PK_PROGRAM_NAME = 16 }; /* bytes in the kernel's name for a task */

typedef struct pk_exec_log pk_exec_log;

/* What one drain found. */
typedef struct pk_exec_findings {
    uint32_t detached;             /* processes whose exec took their events away */
    char program[PK_PROGRAM_NAME]; /* the first of those */
    uint32_t forks;                /* new threads and processes */
    bool overflowed;               /* records were lost, so there may be more */
} pk_exec_findings;

/* `ring_bytes` is a power of two. NULL on failure. A forked child sees a log with no rings. */
PK_INTERNAL pk_exec_log *pk_exec_log_create(size_t ring_bytes);
PK_INTERNAL void pk_exec_log_free(pk_exec_log *self);

/* Makes a dummy event write the records that the log needs. */
PK_INTERNAL void pk_exec_log_configure(const pk_exec_log *self, struct perf_event_attr *attributes);

/* Maps the ring of such an event. False if the kernel refuses. */
PK_INTERNAL bool pk_exec_log_add_ring(pk_exec_log *self, int descriptor);

/* Consumes the records so far. Makes no system call, and causes no page fault. */
PK_INTERNAL pk_exec_findings pk_exec_log_drain(pk_exec_log *self);

/* For the command: from now on, each drain also calls this for every process that has ended. */
PK_INTERNAL __attribute__((unused)) void pk_observe_exits(void (*observer)(pid_t process));

#endif
