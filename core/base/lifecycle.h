/* What happens at a thread's exit and at a fork. Each part of the core registers its own handlers,
 * so that nothing here calls the layers above by name. */
#ifndef PK_LIFECYCLE_H
#define PK_LIFECYCLE_H

#include "base.h"

/* Each part uses only those before it. So a forked child resets them in this order, and an exiting
 * thread leaves them in the reverse. */
typedef enum pk_part {
    PK_PART_SETS,
    PK_PART_REGIONS,
    PK_PART_CALIPERS,
    PK_PART_HOTSPOTS,
    PK_PART_TRACE,
    PK_PART_COUNT
} pk_part;

/* Any of these may be NULL. None runs with a lock held. */
typedef struct pk_handlers {
    /* Runs on a thread that called pk_watch_thread(). It may run again, if a destructor of the
     * program's uses the core afterwards. */
    void (*thread_exits)(void);
    /* Runs a round of destructors later, when every copy of the core has run `thread_exits`. */
    void (*thread_exits_last)(void);
    /* Runs in the child, whose only thread is the one that forked. */
    void (*forked)(void);
} pk_handlers;

/* Marks a function that runs at load, before the program's own constructors, which may count. */
#define PK_AT_LOAD __attribute__((constructor(101))) static

/* Call it only from a PK_AT_LOAD function: the table has no lock. */
PK_INTERNAL void pk_register_handlers(pk_part part, pk_handlers handlers);

/* Arranges for the handlers to run when the calling thread exits. */
PK_INTERNAL int32_t pk_watch_thread(void);

/* Whether the process has never had a second thread. glibc tells from 2.32. */
extern char __libc_single_threaded __attribute__((weak)); /* NOLINT(bugprone-reserved-identifier) */
PK_INLINE bool pk_is_single_threaded(void) {
    return &__libc_single_threaded && __libc_single_threaded;
}

/* How many forks there have been. After each, every page faults again on its first write. */
PK_INTERNAL unsigned pk_forks(void);

#endif
