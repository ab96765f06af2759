/* Branch prediction: two-bit counters, chosen by a branch's address and the latest directions, and
 * the last target of each indirect branch. Returns are taken to be predicted. */
#include "../profile/profile.h"

enum { HISTORIES = 128, ADDRESSES = 128, TARGETS = 512 };

#if defined(VGA_arm64)
enum { INSTRUCTION_ALIGNMENT = 4 };
#else
enum { INSTRUCTION_ALIGNMENT = 1 };
#endif

static UChar confidence[ADDRESSES][HISTORIES]; /* 2 and 3 predict a taken branch */
static UWord history;
static Addr last_targets[TARGETS];

void model_direction(Addr branch, UWord taken) {
    static const UChar after[2][4] = {{0, 0, 1, 2}, {1, 2, 3, 3}};
    UChar *counter = &confidence[branch / INSTRUCTION_ALIGNMENT % ADDRESSES][history];
    UWord is_wrong = (*counter >> 1) ^ taken;
    *counter = after[taken][*counter];
    history = (2 * history + taken) % HISTORIES;
    count_modelled(SIM_WRONG_DIRECTIONS, is_wrong);
}

void model_target(Addr branch, Addr target) {
    Addr *predicted = &last_targets[branch / INSTRUCTION_ALIGNMENT % TARGETS];
    bool is_wrong = *predicted != target;
    *predicted = target;
    count_modelled(SIM_WRONG_TARGETS, is_wrong);
}
