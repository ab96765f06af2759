/* What the program did with the simulator's PMU. It cannot tell its user, so we do. */
#include "../../result/notes.h"
#include "simulate.h"

#include <stdlib.h>

static const char *const refusal_causes[] = {
    [SIM_NOT_MODELLED] = "it has no model of that",
    [SIM_NOT_USER_MODE] = "it sees user mode only",
    [SIM_NOT_A_THREAD] = "it counts threads, not processors or cgroups",
    [SIM_OUTSIDE_THE_RUN] = "the process to be counted is not part of this run",
    [SIM_NO_SAMPLING] = "it does not sample into a ring buffer; for a profile, use --hotspots",
    [SIM_NO_SUCH_OVERFLOW] = "it signals overflows only with O_ASYNC, for one thread of the caller",
    [SIM_NO_MAPPING] = "its counters are read with read(), not through mmap or rdpmc",
};

static void note_counters(pk_node *whole, const sim_pmu *pmu) {
    uint32_t counters = pmu->counters_read, lacking = pmu->lacking_kernel_mode;
    if (!counters)
        return;
    pk_add_note(whole, PK_NOTE_SIMULATED_COUNTERS,
                "the program read counters of its own, which are simulated, not hardware's%s%s",
                lacking ? "; they leave out kernel mode, though it asked for that" : "",
                pmu->begun_cold
                    ? "; a model began cold, when the program first needed it: to run "
                      "it from the start, give the event to the command as well, with -e"
                    : "");
    pk_set_note_figure(whole, "counters", counters);
    pk_set_note_figure(whole, "without_kernel", lacking);
    pk_set_note_figure(whole, "cold", pmu->begun_cold);
}

static void note_refusals(pk_node *whole, const sim_pmu *pmu, uint32_t cause) {
    uint32_t refusals = pmu->refusal_count;
    char *names = NULL;
    int64_t count = 0;
    for (uint32_t i = 0; i < refusals && i < SIM_REFUSALS; i++) {
        sim_refusal refusal = pmu->refusals[i];
        if (refusal.cause == cause)
            append(&names, "%s%s", count++ ? ", " : "",
                   pmu_event_name(pk_arena_of(whole), refusal.type, refusal.config));
    }
    if (!count)
        return;
    pk_add_note(whole, PK_NOTE_COUNTERS_REFUSED, "the simulator refused the program %s%s: %s",
                names, refusals > SIM_REFUSALS ? ", and perhaps more" : "", refusal_causes[cause]);
    pk_set_note_figure(whole, "events", count);
    free(names);
}

void report_pmu(pk_node *whole, const sim_pmu *pmu) {
    note_counters(whole, pmu);
    for (uint32_t cause = SIM_NOT_MODELLED; cause < COUNT(refusal_causes); cause++)
        note_refusals(whole, pmu, cause);
}
