/* Adding up one event's counts, which may have been counted in different ways. */
#include "tree.h"

static PK_COLD void blend_origins(pk_origin *sum, const pk_origin *part) {
    if (sum->quality == PAPIKIT_QUALITY_NOT_COUNTED)
        return;
    if (part->quality == PAPIKIT_QUALITY_NOT_COUNTED) {
        *sum = *part;
        return;
    }
    sum->misdefined |= part->misdefined;
    if (sum->source != part->source)
        sum->source = PAPIKIT_SOURCE_MIXED;
    if (sum->domain != part->domain) {
        sum->domain |= part->domain;
        sum->quality = PAPIKIT_QUALITY_ESTIMATED;
        sum->reason = "its parts were counted in different domains";
    } else if (part->quality == PAPIKIT_QUALITY_ESTIMATED) {
        sum->quality = part->quality;
        sum->reason = part->reason;
    }
}

void pk_accumulator_add(pk_accumulator *sum, const pk_accumulator *part) {
    if (!part->origin.known)
        return;
    /* Levels do not add up, so the latest reading stands. */
    if (!sum->origin.known || part->origin.level) {
        *sum = *part;
        return;
    }
    if (!pk_same_origin(&sum->origin, &part->origin))
        blend_origins(&sum->origin, &part->origin);
    sum->total = pk_plus(sum->total, part->total);
    sum->self = pk_plus(sum->self, part->self);
}

papikit_value pk_accumulator_value(const pk_accumulator *accumulator, const char *event) {
    const pk_origin *origin = &accumulator->origin;
    const pk_event named = {.name = event};
    const pk_counter counter = {.event = &named,
                                .source = origin->source,
                                .domain = origin->domain,
                                .quality = origin->quality,
                                .misdefined = origin->misdefined,
                                .reason = origin->known ? origin->reason
                                                        : "no call was counted to its end"};
    papikit_value value = pk_value_of(&counter, &accumulator->total);
    value.self = pk_count_of(&counter, &accumulator->self);
    return value;
}
