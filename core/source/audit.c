/* Definitions of presets that are known to count something other than what the preset names.
 * The kernel's are from its tables in arch/x86/events and drivers/perf/arm_pmuv3.c, and libpapi's
 * from its papi_events.csv, of releases 7.0 to 7.2. */
#include "perf/pmu.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

typedef enum cpu_line { CPU_OTHER = 1, CPU_INTEL_BEFORE_2021, CPU_ZEN, CPU_ARM } cpu_line;

static cpu_line line_by_cpuid(void) {
#ifdef __x86_64__
    unsigned signature, vendor, unused[3];
    __cpuid(0, unused[0], vendor, unused[1], unused[2]);
    __cpuid(1, signature, unused[0], unused[1], unused[2]);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    if (vendor != signature_INTEL_ebx)
        return family >= 0x17 ? CPU_ZEN : CPU_OTHER;
    /* Sapphire Rapids is model 0x8f. Of the higher models, these four are older. */
    if (family == 6 && (model < 0x8f || model == 0x9e || (model >= 0xa5 && model <= 0xa7)))
        return CPU_INTEL_BEFORE_2021;
#endif
    return CPU_OTHER;
}

static cpu_line line_of_this_cpu(void) {
    static _Atomic cpu_line known; /* A hypervisor makes cpuid slow. */
    const pk_core_kind *first = pk_core_kind_at(0);
    if (first && first->is_arm)
        return CPU_ARM;
    if (!known)
        known = line_by_cpuid();
    return known;
}

#define OFF(text) "on this processor it counts " text
#define SPECULATIVE OFF("work that was begun on a wrong guess, as well as what completed")

/* Arm's driver takes BR_MIS_PRED for branch-misses, which has speculative ones too. Until late 2024
 * it took PC_WRITE_RETIRED for branches, which has only taken ones. */
uint64_t pk_arm_retired_event(const pk_event *event) {
    enum { BR_RETIRED = 0x21, BR_MIS_PRED_RETIRED = 0x22 };
    if (event->code != PAPIKIT_BR_INS && event->code != PAPIKIT_BR_MSP)
        return 0;
    uint64_t number = event->code == PAPIKIT_BR_INS ? BR_RETIRED : BR_MIS_PRED_RETIRED;
    const pk_core_kind *kind;
    size_t index = 0;
    for (; (kind = pk_core_kind_at(index)); index++)
        if (!kind->is_arm || !(kind->listed >> number & 1))
            return 0;
    return index ? number : 0;
}

const char *pk_generic_flaw(const pk_event *event) {
    static const struct {
        cpu_line line;
        int32_t preset;
        const char *flaw;
    } flaws[] = {
        {CPU_ZEN, PAPIKIT_L1_DCR, OFF("stores as well as loads")},
        {CPU_ZEN, PAPIKIT_L1_LDM, OFF("the misses of stores as well as of loads")},
        {CPU_ZEN, PAPIKIT_L1_ICR, OFF("32-byte fetches, and none that the op cache serves")},
        {CPU_ZEN, PAPIKIT_L1_ICM, OFF("32-byte fetches that missed, not cache lines")},
        {CPU_ZEN, PAPIKIT_TLB_IM, OFF("only what misses the second-level TLB too")},
        {CPU_ARM, PAPIKIT_L1_DCR, OFF("stores as well as loads")},
        {CPU_ARM, PAPIKIT_L1_LDM, OFF("the misses of stores as well as of loads")},
        {CPU_ARM, PAPIKIT_BR_INS, OFF("only the branches that were taken")},
        {CPU_ARM, PAPIKIT_BR_MSP, SPECULATIVE},
        {CPU_INTEL_BEFORE_2021, PAPIKIT_L1_LDM, OFF("lines filled, for stores and prefetches too")},
    };
    if (!pk_is_preset(event) || !event->generic || pk_arm_retired_event(event))
        return NULL;
    for (size_t i = 0; i < PK_COUNT(flaws); i++)
        if (flaws[i].preset == event->code && flaws[i].line == line_of_this_cpu())
            return flaws[i].flaw;
    return NULL;
}

#define FP_INSTRUCTIONS "FP_INS VEC_INS FMA_INS FML_INS FAD_INS FDV_INS FSQ_INS VEC_SP VEC_DP"

