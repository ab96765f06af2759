/* A profile's places and mappings. They are only ever added, without a lock, so a process may die
 * at any point. Two processes that add the same one at once make two, which the reader joins. */
#include "profile.h"

static uint64_t claim(uint64_t *count) {
    return __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

/* SIM_MAPPINGS or more if there is no room. */
static uint32_t number_of(const recording *self, mapping *code) {
    if (code->recording == self->id)
        return code->number;
    sim_profile *profile = self->profile;
    uint64_t count = __atomic_load_n(&profile->mapping_count, __ATOMIC_RELAXED), number = 0;
    while (number < count && number < SIM_MAPPINGS &&
           VG_(memcmp)(&profile->mappings[number], &code->facts, sizeof code->facts) != 0)
        number++;
    if (number == count)
        number = claim(&profile->mapping_count);
    if (number < SIM_MAPPINGS)
        profile->mappings[number] = code->facts;
    code->recording = self->id;
    return code->number = (uint32_t)number;
}

/* Stacks are only estimates, so they leave half the room to the exact counts. */
static bool has_room(const sim_profile *profile, uint32_t caller) {
    uint64_t last = __atomic_load_n(&profile->last_place, __ATOMIC_RELAXED);
    return last < (caller == SIM_OWN_COUNT ? profile->capacity : profile->capacity / 2);
}

uint32_t place_of(const recording *self, uint32_t caller, location where) {
    sim_profile *profile = self->profile;
    sim_place wanted = {where.address, .mapping = number_of(self, where.mapping), .caller = caller};
    /* Neighbouring instructions get neighbouring buckets, and so touch few pages. */
    uint64_t spread = ((uint64_t)caller << 32 | wanted.mapping) * 0x9e3779b97f4a7c15 >> 32;
    uint32_t *bucket = &profile->buckets[(spread + wanted.address) % SIM_BUCKETS];
    uint32_t first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    for (uint64_t number = first; number; number = profile->places[number].next) {
        const sim_place *place = &profile->places[number];
        if (place->address == wanted.address && place->caller == caller &&
            place->mapping == wanted.mapping)
            return (uint32_t)number;
    }
    if (wanted.mapping >= SIM_MAPPINGS || !has_room(profile, caller))
        return NO_PLACE;
    uint64_t number = claim(&profile->last_place) + 1;
    if (number >= profile->capacity)
        return NO_PLACE;
    wanted.next = first;
    profile->places[number] = wanted;
    __atomic_store_n(bucket, (uint32_t)number, __ATOMIC_RELEASE);
    return (uint32_t)number;
}

void add_to_place(const recording *self, uint32_t place, int64_t count) {
    sim_profile *profile = self->profile;
    __atomic_fetch_add(place == NO_PLACE ? &profile->unplaced : &profile->places[place].count,
                       count, __ATOMIC_RELAXED);
}
