/* The threads and processes that regions leave out. A region's begin and end cannot afford to look,
 * so the watch runs from the first region, or the latest reset, to the result. */
#include "bystanders.h"
#include "count.h"

static pk_bystanders *region_watch; /* guarded by PK_LOCK_BYSTANDERS */

void pk_regions_gain_thread(const papikit_options *options) {
    pk_target target = pk_target_of(options);
    pk_lock(PK_LOCK_BYSTANDERS);
    if (region_watch)
        pk_join_measurement(region_watch);
    else if (target.scope)
        region_watch = pk_watch_bystanders(&target);
    pk_unlock(PK_LOCK_BYSTANDERS);
}

void pk_regions_lose_thread(void) {
    pk_lock(PK_LOCK_BYSTANDERS);
    pk_leave_measurement(region_watch);
    pk_unlock(PK_LOCK_BYSTANDERS);
}

void pk_note_region_bystanders(pk_node *whole, bool reset) {
    static const pk_bystander_words words = {
        "threads that entered no region", "in or between the calls", "regions in the scope process",
        "regions in the scope process, with descendants"};
    /* Making results is papikit's own work, so the thread that does it is no bystander. */
    bool can_join = pk_watch_thread() == PAPIKIT_OK;
    pk_lock(PK_LOCK_BYSTANDERS);
    if (can_join)
        pk_join_measurement(region_watch);
    pk_look_at_bystanders(region_watch);
    pk_note_bystanders(whole, region_watch, pk_or(whole->elapsed_ns, 0), &words);
    if (reset)
        pk_restart_bystanders(region_watch);
    pk_unlock(PK_LOCK_BYSTANDERS);
    pk_losses losses = pk_process_meter_losses();
    pk_add_losses(whole, losses);
    if (losses.processes)
        pk_lower_regions(whole, losses.source, losses.reason);
}

void pk_forget_region_bystanders(void) {
    pk_lock(PK_LOCK_BYSTANDERS);
    pk_free_bystanders(region_watch);
    region_watch = NULL;
    pk_unlock(PK_LOCK_BYSTANDERS);
}
