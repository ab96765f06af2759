/* Sharing a sampler's events among sets that each fit on the counters. */
#include "sampler.h"

const pk_track *pk_track_of_event(const papikit_sampler *self, int32_t code) {
    for (const pk_track *track = self->tracks; track < self->tracks + self->track_count; track++)
        if (track->event->code == code)
            return track;
    return NULL;
}

static int32_t track_one_pass(papikit_sampler *self) {
    pk_set *set;
    int32_t status = pk_set_claim(self->passes[self->pass_count++], &set);
    if (status)
        return status;
    for (size_t i = 0; i < set->count; i++)
        self->tracks[self->track_count++] =
            (pk_track){.event = set->members[i].counter.event, .index = i};
    self->note = set->note;
    pk_set_release(set);
    return PAPIKIT_OK;
}

static int32_t add_to_pass(papikit_sampler *self, const pk_event *event, size_t pass) {
    uint64_t index;
    int32_t status = papikit_set_size(self->passes[pass], &index);
    if (!status)
        status = papikit_set_add_named(self->passes[pass], event->name);
    if (!status)
        self->tracks[self->track_count++] =
            (pk_track){.event = event, .pass = pass, .index = index};
    return status;
}

/* Puts the event in the first pass that has room for it. */
static int32_t place_event(papikit_sampler *self, pk_span name) {
    if (self->track_count == PK_MAX_EVENTS)
        return pk_fail(PAPIKIT_ECOUNT, "at most %d events can be sampled", PK_MAX_EVENTS);
    const pk_event *event;
    int32_t status = pk_resolve_event(name, &event);
    if (status)
        return status;
    for (size_t i = 0; i < self->track_count; i++)
        if (self->tracks[i].event == event)
            return pk_fail(PAPIKIT_ECNFLCT, "%s is in the list twice", event->name);
    for (size_t pass = 0; pass < self->pass_count; pass++) {
        status = add_to_pass(self, event, pass);
        if (status != PAPIKIT_ECNFLCT)
            return status;
    }
    status = papikit_set_create(&self->options, &self->passes[self->pass_count]);
    return status ? status : add_to_pass(self, event, self->pass_count++);
}

int32_t pk_plan_passes(papikit_sampler *self, const char *events) {
    int32_t status = papikit_set_open(events, &self->options, &self->passes[0]);
    if (!status)
        return track_one_pass(self);
    if (status != PAPIKIT_ECNFLCT || !events)
        return status;
    for (pk_span name; pk_next_item(&events, &name);) {
        status = place_event(self, name);
        if (status)
            return status;
    }
    return PAPIKIT_OK;
}
