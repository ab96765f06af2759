/* Taking a stretch of papikit's own work out of the running sets. */
#include "region_aside.h"
#include "journal.h"

pk_aside pk_begin_aside(const pk_set *regions) {
    if (!pk_journal_is_open())
        return (pk_aside){0};
    const pk_thread *thread = pk_this_thread();
    pk_bank *bank = pk_correctable_bank(regions);
    if (!bank && thread->meter_users && !thread->meter->simulated)
        bank = thread->meter;
    if (!bank)
        return (pk_aside){0};
    PK_DEFER_CANCEL;
    /* A failure is left for the sets' next reading to find. */
    if (pk_bank_read(bank))
        return (pk_aside){0};
    return (pk_aside){bank, papikit_real_ns()};
}

/* Moves the bases of the bank's sets by its latest readings. */
static void shift_bases(const pk_bank *bank, pk_reading (*shift)(pk_reading, pk_reading)) {
    for (pk_set *set = pk_this_thread()->running; set; set = set->next) {
        if (set->bank != bank)
            continue;
        for (pk_member *member = set->members; member < set->members + set->count; member++) {
            if (member->slot < 0)
                continue;
            pk_reading base = set->at_origin ? bank->origin[member->slot] : member->base;
            member->base = shift(base, bank->readings[member->slot]);
        }
        set->at_origin = false;
    }
}

void pk_leave_out_since_reading(pk_bank *bank) {
    PK_DEFER_CANCEL;
    shift_bases(bank, pk_minus);
    pk_bank_read(bank);
    shift_bases(bank, pk_plus);
}
