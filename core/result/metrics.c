/* The derived metrics. Each is one count over another, or over the elapsed time. */
#include "statistics.h"
#include "units.h"

#include <stdio.h>
#include <string.h>

#define ELAPSED NULL
#define PERCENT 100
#define SHARE(name, part, whole, of)                                                               \
    { name, #part, #whole, PERCENT, "% of " of }
#define INSTRUCTION_CLASS(name, event) SHARE(name "_percent", event, TOT_INS, "all instructions")
#define STALL(name, event) SHARE(name "_percent", event, TOT_CYC, "cycles")
#define PER_THOUSAND(name, event)                                                                  \
    { name "_mpki", #event, "TOT_INS", 1000, "per 1,000 insn" }
#define PER_ACCESS(name, event)                                                                    \
    { name "_per_load_store", #event, "LST_INS", 1, "ops per load and store" }
/* Each miss of the last level brings a line of 64 bytes. */
#define PER_BYTE(name, event)                                                                      \
    { name "_per_memory_byte", #event, "L3_TCM", 1.0 / 64, "ops per byte from memory" }
#define MISSES(name, event, accesses, of)                                                          \
    SHARE(name "_miss_percent", event, accesses, of), PER_THOUSAND(name, event)

/* A metric is printed beside its numerator. Of rows with one name, the first that applies wins. */
static const struct metric_row {
    const char *name, *numerator, *denominator;
    double scale;
    const char *unit;
} metric_rows[] = {
    {"ipc", "TOT_INS", "TOT_CYC", 1, "insn per cycle"},
    {"ghz", "TOT_CYC", "TASK_CLOCK", 1, "GHz"},
    {"cpi", "TOT_CYC", "TOT_INS", 1, "cycles per insn"},
    {"cpus_utilized", "TASK_CLOCK", ELAPSED, 1, "CPUs utilized"},
    {"cpu_clock_utilized", "CPU_CLOCK", ELAPSED, 1, "CPUs utilized"},
    {"mflops", "FP_OPS", ELAPSED, 1000, "MFLOPS"},
    {"sp_mflops", "SP_OPS", ELAPSED, 1000, "MFLOPS"},
    {"dp_mflops", "DP_OPS", ELAPSED, 1000, "MFLOPS"},
    PER_BYTE("ops", FP_OPS),
    PER_BYTE("sp_ops", SP_OPS),
    PER_BYTE("dp_ops", DP_OPS),
    PER_ACCESS("ops", FP_OPS),
    PER_ACCESS("sp_ops", SP_OPS),
    PER_ACCESS("dp_ops", DP_OPS),

    INSTRUCTION_CLASS("branch", BR_INS),
    INSTRUCTION_CLASS("conditional_branch", BR_CN),
    INSTRUCTION_CLASS("unconditional_branch", BR_UCN),
    INSTRUCTION_CLASS("load", LD_INS),
    INSTRUCTION_CLASS("store", SR_INS),
    INSTRUCTION_CLASS("load_store", LST_INS),
    INSTRUCTION_CLASS("integer", INT_INS),
    INSTRUCTION_CLASS("fp", FP_INS),
    INSTRUCTION_CLASS("fma", FMA_INS),
    INSTRUCTION_CLASS("fp_add", FAD_INS),
    INSTRUCTION_CLASS("fp_multiply", FML_INS),
    INSTRUCTION_CLASS("fp_divide", FDV_INS),
    INSTRUCTION_CLASS("fp_sqrt", FSQ_INS),
    INSTRUCTION_CLASS("fp_inverse", FNV_INS),
    INSTRUCTION_CLASS("vector", VEC_INS),
    INSTRUCTION_CLASS("sp_vector", VEC_SP),
    INSTRUCTION_CLASS("dp_vector", VEC_DP),
    INSTRUCTION_CLASS("sync", SYC_INS),

    SHARE("branch_miss_percent", BR_MSP, BR_INS, "all branches"),

    SHARE("l1d_miss_percent", L1_DCM, L1_DCA, "L1 data accesses"),
    MISSES("l1d", L1_DCM, LST_INS, "loads and stores"),
    MISSES("l2d", L2_DCM, L2_DCA, "L2 data accesses"),
    MISSES("l3d", L3_DCM, L3_DCA, "L3 data accesses"),
    MISSES("l1i", L1_ICM, L1_ICA, "L1 instruction accesses"),
    MISSES("l2i", L2_ICM, L2_ICA, "L2 instruction accesses"),
    MISSES("l3i", L3_ICM, L3_ICA, "L3 instruction accesses"),
    MISSES("l1", L1_TCM, L1_TCA, "L1 accesses"),
    MISSES("l2", L2_TCM, L2_TCA, "L2 accesses"),
    MISSES("l3", L3_TCM, L3_TCA, "L3 accesses"),
    MISSES("l1_load", L1_LDM, LD_INS, "loads"),
    MISSES("l1_store", L1_STM, SR_INS, "stores"),
    MISSES("l2_load", L2_LDM, L2_DCR, "L2 data reads"),
    MISSES("l2_store", L2_STM, L2_DCW, "L2 data writes"),
    MISSES("l3_load", L3_LDM, L3_DCR, "L3 data reads"),
    MISSES("l3_store", L3_STM, L3_DCW, "L3 data writes"),
    SHARE("dtlb_miss_percent", TLB_DM, L1_DCA, "L1 data accesses"),
    MISSES("dtlb", TLB_DM, LST_INS, "loads and stores"),
    MISSES("itlb", TLB_IM, L1_ICA, "L1 instruction accesses"),
    MISSES("tlb", TLB_TL, L1_TCA, "L1 accesses"),

    /* perf's names cannot go through the macros. */
    {"cache_miss_percent", "cache-misses", "cache-references", PERCENT, "% of cache references"},
    {"llc_load_miss_percent", "LLC-load-misses", "LLC-loads", PERCENT, "% of last-level reads"},
    {"dtlb_load_miss_percent", "dTLB-load-misses", "dTLB-loads", PERCENT, "% of data TLB reads"},
    {"frontend_stall_percent", "stalled-cycles-frontend", "TOT_CYC", PERCENT, "% of cycles"},
    {"backend_stall_percent", "stalled-cycles-backend", "TOT_CYC", PERCENT, "% of cycles"},

    STALL("resource_stall", RES_STL),
    STALL("fp_stall", FP_STAL),
    STALL("memory_stall", MEM_SCY),
    STALL("read_stall", MEM_RCY),
    STALL("write_stall", MEM_WCY),
    STALL("no_issue", STL_ICY),
    STALL("no_completion", STL_CCY),
};

/* The count of `denominator` that can divide `value`. TOT_INS:u goes with TOT_CYC:u, or else with
 * plain TOT_CYC, if that was counted in the same domain. */
static int64_t count_beside(const pk_node *node, const pk_value *value, const char *denominator) {
    char in_domain[32];
    snprintf(in_domain, sizeof in_domain, "%s%.3s", denominator, strchrnul(value->event, ':'));
    pk_value divisor = pk_value_called(node, in_domain);
    if (!divisor.event)
        divisor = pk_value_called(node, denominator);
    bool fits =
        divisor.domain == value->domain || pk_is_time(denominator) || !strchr(value->event, ':');
    return fits && divisor.misdefined <= 0 ? divisor.count : PK_ABSENT;
}

static int64_t divisor_for(const pk_node *node, const pk_value *value, const char *denominator) {
    /* The simulator's speed says nothing about the code's. */
    bool is_simulated =
        value->source == PAPIKIT_SOURCE_VALGRIND || value->quality == PAPIKIT_QUALITY_SIMULATED;
    if (is_simulated && (!denominator || pk_is_time(denominator)))
        return PK_ABSENT;
    if (!denominator)
        return node->elapsed_ns;
    int64_t divisor = count_beside(node, value, denominator);
    if (divisor != PK_ABSENT || strcmp(denominator, "LST_INS") != 0)
        return divisor;
    int64_t loads = count_beside(node, value, "LD_INS"),
            stores = count_beside(node, value, "SR_INS");
    return loads < 0 || stores < 0 ? PK_ABSENT : pk_capped_sum(loads, stores);
}

static bool derive(const pk_node *node, const pk_value *value, const struct metric_row *row,
                   papikit_metric *metric) {
    const char *event = value->event;
    int64_t below = divisor_for(node, value, row->denominator);
    if (value->count == PK_ABSENT || value->misdefined > 0 || below <= 0)
        return false;
    /* One gather can miss on several cache lines, so its misses are no part of the loads. */
    if (row->numerator && row->scale == PERCENT && (value->count < 0 || value->count > below))
        return false;
    *metric = (papikit_metric){sizeof *metric,
                               row->scale * pk_amount_of(value, value->count) / (double)below,
                               event, row->unit, ""};
    if (row->numerator)
        snprintf(metric->name, sizeof metric->name, "%s%s", row->name, strchrnul(event, ':'));
    else
        snprintf(metric->name, sizeof metric->name, "%s%s", event, row->name);
    return true;
}

static bool is_called(const char *name_with_domain, const char *name) {
    return pk_span_is((pk_span){name_with_domain, strcspn(name_with_domain, ":")}, name);
}

static size_t add_shares_of_cores(const pk_value *value, papikit_metric *metrics, size_t count) {
    double sum = 0;
    PK_EACH (const pk_figure, part, value->cores)
        sum += (double)part->number;
    PK_EACH (const pk_figure, part, value->cores) {
        if (count == PK_METRICS_AN_EVENT || sum <= 0 || value->count == PK_ABSENT)
            break;
        papikit_metric *metric = &metrics[count++];
        *metric = (papikit_metric){sizeof *metric, 100 * (double)part->number / sum, value->event,
                                   pk_lasting("%% on %.64s", part->name), ""};
        snprintf(metric->name, sizeof metric->name, "%.200s_percent_on_%.64s", value->event,
                 part->name);
    }
    return count;
}

static bool derive_rate(const pk_node *node, const pk_value *value, papikit_metric *metric) {
    /* A job's region has the time of every rank, and the machine's count only once a host. */
    bool is_of_job = node->calls != PK_ABSENT && pk_facts_of(pk_whole_of(node))->ranks.count > 1;
    if (value->level > 0 || (value->whole_machine > 0 && is_of_job))
        return false;
    struct metric_row rate = {"_per_second", NULL, ELAPSED, 1e9, "per second"};
    if (pk_joules_a_unit(value))
        rate = (struct metric_row){"_watts", NULL, ELAPSED, 1e9 * pk_joules_a_unit(value), "watts"};
    else if (*pk_or_empty(value->unit))
        rate.unit = pk_lasting("%.*s per second", PK_MAX_UNIT, value->unit);
    return derive(node, value, &rate, metric);
}

size_t pk_metrics_of_kinds(const pk_node *node, const pk_value *value, unsigned kinds,
                           papikit_metric metrics[PK_METRICS_AN_EVENT]) {
    size_t count = 0;
    for (size_t i = 0; i < PK_COUNT(metric_rows) && count < PK_METRICS_AN_EVENT; i++) {
        const struct metric_row *row = &metric_rows[i];
        bool has_it = count && is_called(metrics[count - 1].name, row->name);
        if (!has_it && is_called(value->event, row->numerator))
            count += derive(node, value, row, &metrics[count]);
    }
    if (!count && (pk_joules_a_unit(value) || kinds & PK_METRIC_PLAIN_RATE))
        count = derive_rate(node, value, metrics);
    return kinds & PK_METRIC_CORE_SHARE ? add_shares_of_cores(value, metrics, count) : count;
}

size_t pk_event_metrics(const pk_node *node, const pk_value *value,
                        papikit_metric metrics[PK_METRICS_AN_EVENT]) {
    return pk_metrics_of_kinds(node, value, PK_METRIC_PLAIN_RATE | PK_METRIC_CORE_SHARE, metrics);
}