/* Rows go by the native events, so they lapse when a release mends a preset. The first wins. */
static const struct libpapi_flaw {
    const char *presets, *native, *flaw;
} libpapi_flaws[] = {
    /* AMD */
    {FP_INSTRUCTIONS, "RETIRED_SSE_AVX_",
     OFF("operations, one for each lane of a scalar or a vector, and not instructions")},
    {"FDV_INS FSQ_INS", "DIV_FLOPS", OFF("both divisions and square roots")},
    {"FP_INS", "RETIRED_MMX_FP_INSTRUCTIONS", OFF("vector moves and integer vector work too")},
    {"FP_INS VEC_INS", "RETIRED_FP_OPS_BY_TYPE:VECTOR_ALL",
     OFF("comparisons, conversions, blends, shuffles and logic too")},
    {"FAD_INS", "RETIRED_FP_OPS_BY_TYPE:VECTOR_ADD", OFF("no subtractions")},
    {"BR_TKN", "=RETIRED_TAKEN_BRANCH_INSTRUCTIONS", OFF("unconditional branches too")},
    {"BR_PRC", "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
     OFF("too few, as it takes off the mispredictions of every kind of branch")},
    {"L2_DCR", "RD_BLK_X", OFF("requests to write as well as reads")},
    /* Intel */
    {"BR_MSP", "BR_MISP_RETIRED:COND", OFF("only conditional branches")},
    {"VEC_SP VEC_DP", ":SCALAR_", OFF("scalar instructions too")},
    {"FP_INS FP_OPS SP_OPS DP_OPS VEC_SP VEC_DP", "FP_COMP_OPS_EXE",
     OFF("each time that an operation is issued, which is several when it waits for memory")},
    {"FP_INS VEC_INS VEC_SP VEC_DP", "FP_ARITH", OFF("a fused multiply-add twice")},
    {"L2_DCW", "DEMAND_RFO_HIT + L2_RQSTS:RFO_HIT", OFF("only hits, and each of them twice")},
    {"L1_STM", "L2_TRANS:L1D_WB", OFF("lines written back, not stores that missed")},
    /* Arm */
    {"BR_INS", "BR_PRED", SPECULATIVE},
    {"BR_INS", "BRANCH_PRED", SPECULATIVE},
    {FP_INSTRUCTIONS " FP_OPS SP_OPS DP_OPS LD_INS SR_INS LST_INS INT_INS SYC_INS BR_INS", "_SPEC",
     SPECULATIVE},
    {"LD_INS SR_INS", "DATA_MEM_", OFF("accesses to memory, not instructions")},
    {"BR_MSP", "=BR_MIS_PRED", SPECULATIVE},
    {"BR_MSP", "=BRANCH_MISPRED", SPECULATIVE},
    {"BR_PRC", "BR_PRED - ", SPECULATIVE},
    {"TLB_TL", "L1I_TLB_REFILL + L1D_TLB_REFILL + L2D", OFF("a miss in both levels of TLB twice")},
    {"TLB_TL", "L1D_TLB_REFILL + L2D_TLB_REFILL",
     OFF("misses in two levels of data TLB, and none of instructions")},
    {"L2_DCA", "L2D_CACHE - L2D_CACHE_RD", OFF("only the accesses that are not reads")},
    {"L2_DCH", "=L2D_CACHE_ACCESS", OFF("all accesses, not only hits")},
};

/* A leading = asks for the whole definition, and not a part of it. */
static bool is_made_of(const char *definition, const char *native) {
    if (*native != '=')
        return strstr(definition, native);
    size_t length = strcspn(definition, ":"); /* A unit mask may follow. */
    return pk_span_is((pk_span){definition, length}, native + 1) && !strchr(definition, ' ');
}

const char *pk_libpapi_flaw(const pk_event *event, const char *definition) {
    const char *preset = papikit_event_name(event->code);
    for (size_t i = 0; pk_is_preset(event) && i < PK_COUNT(libpapi_flaws); i++)
        if (strstr(libpapi_flaws[i].presets, preset) &&
            is_made_of(definition, libpapi_flaws[i].native))
            return libpapi_flaws[i].flaw;
    return NULL;
}
