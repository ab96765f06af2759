/* Expressing an event as kernel events. The choice of definition is made here for every source, so
 * that an event means one thing on a machine. */
#include "papi/catalog.h"
#include "perf/pmu.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static bool kernel_formula(const pk_event *event, pk_formula *formula) {
    formula->count = 1;
    formula->terms[0] = (struct pk_term){.type = event->type, .config = event->config, .weight = 1};
    if (event->of_pmu) {
        formula->terms[0] = event->of_pmu->boxes[0].term;
        formula->pmu = event->of_pmu->boxes[0].pmu;
    }
    uint64_t arm_number = pk_arm_retired_event(event);
    if (arm_number)
        formula->terms[0] = (struct pk_term){PERF_TYPE_RAW, arm_number, .weight = 1};
    formula->flaw = pk_generic_flaw(event);
    return event->generic || (event->of_pmu && !pk_is_machine_event(event));
}

static bool has_own_presets(void) {
    return getenv("PAPI_CSV_EVENT_FILE");
}

static bool libpapi_formula(const pk_event *event, pk_formula *formula) {
    /* Initialising libpapi takes most of a short run, so skip it when there is no PMU for its
     * built-in presets to count on. */
    bool hopeless = event->generic && !pk_core_pmus() && !has_own_presets();
    return (pk_is_preset(event) || event->native) && !hopeless && pk_papi_formula(event, formula);
}

/* The kernel's definition comes first, as it is the one that perf counts. libpapi's comes first if
 * the kernel's is known to be off, or the user has given libpapi a table of presets. */
static bool define_event(const pk_event *event, int attempt, pk_formula *formula) {
    bool libpapi_first = pk_is_preset(event) && (has_own_presets() || pk_generic_flaw(event));
    *formula = (pk_formula){.is_libpapis = (attempt == 0) == libpapi_first};
    return (formula->is_libpapis ? libpapi_formula : kernel_formula)(event, formula);
}

static bool is_implemented(const pk_formula *formula) {
    const pk_core_kind *kind;
    size_t index = 0;
    for (; (kind = pk_core_kind_at(index)); index++) {
        size_t term = 0;
        while (term < formula->count && pk_kind_implements(kind, &formula->terms[term]))
            term++;
        if (term == formula->count)
            return true;
    }
    return index == 0;
}

bool pk_event_formula(const pk_event *event, int attempt, pk_formula *formula) {
    return define_event(event, attempt, formula) && is_implemented(formula) &&
           !pk_is_filtered(event, formula);
}

bool pk_is_unimplemented(const pk_event *event) {
    pk_formula formula;
    for (int attempt = 0; attempt < PK_FORMULA_ATTEMPTS; attempt++)
        if (define_event(event, attempt, &formula) &&
            (!is_implemented(&formula) || pk_is_filtered(event, &formula)))
            return true;
    return false;
}

bool pk_has_filtered_formula(const pk_event *event) {
    pk_formula formula;
    for (int attempt = 0; attempt < PK_FORMULA_ATTEMPTS; attempt++)
        if (define_event(event, attempt, &formula) && pk_is_filtered(event, &formula))
            return true;
    return false;
}

/* False if the kernel does not have it. Any other failure is left for the real opening to tell. */
static bool kernel_has(const struct pk_term *term) {
    struct perf_event_attr attributes = pk_term_attributes(term, PAPIKIT_DOMAIN_USER);
    int error = pk_trial_error(&attributes, 0);
    return !error || pk_status_of_errno(error) != PAPIKIT_ENOSUPP;
}

/* ---- Hybrid processors ---- */

/* Arm's driver takes a generic event for one kind of core only from Linux 6.6. Before that, these
 * are the common events that it would have chosen. Returns 0 for none. */
