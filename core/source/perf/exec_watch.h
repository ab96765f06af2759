/* Noticing the processes that inherited counters lose.
 *
 * When an exec leaves a process undumpable, because the program is set-user-id or set-group-id, has
 * capabilities or cannot be read, the kernel detaches its perf events. It does so for root too, and
 * the counters show no sign of it. */
#ifndef PK_EXEC_WATCH_H
#define PK_EXEC_WATCH_H

#include "perf.h"

typedef struct pk_exec_watch pk_exec_watch;

/* Watches the tasks that inherit from the target. Whatever cannot be set up shows later as
 * `unchecked`. NULL only for lack of memory, which the other functions accept. */
PK_INTERNAL pk_exec_watch *pk_exec_watch_open(const pk_target *target);
PK_INTERNAL void pk_exec_watch_close(pk_exec_watch *self);

PK_INTERNAL size_t pk_exec_watch_descriptor_count(const pk_exec_watch *self);

/* A descriptor that becomes readable when a drain is due, or -1. The watch owns it. */
PK_INTERNAL int pk_exec_watch_poller(pk_exec_watch *self);

/* These return the losses so far. A drain makes no system call unless it finds one, or there is a
 * poller. Only `check` also looks for programs that ran unwatched. */
PK_INTERNAL pk_losses pk_exec_watch_drain(pk_exec_watch *self);
PK_INTERNAL pk_losses pk_exec_watch_check(pk_exec_watch *self);

#endif
