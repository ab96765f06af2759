/* Telling the simulator's PMU and libpapi which events there are. */
#include "../../base/events.h"
#include "simulate.h"

#include <linux/perf_event.h>
#include <stdlib.h>

/* libpfm's names for the processors that the simulator may claim to be. */
#if defined(__x86_64__)
#define LIBPFM_PROCESSORS "CPU,hsw\nCPU,snb\nCPU,wsm\nCPU,core\nCPU,amd64_k8_revb\n"
#else
#define LIBPFM_PROCESSORS "CPU,arm_ac57\n"
#endif

/* No processor's events have these bits, so each preset has a raw code of its own. */
#define PRESET_CODES ((uint64_t)0x504b << 48)

/* The raw codes that the architecture defines for every model. */
static const struct {
    uint64_t code;
    const char *event;
} architectural_events[] = {
#if defined(__x86_64__)
    {0x3c, "TOT_CYC"}, {0xc0, "TOT_INS"},  {0x300, "REF_CYC"}, {0xc4, "BR_INS"},
    {0xc5, "BR_MSP"},  {0x4f2e, "L3_TCA"}, {0x412e, "L3_TCM"},
#else
    {0x08, "TOT_INS"},
    {0x11, "TOT_CYC"},
    {0x21, "BR_INS"},
    {0x22, "BR_MSP"},
#endif
};

static void offer(sim_pmu *pmu, uint32_t type, uint64_t config, sim_formula formula) {
    if (pmu->event_count == COUNT(pmu->events))
        die("the simulator has more events than its table holds");
    if (formula.plus)
        pmu->events[pmu->event_count++] = (sim_event){type, config, formula};
}

static void offer_presets(sim_pmu *pmu) {
    char *presets = text_of(LIBPFM_PROCESSORS);
    const pk_event *event;
    for (size_t i = 0; (event = pk_event_row(i)); i++) {
        sim_formula formula = pk_modelled_event(event).formula;
        if (!formula.plus)
            continue;
        uint64_t code = PRESET_CODES | (uint64_t)event->code;
        offer(pmu, PERF_TYPE_RAW, code, formula);
        if (event->generic)
            offer(pmu, event->type, event->config, formula);
        append(&presets, "PRESET,PAPI_%s,NOT_DERIVED,perf_raw::r%llx\n", event->name,
               (unsigned long long)code);
    }
    if (strlen(presets) >= sizeof pmu->presets)
        die("the simulator has more presets than its table holds");
    memcpy(pmu->presets, presets, strlen(presets));
    free(presets);
}

void describe_pmu(sim_pmu *pmu) {
    offer_presets(pmu);
    const pk_event *event;
    for (size_t i = 0; (event = pk_generic_row(i)); i++)
        offer(pmu, event->type, event->config, pk_modelled_event(event).formula);
    for (size_t i = 0; i < COUNT(architectural_events); i++)
        offer(pmu, PERF_TYPE_RAW, architectural_events[i].code,
              formula_of(architectural_events[i].event));
}

const char *pmu_event_name(pk_arena *arena, uint32_t type, uint64_t config) {
    const pk_event *event = pk_generic_of(type, config), *row;
    for (size_t i = 0; (row = pk_event_row(i)); i++)
        if (type == PERF_TYPE_RAW ? config == (PRESET_CODES | (uint64_t)row->code)
                                  : row->generic && row->type == type && row->config == config)
            event = event ? event : row;
    if (event)
        return event->name;
    if (type == PERF_TYPE_RAW)
        return pk_intern_printf(arena, "r%llx", (unsigned long long)config);
    return pk_intern_printf(arena, "config %#llx of type %u", (unsigned long long)config, type);
}
