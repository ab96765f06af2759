/* Runs the registered handlers at a thread's exit and at a fork. */
#include "lifecycle.h"

#include <pthread.h>
#include <stdatomic.h>

static pk_handlers part_handlers[PK_PART_COUNT];
static pthread_key_t exit_key;
static bool has_exit_key;
static atomic_uint fork_count;
static _Thread_local bool thread_is_watched;

/* The addresses of these are the key's values, which tell its destructor which round it is in. */
static char first_round, last_round;

void pk_register_handlers(pk_part part, pk_handlers handlers) {
    part_handlers[part] = handlers;
}

unsigned pk_forks(void) {
    return atomic_load_explicit(&fork_count, memory_order_relaxed);
}

int32_t pk_watch_thread(void) {
    if (thread_is_watched)
        return PAPIKIT_OK;
    if (!has_exit_key || pthread_setspecific(exit_key, &first_round) != 0)
        return pk_fail(PAPIKIT_ENOMEM, "out of memory or of thread-specific keys");
    thread_is_watched = true;
    return PAPIKIT_OK;
}

static void run_exit_handlers(void *round) {
    PK_DEFER_CANCEL;
    for (pk_part part = PK_PART_COUNT; part-- > 0;)
        if (part_handlers[part].thread_exits)
            part_handlers[part].thread_exits();
    thread_is_watched = false;
    /* Giving the key a value again makes the C library call this once more. */
    if (round == &first_round && pthread_setspecific(exit_key, &last_round) == 0)
        return;
    for (pk_part part = PK_PART_COUNT; part-- > 0;)
        if (part_handlers[part].thread_exits_last)
            part_handlers[part].thread_exits_last();
}

/* Holding every lock across the fork gives the child nothing that is half changed. */
static void before_fork(void) {
    for (pk_lock_name name = 0; name < PK_LOCK_COUNT; name++)
        pk_lock(name);
}

static void after_fork(void) {
    fork_count++;
    for (pk_lock_name name = PK_LOCK_COUNT; name-- > 0;)
        pk_unlock(name);
}

static void after_fork_in_child(void) {
    after_fork();
    for (pk_part part = 0; part < PK_PART_COUNT; part++)
        if (part_handlers[part].forked)
            part_handlers[part].forked();
}

PK_AT_LOAD void watch_exits_and_forks(void) {
    has_exit_key = pthread_key_create(&exit_key, run_exit_handlers) == 0 &&
                   pthread_atfork(before_fork, after_fork, after_fork_in_child) == 0;
}
