/* The events that the simulator counts, as sums of its costs.
 * docs/reference/simulator.md defines them. */
#include "simulation.h"

#include <string.h>

#define COST(name) SIM_BIT(SIM_##name)
#define ACCESSES (COST(LOADS) | COST(STORES))
#define BRANCHES (COST(CONDITIONAL_BRANCHES) | COST(UNCONDITIONAL_BRANCHES))
#define DATA_MISSES(level) (COST(level##_LOAD_MISSES) | COST(level##_STORE_MISSES))
#define ALL_MISSES(level) (COST(level##_FETCH_MISSES) | DATA_MISSES(level))
#define READ_STALLS SIM_BITS(SIM_L2_CYCLES, SIM_TLB_CYCLES)
#define BACK_END_STALLS (COST(DEPENDENCE_CYCLES) | READ_STALLS | COST(STORE_CYCLES))
#define FRONT_END_STALLS (COST(BRANCH_CYCLES) | COST(FETCH_CYCLES))

/* A cache's presets, from the costs that are its accesses. Nothing writes instructions. */
/* clang-format off */
#define CACHE(name, level, fetches, loads, stores)                                                 \
    {PAPIKIT_##name##_ICA, fetches, 0},                                                            \
    {PAPIKIT_##name##_ICR, fetches, 0},                                                            \
    {PAPIKIT_##name##_ICW, fetches, fetches},                                                      \
    {PAPIKIT_##name##_ICM, COST(level##_FETCH_MISSES), 0},                                         \
    {PAPIKIT_##name##_ICH, fetches, COST(level##_FETCH_MISSES)},                                   \
    {PAPIKIT_##name##_DCA, (loads) | (stores), 0},                                                 \
    {PAPIKIT_##name##_DCR, loads, 0},                                                              \
    {PAPIKIT_##name##_DCW, stores, 0},                                                             \
    {PAPIKIT_##name##_LDM, COST(level##_LOAD_MISSES), 0},                                          \
    {PAPIKIT_##name##_STM, COST(level##_STORE_MISSES), 0},                                         \
    {PAPIKIT_##name##_DCM, DATA_MISSES(level), 0},                                                 \
    {PAPIKIT_##name##_DCH, (loads) | (stores), DATA_MISSES(level)},                                \
    {PAPIKIT_##name##_TCA, (fetches) | (loads) | (stores), 0},                                     \
    {PAPIKIT_##name##_TCR, (fetches) | (loads), 0},                                                \
    {PAPIKIT_##name##_TCW, stores, 0},                                                             \
    {PAPIKIT_##name##_TCM, ALL_MISSES(level), 0},                                                  \
    {PAPIKIT_##name##_TCH, (fetches) | (loads) | (stores), ALL_MISSES(level)}
/* clang-format on */

static const struct modelled_preset {
    int32_t event;
    uint64_t plus, minus;
} modelled_presets[] = {
    {PAPIKIT_TOT_INS, COST(INSTRUCTIONS), 0},
    {PAPIKIT_LD_INS, COST(LOADS), 0},
    {PAPIKIT_SR_INS, COST(STORES), 0},
    {PAPIKIT_LST_INS, ACCESSES, 0},

    {PAPIKIT_TOT_CYC, COST(CYCLES), 0},
    {PAPIKIT_REF_CYC, COST(CYCLES), 0},
    {PAPIKIT_STL_CCY, FRONT_END_STALLS | BACK_END_STALLS, 0},
    {PAPIKIT_RES_STL, BACK_END_STALLS, 0},
    {PAPIKIT_MEM_RCY, READ_STALLS, 0},
    {PAPIKIT_MEM_WCY, COST(STORE_CYCLES), 0},
    {PAPIKIT_MEM_SCY, READ_STALLS | COST(STORE_CYCLES), 0},

    /* Each further line that an instruction misses, as a gather can, is one more read. */
    CACHE(L1, L1, COST(INSTRUCTIONS), COST(LOADS) | COST(FURTHER_MISSES), COST(STORES)),
    CACHE(L2, L2, COST(L1_FETCH_MISSES), COST(L1_LOAD_MISSES) | COST(PREFETCH_MISSES),
          COST(L1_STORE_MISSES)),
    CACHE(L3, LAST, COST(L2_FETCH_MISSES), COST(L2_LOAD_MISSES), COST(L2_STORE_MISSES)),
    {PAPIKIT_PRF_DM, COST(PREFETCH_MISSES), 0},
    {PAPIKIT_TLB_DM, DATA_MISSES(TLB), 0},
    {PAPIKIT_TLB_IM, COST(TLB_FETCH_MISSES), 0},
    {PAPIKIT_TLB_TL, ALL_MISSES(TLB), 0},

    {PAPIKIT_BR_INS, BRANCHES, 0},
    {PAPIKIT_BR_CN, COST(CONDITIONAL_BRANCHES), 0},
    {PAPIKIT_BR_UCN, COST(UNCONDITIONAL_BRANCHES), 0},
    {PAPIKIT_BR_TKN, COST(TAKEN_BRANCHES), 0},
    {PAPIKIT_BR_NTK, COST(CONDITIONAL_BRANCHES), COST(TAKEN_BRANCHES)},
    {PAPIKIT_BR_MSP, SIM_PREDICTOR_COSTS, 0},
    {PAPIKIT_BR_PRC, COST(CONDITIONAL_BRANCHES), COST(WRONG_DIRECTIONS)},

    {PAPIKIT_FP_OPS, COST(DOUBLE_OPERATIONS) | COST(SINGLE_OPERATIONS) | COST(OTHER_OPERATIONS), 0},
    {PAPIKIT_DP_OPS, COST(DOUBLE_OPERATIONS), 0},
    {PAPIKIT_SP_OPS, COST(SINGLE_OPERATIONS), 0},
    {PAPIKIT_FP_INS, COST(ADDS) | COST(MULTIPLIES) | COST(FUSED) | COST(DIVIDES) | COST(ROOTS), 0},
    {PAPIKIT_FAD_INS, COST(ADDS), 0},
    {PAPIKIT_FML_INS, COST(MULTIPLIES), 0},
    {PAPIKIT_FMA_INS, COST(FUSED), 0},
    {PAPIKIT_FDV_INS, COST(DIVIDES), 0},
    {PAPIKIT_FSQ_INS, COST(ROOTS), 0},
    {PAPIKIT_VEC_INS, COST(DOUBLE_VECTORS) | COST(SINGLE_VECTORS) | COST(OTHER_VECTORS), 0},
    {PAPIKIT_VEC_DP, COST(DOUBLE_VECTORS), 0},
    {PAPIKIT_VEC_SP, COST(SINGLE_VECTORS), 0},
};

/* perf's generic events that are no preset's alias. */
static const struct modelled_generic {
    const char *name;
    uint64_t costs;
} modelled_generics[] = {
    {"stalled-cycles-frontend", FRONT_END_STALLS},
    {"stalled-cycles-backend", BACK_END_STALLS},
    {"cache-references", ALL_MISSES(L2)},
    {"cache-misses", ALL_MISSES(LAST)},
    {"L1-dcache-prefetch-misses", COST(PREFETCH_MISSES)},
    {"LLC-loads", COST(L2_LOAD_MISSES)},
    {"LLC-load-misses", COST(LAST_LOAD_MISSES)},
    {"LLC-stores", COST(L2_STORE_MISSES)},
    {"LLC-store-misses", COST(LAST_STORE_MISSES)},
    {"dTLB-loads", COST(LOADS)},
    {"dTLB-load-misses", COST(TLB_LOAD_MISSES)},
    {"dTLB-stores", COST(STORES)},
    {"dTLB-store-misses", COST(TLB_STORE_MISSES)},
    {"iTLB-loads", COST(INSTRUCTIONS)},
    {"branch-loads", BRANCHES},
    {"branch-load-misses", SIM_PREDICTOR_COSTS},
};

static pk_modelled modelled_as(uint64_t plus, uint64_t minus) {
    return (pk_modelled){{plus, minus}, sim_models_for(plus | minus)};
}

pk_modelled pk_modelled_event(const pk_event *event) {
    for (size_t i = 0; event && event->code && i < PK_COUNT(modelled_presets); i++)
        if (modelled_presets[i].event == event->code)
            return modelled_as(modelled_presets[i].plus, modelled_presets[i].minus);
    bool is_generic = event && event->family == PK_GENERIC_EVENT;
    const pk_event *usual = is_generic ? pk_generic_of(event->type, event->config) : NULL;
    for (size_t i = 0; usual && i < PK_COUNT(modelled_generics); i++)
        if (strcmp(modelled_generics[i].name, usual->name) == 0)
            return modelled_as(modelled_generics[i].costs, 0);
    return (pk_modelled){0};
}
