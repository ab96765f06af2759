/* Branch prediction after Seznec's TAGE, for directions and for indirect targets alike.
 *
 * Each branch has a usual outcome. Three tagged tables have the exceptions, by ever longer histories
 * of branches, and the longest that is sure decides. Returns are taken to be predicted. */
#include "models.h"

enum { TABLES = 3, SURE = 3, STEADY = 255 };

typedef struct usual_outcome {
    uint16_t outcome;
    uint8_t confidence;
    uint8_t streak; /* at STEADY, the tables are left alone */
} usual_outcome;

typedef struct exception {
    uint16_t outcome;
    uint16_t tag : 14, confidence : 2;
} exception;

static usual_outcome usual_outcomes[PREDICTOR_ENTRIES];
static exception exceptions[TABLES][PREDICTOR_ENTRIES];
static uint64_t history;

static inline uint64_t mixed(uint64_t bits) {
    return bits * 0x9e3779b97f4a7c15;
}

/* By its place in its file, so that it does not matter where that was loaded. */
UWord branch_key(Addr branch) {
    const NSegment *segment = VG_(am_find_nsegment)(branch);
    bool has_file = segment && segment->kind == SkFileC;
    return mixed(has_file ? branch - segment->start + (Addr)segment->offset : branch % PAGE_BYTES) >>
           32;
}

#define LEARN(entry, seen)                                                                         \
    do {                                                                                           \
        if ((entry)->outcome == (seen))                                                            \
            (entry)->confidence += (entry)->confidence < SURE;                                     \
        else if ((entry)->confidence)                                                              \
            (entry)->confidence--;                                                                 \
        else                                                                                       \
            (entry)->outcome = (seen);                                                             \
    } while (0)

__attribute__((noinline)) static bool consult_tables(usual_outcome *usual, UWord key,
                                                     uint16_t outcome) {
    static const unsigned lengths[TABLES] = {SHORT_HISTORY, MIDDLE_HISTORY, LONG_HISTORY};
    uint16_t predicted = usual->outcome, vacant_tag = 0;
    exception *vacant = NULL; /* in the table after the last that knows this history */
    for (int i = 0; i < TABLES; i++) {
        uint64_t recent = history & ~0UL >> (64 - lengths[i]);
        uint64_t hash = mixed((recent ^ recent >> 29) + (key << 16));
        exception *entry = &exceptions[i][hash / (~0UL / PREDICTOR_ENTRIES + 1)];
        uint16_t tag = hash >> 36 & 0x3fff;
        if (entry->tag == tag) {
            predicted = entry->confidence ? entry->outcome : predicted;
            LEARN(entry, outcome);
            vacant = NULL;
        } else if (!vacant) {
            vacant = entry;
            vacant_tag = tag;
        }
    }
    bool was_steady = usual->streak == STEADY;
    usual->streak = usual->outcome == outcome ? usual->streak + 1 : 0;
    LEARN(usual, outcome);
    if (predicted == outcome && !was_steady)
        return false;
    if (vacant && vacant->confidence > 1)
        vacant->confidence--;
    else if (vacant)
        *vacant = (exception){outcome, vacant_tag, 1};
    return true;
}

static inline bool mispredicts(UWord key, uint16_t outcome) {
    usual_outcome *usual = &usual_outcomes[key % PREDICTOR_ENTRIES];
    return (usual->streak != STEADY || usual->outcome != outcome) &&
           consult_tables(usual, key, outcome);
}

bool mispredicts_direction(UWord key, UWord taken) {
    bool is_wrong = mispredicts(key, (uint16_t)taken);
    history = history << 1 ^ (key >> 24 & -taken);
    if (is_wrong)
        count_modelled(SIM_WRONG_DIRECTIONS, true);
    return is_wrong;
}

bool mispredicts_target(UWord key, Addr target) {
    bool is_wrong = mispredicts(key, (uint16_t)(target ^ target >> 16));
    history = history << 1 ^ mixed(target % PAGE_BYTES) >> 56;
    if (is_wrong)
        count_modelled(SIM_WRONG_TARGETS, true);
    return is_wrong;
}
