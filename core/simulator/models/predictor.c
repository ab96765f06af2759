/* Branch prediction. Each table is indexed by a branch and a longer history than the last.
 *
 * A direction is the sign of a sum of weights, as in Jiménez's hashed perceptron. An indirect
 * target is that of the longest history that has been seen before, as in Seznec's ITTAGE. Returns
 * are taken to be predicted. */
#include "models.h"

enum { TABLES = 4, MARGIN = 8, HEAVIEST = 31, SURE = 3, STEADY = 127 };

typedef struct known_target {
    uint16_t target; /* a hash */
    uint8_t tag, confidence;
} known_target;

typedef struct known_branch {
    _Alignas(4) int8_t bias;
    /* Twice the times in a row that it went one way, plus that way. Most branches never go the
     * other, and from STEADY on they leave the weights and the history alone. */
    uint8_t streak;
    uint8_t last_loop; /* the streak that its latest wrong guess ended */
} known_branch;

static known_branch branches[PREDICTOR_ENTRIES];
static int8_t weights[TABLES - 1][PREDICTOR_ENTRIES];
static known_target targets[TABLES][PREDICTOR_ENTRIES];
static uint64_t history;

void empty_predictor(void) {
    VG_(memset)(branches, 0, sizeof branches);
    VG_(memset)(weights, 0, sizeof weights);
    VG_(memset)(targets, 0, sizeof targets);
    history = 0;
}

/* By its place in its file, so that it does not matter where that was loaded. */
UWord branch_key(Addr branch) {
    const NSegment *segment = VG_(am_find_nsegment)(branch);
    bool has_file = segment && segment->kind == SkFileC;
    Addr place = has_file ? branch - segment->start + (Addr)segment->offset : branch % PAGE_BYTES;
    return mixed(place) >> 32;
}

static inline uint64_t hash_of(UWord key, uint64_t bits, unsigned length) {
    return mixed(key + (length ? bits & ~0UL >> (64 - length) : 0));
}

static inline UWord index_in(uint64_t hash) {
    return hash / (~0UL / PREDICTOR_ENTRIES + 1);
}

/* Processors foresee the end of a loop that is too long for the history, if its length repeats. */
static inline bool ends_known_loop(known_branch *self, uint8_t streak) {
    bool is_known = streak >= 2 * SHORTEST_LOOP && streak == self->last_loop;
    self->last_loop = streak;
    return is_known;
}

/* `streak` is the branch's before this turn. Returns whether the guess was wrong. */
__attribute__((noinline)) static bool train(known_branch *self, uint8_t streak, bool guess,
                                            int8_t *by_short, int8_t *by_middle, int8_t *by_long) {
    bool taken = self->streak & 1;
    int sign = 2 * taken - 1;
    int8_t *chosen[TABLES] = {&self->bias, by_short, by_middle, by_long};
    for (int table = 0; table < TABLES; table++)
        *chosen[table] = (int8_t)(*chosen[table] + (*chosen[table] != sign * HEAVIEST ? sign : 0));
    bool is_wrong = guess != taken && !ends_known_loop(self, streak);
    count_modelled(SIM_WRONG_DIRECTIONS, is_wrong);
    return is_wrong;
}

IRExpr *emit_branch_matters(IRSB *block, UWord key, IRExpr *taken) {
    IRExpr *streak = emit_load(block, Ity_I8, &branches[key % PREDICTOR_ENTRIES].streak);
    return emit_unequal(block, emit_value(block, Ity_I64, IRExpr_Unop(Iop_8Uto64, streak)),
                        emit_binary(block, Iop_Add64, taken, mkIRExpr_HWord(2 * STEADY)));
}

bool mispredicts_direction(UWord key, UWord taken) {
    known_branch *self = &branches[key % PREDICTOR_ENTRIES];
    if (self->streak == 2 * STEADY + taken)
        return false;
    uint64_t before = history;
    history = before << 1 ^ (key >> 24 & -taken);
    if (UNLIKELY(self->streak >= 2 * STEADY)) {
        self->streak = (uint8_t)taken;
        count_modelled(SIM_WRONG_DIRECTIONS, true);
        return true;
    }
    uint8_t streak = self->streak;
    UWord goes_on = ((streak ^ taken) & 1) - 1;
    self->streak = (uint8_t)(((streak + 2) & goes_on) | taken);
    int8_t *by_short = &weights[0][index_in(hash_of(key, before, SHORT_HISTORY))];
    int8_t *by_middle = &weights[1][index_in(hash_of(key, before, MIDDLE_HISTORY))];
    int8_t *by_long = &weights[2][index_in(hash_of(key, before, LONG_HISTORY))];
    /* The bias weighs most, so that a new branch is soon learnt. An unknown one is not taken. */
    int sum = 3 * self->bias + *by_short + *by_middle + *by_long - 1;
    if (LIKELY((sum ^ ((int)taken - 1)) >= MARGIN))
        return false;
    return train(self, streak, sum >= 0, by_short, by_middle, by_long);
}

/* A hit outweighs a miss, and a new target survives one. Else two that alternate would be wrong
 * either always or half of the time, for good, by what happened to come before. */
static void learn(known_target *self, uint16_t target) {
    if (self->target == target)
        self->confidence = (uint8_t)earlier(self->confidence + 2, SURE);
    else if (self->confidence)
        self->confidence--;
    else
        *self = (known_target){target, self->tag, 1};
}

static bool recalls_wrongly(UWord key, uint16_t target) {
    static const unsigned lengths[TABLES] = {0, SHORT_HISTORY, MIDDLE_HISTORY, LONG_HISTORY};
    known_target *vacant = NULL; /* in the table after the last that knows this history */
    uint16_t predicted = 0;
    uint8_t vacant_tag = 0;
    for (int table = 0; table < TABLES; table++) {
        uint64_t hash = hash_of(key, history, lengths[table]);
        known_target *entry = &targets[table][index_in(hash)];
        uint8_t tag = (uint8_t)(hash >> 40);
        if (!table || entry->tag == tag) {
            predicted = !table || entry->confidence ? entry->target : predicted;
            learn(entry, target);
            vacant = NULL;
        } else if (!vacant) {
            vacant = entry;
            vacant_tag = tag;
        }
    }
    if (predicted == target || !vacant)
        return predicted != target;
    if (vacant->confidence > 1)
        vacant->confidence--;
    else
        *vacant = (known_target){target, vacant_tag, 1};
    return true;
}

bool mispredicts_target(UWord key, Addr target) {
    bool is_wrong = recalls_wrongly(key, (uint16_t)(target ^ target >> 16));
    history = history << 1 ^ mixed(target % PAGE_BYTES) >> 56;
    count_modelled(SIM_WRONG_TARGETS, is_wrong);
    return is_wrong;
}
