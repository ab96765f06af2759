/* Counting what is known at translation, for one addition in most blocks.
 *
 * A block nearly always ends in its only branch. So there is a word for each kind of branch and
 * each short length, and that word packs how often such blocks ran, their loads and their stores.
 * A time slice is too short for a field to overflow, and the words are unpacked at its end. */
#include "tool.h"

enum { LENGTHS = 32, RUN_BITS = 20, ACCESS_BITS = 22 };
enum { LONGEST_SLICE = ((1 << ACCESS_BITS) - 1) / LENGTHS };

uint64_t slice_costs[SIM_COSTS];

/* The first index is 1 for a conditional branch, and the second is the length less one. */
static uint64_t packed[2][LENGTHS];

#if defined(VGA_arm64)
#define MAKE_JUMP(prefix) prefix##ARM64Instr_XDirect
#else
#define MAKE_JUMP(prefix) prefix##AMD64Instr_XDirect
#endif

/* Valgrind has a forward jump skip the code that counts the slice down, so a slice could run any
 * number of blocks. The linker sends the making of each jump between blocks here. */
void *MAKE_JUMP(__real_)(Addr target, void *counter, Int condition, Bool skips_countdown);

void *MAKE_JUMP(__wrap_)(Addr target, void *counter, Int condition, Bool skips_countdown) {
    return MAKE_JUMP(__real_)(target, counter, condition, False);
}

static void emit_packed(IRSB *block, uint32_t costs[SIM_COSTS]) {
    uint64_t amount = 1 | (uint64_t)costs[SIM_LOADS] << RUN_BITS |
                      (uint64_t)costs[SIM_STORES] << (RUN_BITS + ACCESS_BITS);
    emit_add(block, &packed[costs[SIM_CONDITIONAL_BRANCHES]][costs[SIM_INSTRUCTIONS] - 1],
             mkIRExpr_HWord(amount));
    costs[SIM_INSTRUCTIONS] = costs[SIM_LOADS] = costs[SIM_STORES] = 0;
    costs[SIM_CONDITIONAL_BRANCHES] = costs[SIM_UNCONDITIONAL_BRANCHES] = 0;
}

void emit_costs(IRSB *block, uint32_t costs[SIM_COSTS], bool compact) {
    uint32_t branches = costs[SIM_CONDITIONAL_BRANCHES] + costs[SIM_UNCONDITIONAL_BRANCHES];
    if (compact && branches == 1 && costs[SIM_INSTRUCTIONS] <= LENGTHS)
        emit_packed(block, costs);
    for (int cost = 0; cost < SIM_COSTS; cost++) {
        if (costs[cost])
            emit_add(block, &slice_costs[cost], mkIRExpr_HWord(costs[cost]));
        costs[cost] = 0;
    }
}

/* Every read of a count ends a slice, and such slices have few words in use. */
static void unpack(uint64_t words[LENGTHS], enum sim_cost branches) {
    uint64_t all_runs = 0, instructions = 0, loads = 0, stores = 0;
    for (uint64_t *four = words; four < words + LENGTHS; four += 4) {
        if (!(four[0] | four[1] | four[2] | four[3]))
            continue;
        for (uint64_t *word = four; word < four + 4; word++) {
            uint64_t runs = *word & ((1 << RUN_BITS) - 1);
            all_runs += runs;
            instructions += runs * (uint64_t)(word - words + 1);
            loads += *word >> RUN_BITS & ((1 << ACCESS_BITS) - 1);
            stores += *word >> (RUN_BITS + ACCESS_BITS);
            *word = 0;
        }
    }
    slice_costs[branches] += all_runs;
    slice_costs[SIM_INSTRUCTIONS] += instructions;
    slice_costs[SIM_LOADS] += loads;
    slice_costs[SIM_STORES] += stores;
}

uint64_t slice_instructions(void) {
    uint64_t instructions = slice_costs[SIM_INSTRUCTIONS];
    for (uint64_t i = 0; i < LENGTHS; i++)
        instructions += ((packed[0][i] + packed[1][i]) & ((1 << RUN_BITS) - 1)) * (i + 1);
    return instructions;
}

void collect_slice(uint64_t totals[SIM_COSTS], uint64_t blocks_run) {
    tl_assert2(blocks_run <= LONGEST_SLICE, "a time slice may have at most %d blocks",
               LONGEST_SLICE);
    unpack(packed[0], SIM_UNCONDITIONAL_BRANCHES);
    unpack(packed[1], SIM_CONDITIONAL_BRANCHES);
    for (int cost = 0; cost < SIM_COSTS; cost++) {
        totals[cost] += slice_costs[cost];
        slice_costs[cost] = 0;
    }
}
