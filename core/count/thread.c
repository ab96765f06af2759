/* Each thread's state, and what becomes of it at thread exit and at fork. */
#include "../profile/profile.h"
#include "../region/regions.h"

#include <pthread.h>

static _Thread_local pk_thread this_thread;
static pthread_key_t exit_key;
static bool has_exit_key;
static atomic_uint fork_count;

pk_thread *pk_this_thread(void) {
    pk_thread *thread = &this_thread;
    /* Or the compiler looks the address up again at each use. */
    __asm__("" : "+r"(thread));
    return thread;
}

unsigned pk_forks(void) {
    return atomic_load_explicit(&fork_count, memory_order_relaxed);
}

int32_t pk_thread_ready(void) {
    pk_thread *thread = pk_this_thread();
    if (!thread->ready && (!has_exit_key || pthread_setspecific(exit_key, thread) != 0))
        return pk_fail(PAPIKIT_ENOMEM, "out of memory or of thread-specific keys");
    thread->ready = true;
    return PAPIKIT_OK;
}

int32_t papikit_init(void) {
    pk_route route;
    int32_t status = pk_read_route(&route);
    return status ? status : pk_thread_ready();
}

void papikit_release(void) {
    pk_thread *thread = pk_this_thread();
    pk_meter_release(thread);
    pk_forget_plans(thread);
}

/* Leaving libpapi frees all of the thread's sets, so it waits for a second round of destructors,
 * by when any other copy of the core has read its own. */
static void thread_exits(void *round) {
    PK_DEFER_CANCEL;
    pk_thread *thread = pk_this_thread();
    pk_hotspots_thread_exits();
    pk_calipers_thread_exits();
    pk_regions_thread_exits();
    while (thread->running) {
        pk_set *set = thread->running;
        pk_meter_stop(thread, set);
        pk_set_hand_back(set);
    }
    papikit_release();
    thread->ready = false;
    if (round != thread || pthread_setspecific(exit_key, &exit_key) != 0)
        pk_papi_thread_exits();
}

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
    pk_thread *thread = pk_this_thread();
    pk_meter_forked(thread);
    pk_banks_forked();
    pk_sets_forked();
    pk_papi_forked();
    pk_hotspots_forked();
    pk_calipers_forget();
    pk_regions_forked();
}

/* Early, for programs whose own constructors count. */
__attribute__((constructor(101))) static void watch_threads(void) {
    has_exit_key = pthread_key_create(&exit_key, thread_exits) == 0 &&
                   pthread_atfork(before_fork, after_fork, after_fork_in_child) == 0;
}
