/* The threads and processes that regions leave out. A region's begin and end cannot afford to look,
 * so the watch runs from the first region, or the latest reset, to the result. */
#include "count.h"
#include "out_of_scope.h"
#include "simulator_troubles.h"

/* Guarded by PK_LOCK_OUT_OF_SCOPE. */
static pk_out_of_scope *region_watch;
static int64_t regions_began_ns; /* or 0 */
static bool regions_have_children;

void pk_regions_gain_thread(const papikit_options *options) {
    pk_target target = pk_target_of(options);
    pk_lock(PK_LOCK_OUT_OF_SCOPE);
    regions_began_ns = regions_began_ns ? regions_began_ns : papikit_real_ns();
    regions_have_children = target.scope != PAPIKIT_SCOPE_THREAD;
    if (region_watch)
        pk_join_measurement(region_watch);
    else if (target.scope)
        region_watch = pk_out_of_scope_watch(&target);
    pk_unlock(PK_LOCK_OUT_OF_SCOPE);
}

void pk_regions_lose_thread(void) {
    pk_lock(PK_LOCK_OUT_OF_SCOPE);
    pk_leave_measurement(region_watch);
    pk_unlock(PK_LOCK_OUT_OF_SCOPE);
}

void pk_out_of_scope_note_regions(pk_node *whole, bool reset) {
    static const pk_out_of_scope_words words = {
        "threads that entered no region", "in or between the calls", "regions in the scope process",
        "regions in the scope process, with descendants"};
    /* Making results is papikit's own work, so its thread is taken to be in scope. */
    bool can_join = pk_watch_thread() == PAPIKIT_OK;
    pk_lock(PK_LOCK_OUT_OF_SCOPE);
    if (can_join)
        pk_join_measurement(region_watch);
    pk_out_of_scope_poll(region_watch);
    pk_out_of_scope_note(whole, region_watch, pk_or(whole->elapsed_ns, 0), &words);
    if (regions_began_ns)
        pk_note_simulator_troubles(
            whole, pk_simulator_troubles(regions_began_ns, INT64_MAX, regions_have_children));
    if (reset) {
        pk_out_of_scope_restart(region_watch);
        regions_began_ns = regions_began_ns ? papikit_real_ns() : 0;
    }
    pk_unlock(PK_LOCK_OUT_OF_SCOPE);
    pk_note_stolen_time(whole);
    pk_losses losses = pk_process_meter_losses();
    pk_add_losses(whole, losses);
    if (losses.processes)
        pk_lower_regions(whole, losses.source, losses.reason);
}

void pk_out_of_scope_forget_regions(void) {
    pk_lock(PK_LOCK_OUT_OF_SCOPE);
    pk_out_of_scope_free(region_watch);
    region_watch = NULL;
    regions_began_ns = 0;
    pk_unlock(PK_LOCK_OUT_OF_SCOPE);
}