static uint64_t arm_number_of(const struct pk_term *generic) {
    static const struct {
        const char *name;
        uint64_t number;
    } common[] = {{"cycles", 0x11},
                  {"instructions", 0x08},
                  {"cache-references", 0x04},
                  {"cache-misses", 0x03},
                  {"branches", 0x21},
                  {"branch-misses", 0x10},
                  {"bus-cycles", 0x1d},
                  {"stalled-cycles-frontend", 0x23},
                  {"stalled-cycles-backend", 0x24},
                  {"L1-dcache-loads", 0x04},
                  {"L1-dcache-load-misses", 0x03},
                  {"L1-icache-loads", 0x14},
                  {"L1-icache-load-misses", 0x01},
                  {"dTLB-loads", 0x25},
                  {"dTLB-load-misses", 0x05},
                  {"iTLB-loads", 0x26},
                  {"iTLB-load-misses", 0x02},
                  {"LLC-loads", 0x36},
                  {"LLC-load-misses", 0x37},
                  {"branch-loads", 0x12},
                  {"branch-load-misses", 0x10}};
    const pk_event *event = pk_generic_of(generic->type, generic->config);
    for (size_t i = 0; event && i < PK_COUNT(common); i++)
        if (strcmp(common[i].name, event->name) == 0)
            return common[i].number;
    return 0;
}

static bool place_generic_term(const pk_core_kind *kind, struct pk_term *term) {
    enum { ARM_PC_WRITE_RETIRED = 0x0c, ARM_BR_RETIRED = 0x21 };
    uint64_t arm_number = kind->is_arm ? arm_number_of(term) : 0;
    term->config |= (uint64_t)kind->type << 32; /* the kernel's PERF_PMU_TYPE_SHIFT */
    if (pk_kind_implements(kind, term) && kernel_has(term))
        return true;
    *term = (struct pk_term){kind->type, arm_number, .weight = term->weight};
    if (arm_number == ARM_BR_RETIRED && !pk_kind_implements(kind, term))
        term->config = ARM_PC_WRITE_RETIRED;
    return arm_number && pk_kind_implements(kind, term);
}

/* A raw code goes to every kind, as in perf. But libpapi's are those of one kind, and mean the same
 * on another only if they are Arm's common events. */
static bool place_term(const pk_formula *formula, const pk_core_kind *kind, struct pk_term *term) {
    if (term->type == PERF_TYPE_HARDWARE || term->type == PERF_TYPE_HW_CACHE)
        return term->config >> 32 ? term->config >> 32 == kind->type
                                  : place_generic_term(kind, term);
    if (formula->is_libpapis && term->type != kind->type && !(kind->is_arm && term->config < 0x40))
        return false;
    term->type = kind->type;
    return pk_kind_implements(kind, term);
}

bool pk_formula_on_kind(const pk_formula *formula, size_t index, pk_formula *placed) {
    *placed = *formula;
    if (!pk_is_hybrid() || !pk_is_core_type(formula->terms[0].type))
        return index == 0;
    const pk_core_kind *kind = pk_core_kind_at(index);
    if (!kind || (formula->pmu && strcmp(formula->pmu, kind->name) != 0))
        return false;
    for (size_t i = 0; i < placed->count; i++)
        if (!place_term(formula, kind, &placed->terms[i]))
            return false;
    return true;
}

/* ---- The definition in use ---- */

static bool opens_on_some_kind(const pk_formula *formula) {
    pk_formula placed;
    for (size_t kind = 0; kind == 0 || kind < pk_core_pmus(); kind++)
        if (pk_formula_on_kind(formula, kind, &placed) && kernel_has(placed.terms))
            return true;
    return false;
}

bool pk_chosen_formula(const pk_event *event, pk_formula *formula) {
    for (int attempt = 0; attempt < PK_FORMULA_ATTEMPTS; attempt++)
        if (pk_event_formula(event, attempt, formula) && opens_on_some_kind(formula))
            return true;
    return false;
}

const char *pk_definition_of(const pk_event *event) {
    pk_formula formula;
    if (!pk_is_preset(event) || !pk_chosen_formula(event, &formula))
        return "";
    if (formula.is_libpapis)
        return formula.text;
    if (formula.terms[0].type == PERF_TYPE_RAW)
        return pk_lasting("Arm's common event %#" PRIx64, formula.terms[0].config);
    return pk_lasting("the kernel's %s", pk_generic_of(event->type, event->config)->name);
}
