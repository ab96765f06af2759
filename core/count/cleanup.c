/* Ending sets and closing counters: on request, at a thread's exit, and in a forked child. */
#include "count.h"

static void stop_and_hand_back(pk_thread *thread, pk_set *set) {
    pk_meter_stop(thread, set);
    pk_set_hand_back(set);
}

static PK_COLD void stop_orphans(pk_thread *thread) {
    for (pk_set *set = thread->running, *next; set; set = next) {
        next = set->next;
        if (set->owner & PK_ORPHANED)
            stop_and_hand_back(thread, set);
    }
}

void pk_reap_orphans(pk_thread *thread) {
    if (PK_UNLIKELY(pk_orphans_exist()))
        stop_orphans(thread);
}

int32_t papikit_set_destroy(papikit_set handle) {
    pk_set *running_here;
    int32_t status = pk_set_revoke(handle, &running_here);
    if (running_here)
        stop_and_hand_back(running_here->thread, running_here);
    return status;
}

static void release_thread(pk_thread *thread) {
    pk_reap_orphans(thread);
    pk_meter_close_if_idle(thread);
    pk_clear_set_cache(thread);
}

void papikit_release(void) {
    release_thread(pk_this_thread());
    pk_close_process_meter();
}

void papikit_shutdown(void) {
    pk_each_public_set(papikit_set_destroy);
    papikit_release();
}

static void sets_thread_exits(void) {
    pk_thread *thread = pk_this_thread();
    while (thread->running)
        stop_and_hand_back(thread, thread->running);
    release_thread(thread);
    pk_regions_lose_thread();
}

static void sets_forked(void) {
    pk_meter_forked(pk_this_thread());
    pk_process_meter_forked();
    pk_out_of_scope_forget_regions();
    pk_descriptors_forked();
    pk_handles_forked();
    pk_papi_forked();
}

/* Unregistering from libpapi frees all of the thread's libpapi sets, including those of any other
 * copy of the core. So it comes last, when they have all read theirs. */
PK_AT_LOAD void register_set_handlers(void) {
    pk_register_handlers(PK_PART_SETS, (pk_handlers){.thread_exits = sets_thread_exits,
                                                     .thread_exits_last = pk_papi_thread_exits,
                                                     .forked = sets_forked});
}
