/* The nearest event that counts here, to suggest in place of a preset that does not. */
#include "count.h"

#include <string.h>

/* Each preset's stand-ins, the nearest first. */
static const struct stand_in_row {
    const char *presets, *stand_ins;
} stand_in_rows[] = {
    {"L1_DCM L1_TCM L1_STM L2_DCA L2_DCR L2_TCA", "L1_LDM,L1_DCM,cache-references"},
    {"L1_LDM", "L1_DCM,cache-references"},
    {"L2_ICA L2_ICR", "L1_ICM"},
    {"L1_ICA L1_ICH", "L1_ICR"},
    {"L1_DCA L1_DCH L1_TCA L1_TCR LD_INS LST_INS", "L1_DCR,LD_INS,L1_DCA"},
    {"L1_DCR", "LD_INS,L1_DCA"},
    {"SR_INS L1_DCW L1_TCW", "L1_DCW,SR_INS"},
    {"L2_DCM L2_TCM L2_LDM L3_DCA L3_DCR L3_TCA L3_TCR", "LLC-loads,cache-references"},
    {"L2_STM L3_DCW L3_TCW", "LLC-stores"},
    {"L3_TCM L3_DCM L3_LDM", "L3_TCM,LLC-load-misses,cache-misses"},
    {"L3_STM", "LLC-store-misses,cache-misses"},
    {"PRF_DM", "L1-dcache-prefetch-misses,LLC-prefetch-misses"},
    {"TLB_DM TLB_TL", "TLB_DM,dTLB-load-misses"},
    {"RES_STL MEM_SCY MEM_RCY MEM_WCY FP_STAL STL_CCY", "RES_STL,stalled-cycles-backend"},
    {"STL_ICY", "stalled-cycles-frontend"},
    {"BR_CN BR_UCN BR_TKN BR_NTK BR_PRC BR_INS", "BR_INS,branch-loads"},
    {"BTAC_M BR_MSP", "BR_MSP,branch-load-misses"},
    {"TOT_IIS INT_INS", "TOT_INS"},
    {"FP_OPS SP_OPS DP_OPS FP_INS", "FP_OPS,DP_OPS,FP_INS"},
    {"VEC_INS VEC_SP VEC_DP", "VEC_INS,VEC_DP,VEC_SP"},
    {"REF_CYC", "TOT_CYC"},
};

static bool counts_here(const pk_event *event) {
    pk_formula formula;
    return event && pk_chosen_formula(event, &formula);
}

const char *pk_nearest_counting(const pk_event *missing) {
    const char *name = papikit_event_name(missing->code), *list = NULL;
    for (size_t i = 0; pk_is_preset(missing) && !list && i < PK_COUNT(stand_in_rows); i++)
        if (strstr(stand_in_rows[i].presets, name))
            list = stand_in_rows[i].stand_ins;
    for (pk_span item; pk_next_item(&list, &item);) {
        pk_parsed_name parsed;
        pk_parse_name(item, &parsed);
        const pk_event *event = parsed.row ? parsed.row : parsed.generic;
        if (!pk_span_is(item, name) && counts_here(event))
            return event->name;
    }
    return NULL;
}
