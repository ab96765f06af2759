/* What a set has counted, as values that carry their source and quality. */
#include "count.h"

#include <math.h>

papikit_value pk_value_of(const pk_counter *counter, const pk_reading *interval) {
    bool is_inexact = counter->quality != PAPIKIT_QUALITY_EXACT;
    papikit_value value = {.size = sizeof value,
                           .source = counter->source,
                           .domain = counter->domain,
                           .quality = counter->quality,
                           .count = pk_count_of(counter, interval),
                           .self = PAPIKIT_NOT_COUNTED,
                           .gc = PAPIKIT_NOT_COUNTED,
                           .overhead = PAPIKIT_NOT_COUNTED,
                           .share = NAN,
                           .traits =
                               counter->misdefined && counter->quality ? PK_TRAIT_MISDEFINED : 0,
                           .event = counter->event->name,
                           .reason = counter->reason && is_inexact ? counter->reason : ""};
    if (value.quality == PAPIKIT_QUALITY_NOT_COUNTED || interval->running >= interval->enabled)
        return value;
    if (value.count == PAPIKIT_NOT_COUNTED) {
        value.quality = PAPIKIT_QUALITY_NOT_COUNTED;
        value.reason = "it never got a turn on a counter: measure for longer, or fewer events";
    } else {
        value.quality = PAPIKIT_QUALITY_ESTIMATED;
        value.share = (double)interval->running / (double)interval->enabled;
        value.reason = "it was on a counter for part of the time, and is scaled up";
    }
    if (counter->reason && (!is_inexact || (value.quality && counter->misdefined)))
        value.reason = counter->reason;
    return value;
}

void pk_set_zero(pk_set *set) {
    for (size_t i = 0; i < set->count; i++) {
        pk_member *member = &set->members[i];
        member->base = pk_plus(member->base, member->counted);
        member->counted = (pk_reading){0};
        member->gc = member->gc_began = 0;
        if (PK_UNLIKELY(member->counter.by_kind))
            member->parts = (pk_parts){0};
    }
    set->elapsed_ns = 0;
}

papikit_value pk_set_value(const pk_set *set, size_t index) {
    const pk_member *member = &set->members[index];
    papikit_value value = pk_value_of(&member->counter, &member->counted);
    /* If the event was multiplexed, scale the collector's share by the same factor as the total. */
    pk_reading in_gc = {member->gc, member->counted.enabled, member->counted.running};
    if (set->flags & PAPIKIT_SPLIT_GC && !member->counter.level)
        value.gc = pk_count_of(&member->counter, &in_gc);
    return value;
}

int64_t pk_set_elapsed(const pk_set *set) {
    return pk_set_is_running(set) ? papikit_real_ns() - set->began_ns : set->elapsed_ns;
}
