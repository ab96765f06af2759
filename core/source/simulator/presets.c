/* The presets that the simulator counts, as sums of its costs. docs/simulator.md defines them. */
#include "simulation.h"

#define COST(name) (1U << SIM_##name)
#define ACCESSES (COST(LOADS) | COST(STORES))
#define L1_DATA_MISSES (COST(L1_LOAD_MISSES) | COST(L1_STORE_MISSES))
#define LAST_DATA_MISSES (COST(LAST_LOAD_MISSES) | COST(LAST_STORE_MISSES))
#define ALL_MISSES                                                                                 \
    (L1_DATA_MISSES | LAST_DATA_MISSES | COST(L1_FETCH_MISSES) | COST(LAST_FETCH_MISSES))
#define MISPREDICTIONS (COST(WRONG_DIRECTIONS) | COST(WRONG_TARGETS))

/* The model's last level stands for L3. */
static const struct modelled_preset {
    int32_t event;
    uint32_t plus, minus;
} modelled_presets[] = {
    {PAPIKIT_TOT_INS, COST(INSTRUCTIONS), 0},
    {PAPIKIT_LD_INS, COST(LOADS), 0},
    {PAPIKIT_SR_INS, COST(STORES), 0},
    {PAPIKIT_LST_INS, ACCESSES, 0},
    {PAPIKIT_L1_DCA, ACCESSES, 0},
    {PAPIKIT_L1_DCR, COST(LOADS), 0},
    {PAPIKIT_L1_DCW, COST(STORES), 0},

    {PAPIKIT_L1_ICM, COST(L1_FETCH_MISSES), 0},
    {PAPIKIT_L1_LDM, COST(L1_LOAD_MISSES), 0},
    {PAPIKIT_L1_STM, COST(L1_STORE_MISSES), 0},
    {PAPIKIT_L1_DCM, L1_DATA_MISSES, 0},
    {PAPIKIT_L1_TCM, COST(L1_FETCH_MISSES) | L1_DATA_MISSES, 0},
    {PAPIKIT_L3_ICM, COST(LAST_FETCH_MISSES), 0},
    {PAPIKIT_L3_LDM, COST(LAST_LOAD_MISSES), 0},
    {PAPIKIT_L3_STM, COST(LAST_STORE_MISSES), 0},
    {PAPIKIT_L3_DCM, LAST_DATA_MISSES, 0},
    {PAPIKIT_L3_TCM, COST(LAST_FETCH_MISSES) | LAST_DATA_MISSES, 0},

    {PAPIKIT_BR_INS, COST(CONDITIONAL_BRANCHES) | COST(UNCONDITIONAL_BRANCHES), 0},
    {PAPIKIT_BR_CN, COST(CONDITIONAL_BRANCHES), 0},
    {PAPIKIT_BR_UCN, COST(UNCONDITIONAL_BRANCHES), 0},
    {PAPIKIT_BR_TKN, COST(TAKEN_BRANCHES), 0},
    {PAPIKIT_BR_NTK, COST(CONDITIONAL_BRANCHES), COST(TAKEN_BRANCHES)},
    {PAPIKIT_BR_MSP, MISPREDICTIONS, 0},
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

static uint32_t models_for_costs(uint32_t costs) {
    return (costs & ALL_MISSES ? SIM_CACHES : 0) | (costs & MISPREDICTIONS ? SIM_PREDICTOR : 0) |
           (costs & COST(TAKEN_BRANCHES) ? SIM_DIRECTIONS : 0);
}

pk_modelled pk_modelled_preset(int32_t event) {
    for (size_t i = 0; i < PK_COUNT(modelled_presets); i++) {
        const struct modelled_preset *row = &modelled_presets[i];
        if (row->event == event)
            return (pk_modelled){{row->plus, row->minus}, models_for_costs(row->plus | row->minus)};
    }
    return (pk_modelled){0};
}
