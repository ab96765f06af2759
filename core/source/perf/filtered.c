/* Finding the events that a hypervisor filters. KVM lets a guest open such an event, which then
 * runs and reads 0. A zero proves nothing in a measurement, so each event is tried once on work
 * that is sure to have it. On Arm, KVM takes filtered events off the PMU's list instead. */
#include "pmu.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_under_hypervisor(void) {
    static atomic_int known; /* CPUID traps to the hypervisor, which is slow. */
    if (!known) {
        unsigned features, unused[3];
        __cpuid(1, unused[0], unused[1], features, unused[2]);
        known = features >> 31 ? 1 : -1;
    }
    return known > 0;
}

/* Has unpredictable branches, floating point, and loads that miss every cache and the TLB. */
static void provoke_events(volatile char *fresh_page) {
    uint64_t random = 1;
    volatile double sum = 1;
    for (size_t i = 0; i < 64; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        volatile char *byte = fresh_page + (random >> 52);
        *byte = 1;
        __asm__ volatile("clflush (%0); mfence; test %1, %1; js 1f; nop; 1: jmp 2f; 2:"
                         :
                         : "r"(byte), "r"(random)
                         : "cc", "memory");
        sum = sum * 0.5 + *byte;
    }
}

static bool is_provoked(const pk_event *event) {
    static const char names[] =
        " TOT_INS TOT_CYC REF_CYC BR_INS BR_CN BR_UCN BR_TKN BR_NTK BR_MSP BR_PRC LD_INS SR_INS"
        " LST_INS L1_DCA L1_DCR L1_DCW L1_DCM L1_LDM L1_TCM L2_DCA L2_TCA L2_DCM L2_TCM L3_TCA "
        "L3_TCM"
        " TLB_DM TLB_TL FP_INS FP_OPS DP_OPS FAD_INS FML_INS cache-references cache-misses "
        "LLC-loads"
        " LLC-load-misses dTLB-loads dTLB-stores branch-loads branch-load-misses ";
    const pk_event *generic = event->generic ? pk_generic_of(event->type, event->config) : NULL;
    const char *name = event->code ? papikit_event_name(event->code)
                       : generic   ? generic->name
                                   : NULL;
    size_t length = name ? strlen(name) : 0;
    for (const char *at = names; length && (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

typedef enum trial_outcome { TRIAL_UNKNOWN, TRIAL_COUNTS, TRIAL_READS_ZERO } trial_outcome;

/* Unknown if the event does not open, or does not have a counter throughout. */
static trial_outcome try_term(const struct pk_term *term) {
    struct perf_event_attr attributes = pk_term_attributes(term, PAPIKIT_DOMAIN_USER);
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int counter = pk_perf_open(&attributes, 0, -1);
    if (counter < 0)
        return TRIAL_UNKNOWN;
    pk_reading reading = {0};
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED) {
        ioctl(counter, PERF_EVENT_IOC_ENABLE, 0);
        provoke_events(page);
        ioctl(counter, PERF_EVENT_IOC_DISABLE, 0);
        munmap(page, 4096);
    }
    bool was_read = read(counter, &reading, sizeof reading) == sizeof reading;
    close(counter);
    if (reading.count)
        return TRIAL_COUNTS;
    return was_read && reading.running && reading.running == reading.enabled ? TRIAL_READS_ZERO
                                                                             : TRIAL_UNKNOWN;
}

/* Each entry is a term's hash, with its outcome in the low two bits. */
static trial_outcome outcome_of(const struct pk_term *term) {
    static _Atomic uint64_t cache[256];
    const uint64_t key[] = {term->type, term->config, term->config1, term->config2};
    uint64_t hash = pk_hash((const char *)key, sizeof key);
    _Atomic uint64_t *entry = &cache[hash % PK_COUNT(cache)];
    uint64_t cached = *entry;
    if (cached >> 2 == hash >> 2 && cached & 3)
        return cached & 3;
    PK_DEFER_CANCEL;
    trial_outcome outcome = try_term(term);
    *entry = hash >> 2 << 2 | outcome;
    return outcome;
}

bool pk_is_filtered(const pk_event *event, const pk_formula *formula) {
    if (!pk_core_pmus() || !is_provoked(event) || !is_under_hypervisor())
        return false;
    for (size_t i = 0; i < formula->count; i++)
        if (!pk_is_core_type(formula->terms[i].type) ||
            outcome_of(&formula->terms[i]) != TRIAL_READS_ZERO)
            return false;
    return true;
}

#else

bool pk_is_filtered(const pk_event *event, const pk_formula *formula) {
    (void)event, (void)formula;
    return false;
}

#endif
