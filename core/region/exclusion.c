/* Taking a stretch of papikit's own work out of the running sets. */
#include "exclusion.h"
#include "journal/journal.h"

pk_exclusion pk_begin_exclusion(const pk_set *regions) {
    if (!pk_journal_is_open())
        return (pk_exclusion){0};
    const pk_thread *thread = pk_this_thread();
    pk_counter_list *list = pk_correctable_counters(regions);
    if (!list && thread->meter_users && !thread->meter->simulated)
        list = thread->meter;
    if (!list)
        return (pk_exclusion){0};
    PK_DEFER_CANCEL;
    /* A failure is left for the sets' next reading to find. */
    if (pk_counter_list_read(list))
        return (pk_exclusion){0};
    return (pk_exclusion){list, papikit_real_ns()};
}

/* Moves the bases of the counter list's sets by its latest readings. */
static void shift_bases(const pk_counter_list *list, pk_reading (*shift)(pk_reading, pk_reading)) {
    for (pk_set *set = pk_this_thread()->running; set; set = set->next) {
        if (set->list != list)
            continue;
        for (pk_member *member = set->members; member < set->members + set->count; member++) {
            if (member->slot < 0)
                continue;
            pk_reading base = set->at_origin ? list->origin[member->slot] : member->base;
            member->base = shift(base, list->readings[member->slot]);
        }
        set->at_origin = false;
    }
}

void pk_leave_out_since_reading(pk_counter_list *list) {
    PK_DEFER_CANCEL;
    shift_bases(list, pk_minus);
    pk_counter_list_read(list);
    shift_bases(list, pk_plus);
}
