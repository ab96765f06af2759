/* The valgrind source: counts from the simulator, under `papikit stat --simulate`.
 *
 * A simulated program asks the simulator, which has all the state, so that any number of copies of
 * the core can read it. The command is not simulated, and adds up the run's table itself. */
#include "simulation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pk_simulation supervised_run;

void pk_supervise_simulation(pk_simulation run) {
    supervised_run = run;
}

/* Valgrind's client request: instructions that do nothing on a real processor, and give 0. */
uintptr_t pk_valgrind_request(uintptr_t request, const void *argument) {
    volatile uintptr_t block[6] = {request, (uintptr_t)argument};
#if defined(__x86_64__)
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(block)
                     : "cc", "memory");
#else
    register uintptr_t answer __asm__("x3") = 0;
    register volatile uintptr_t *address __asm__("x4") = block;
    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(address)
                     : "cc", "memory");
#endif
    return answer;
}

static int64_t instructions_less(uint64_t costs, uint32_t scope, pid_t pid, uint32_t *first_new) {
    union {
        sim_watch watch;
        char room[sizeof(sim_watch) + sizeof(struct sim_total)];
    } asked = {.watch = {.scope = scope, .count = 1, .pid = pid}};
    sim_watch *watch = &asked.watch;
    watch->totals[0] = (struct sim_total){.formula = {SIM_BIT(SIM_INSTRUCTIONS), costs}};
    if (pk_valgrind_request(SIM_REQUEST_OPEN, watch) != SIM_OK)
        return -1;
    watch->first_new = *first_new = *first_new ? *first_new : watch->first_new;
    pk_valgrind_request(SIM_REQUEST_READ, watch);
    return (int64_t)watch->totals[0].count;
}

int64_t pk_simulated_instructions(uint32_t scope, pid_t pid, uint32_t *first_new) {
    return instructions_less(0, scope, pid, first_new);
}

int64_t pk_priced_instructions(void) {
    return instructions_less(SIM_BIT(SIM_EXCESS), SIM_SCOPE_THREAD, 0, &(uint32_t){0});
}

static bool is_whole_run(const pk_target *target) {
    return target->scope == PAPIKIT_SCOPE_COMMAND && supervised_run.table;
}

bool pk_is_simulated(const pk_target *target) {
    return is_whole_run(target) || pk_valgrind_request(SIM_REQUEST_HELLO, NULL) == SIM_OK;
}

void pk_name_simulator_model(sim_model_name name) {
    snprintf(name, sizeof(sim_model_name), "an older release's");
    if (supervised_run.table)
        memcpy(name, supervised_run.table->model_name, sizeof(sim_model_name));
    else
        pk_valgrind_request(SIM_REQUEST_NAME, name);
    name[sizeof(sim_model_name) - 1] = '\0';
}

typedef struct valgrind_group {
    pk_group group;
    bool whole_run, is_cut_short, prices_allocations;
    pk_counter *counters;
    sim_watch *watch;
    size_t slots[]; /* the counter for each of the watch's totals */
} valgrind_group;

static PK_COLD void add_up_run(sim_watch *watch) {
    uint64_t costs[SIM_COSTS] = {0};
    for (size_t i = pk_simulated_threads(supervised_run); i-- > 0;)
        for (size_t cost = 0; cost < SIM_COSTS; cost++)
            costs[cost] += supervised_run.table->threads[i].costs[cost];
    for (size_t i = 0; i < watch->count; i++)
        watch->totals[i].count = (uint64_t)pk_simulated_count(watch->totals[i].formula, costs);
}

static const char cut_short[] = "a process was killed outright, or the simulator could not follow "
                                "it to its end: the command's notes say which";

pk_losses pk_valgrind_losses(const pk_group *group) {
    if (!((const valgrind_group *)group)->is_cut_short)
        return (pk_losses){0};
    return (pk_losses){.processes = 1, .source = PAPIKIT_SOURCE_VALGRIND, .reason = cut_short};
}

static PK_COLD void mark_cut_short(valgrind_group *self) {
    self->is_cut_short = true;
    for (size_t i = 0; i < self->watch->count; i++) {
        pk_counter *counter = &self->counters[self->slots[i]];
        counter->quality = PAPIKIT_QUALITY_ESTIMATED;
        counter->reason = cut_short;
    }
}

PK_INLINE int32_t ask_simulator(valgrind_group *self, uintptr_t request, pk_reading *readings) {
    uintptr_t answer = SIM_OK;
    if (self->whole_run)
        add_up_run(self->watch);
    else
        answer = pk_valgrind_request(request, self->watch);
    if (answer == SIM_INCOMPLETE)
        mark_cut_short(self);
    else if (answer != SIM_OK)
        return PAPIKIT_ECLOST;
    const struct sim_total *totals = self->watch->totals;
    for (size_t i = 0, count = self->watch->count; i < count; i++)
        readings[self->slots[i]].count = (int64_t)totals[i].count;
    return PAPIKIT_OK;
}

static int32_t valgrind_start(pk_group *group, pk_reading *readings) {
    valgrind_group *self = (valgrind_group *)group;
    if (self->whole_run)
        supervised_run.table->models |= self->watch->models;
    return ask_simulator(self, SIM_REQUEST_START, readings);
}

static int32_t valgrind_read(pk_group *group, pk_reading *readings) {
    return ask_simulator((valgrind_group *)group, SIM_REQUEST_READ, readings);
}

static void valgrind_close(pk_group *group, bool inherited) {
    (void)inherited;
    free(((valgrind_group *)group)->watch);
    free(group);
}

static uint32_t simulator_scope(const pk_target *target) {
    static const uint32_t scopes[] = {[PAPIKIT_SCOPE_THREAD] = SIM_SCOPE_THREAD,
                                      [PAPIKIT_SCOPE_CHILDREN] = SIM_SCOPE_CHILDREN,
                                      [PAPIKIT_SCOPE_PROCESS] = SIM_SCOPE_PROCESS,
                                      [PAPIKIT_SCOPE_COMMAND] = SIM_SCOPE_COMMAND};
    return target->descendants ? SIM_SCOPE_DESCENDANTS : scopes[target->scope];
}

/* Why the simulator cannot count these for the watch's target, or NULL. It may start a model. */
static const char *simulator_refusal(valgrind_group *self, uint32_t models) {
    self->watch->models = models;
    switch (self->whole_run ? SIM_OK : pk_valgrind_request(SIM_REQUEST_OPEN, self->watch)) {
    case SIM_OK:
        return NULL;
    case SIM_MODEL_IS_OFF:
        return "another process is being simulated without the model that it needs: give the event "
               "to the command as well, with -e";
    case SIM_NO_SUCH_TARGET:
        return self->watch->pid ? "no thread or process of this simulation has that id"
                                : "the run has had more threads than the simulator can record";
    default:
        return "the simulator did not understand the request: upgrade the command";
    }
}

static const char *cold_start_reason(uint32_t late_models) {
    if (late_models & SIM_TIMING)
        return "the model of time began cold, when the program first asked for it: to run it from "
               "the start, give the event to the command as well, with -e";
    if (late_models & SIM_CACHES)
        return "the caches began cold, when the program first asked for them: to model them from "
               "the start, give the event to the command as well, with -e";
    if (late_models & SIM_PREDICTOR)
        return "the branch predictor began cold, when the program first asked for it: to model it "
               "from the start, give the event to the command as well, with -e";
    return NULL;
}

static void offer_to_simulator(valgrind_group *self, size_t slot, uint32_t *models) {
    pk_counter *counter = &self->counters[slot];
    pk_modelled modelled = pk_modelled_event(counter->event);
    const char *refusal;
    if (!modelled.formula.plus)
        refusal = "the simulator models only cycles, stalls, instructions, loads, stores, caches, "
                  "TLBs, branches and floating point";
    else if (counter->asked > PAPIKIT_DOMAIN_USER)
        refusal = "the simulator sees user mode only";
    else
        refusal = simulator_refusal(self, modelled.models);
    if (refusal) {
        pk_refuse(counter, PAPIKIT_ENOSUPP, refusal);
        return;
    }
    pk_grant(counter, PAPIKIT_SOURCE_VALGRIND, PAPIKIT_DOMAIN_USER);
    counter->quality = PAPIKIT_QUALITY_SIMULATED;
    counter->reason = cold_start_reason(modelled.models & self->watch->late_models);
    bool is_cycles = counter->event->code == PAPIKIT_TOT_CYC;
    if (self->prices_allocations && (is_cycles || counter->event->code == PAPIKIT_TOT_INS)) {
        modelled.formula.minus = SIM_BIT(is_cycles ? SIM_EXCESS_CYCLES : SIM_EXCESS);
        counter->reason = "each call of an allocator has a fixed price";
    }
    *models |= modelled.models;
    self->slots[self->watch->count] = slot;
    self->watch->totals[self->watch->count++].formula = modelled.formula;
}

static pk_group *valgrind_open(const pk_target *target, pk_counter *counters, size_t count) {
    valgrind_group *self = malloc(sizeof *self + count * sizeof *self->slots);
    sim_watch *watch = calloc(1, sizeof *watch + count * sizeof *watch->totals);
    if (!self || !watch) {
        pk_refuse_all(counters, count, PAPIKIT_ENOMEM);
        free(self);
        free(watch);
        return NULL;
    }
    *self = (valgrind_group){.group.source = pk_valgrind_source(),
                             .whole_run = is_whole_run(target),
                             .prices_allocations = target->prices_allocations,
                             .counters = counters,
                             .watch = watch};
    watch->scope = simulator_scope(target);
    watch->pid = target->pid;
    uint32_t models = 0;
    for (size_t i = 0; i < count; i++)
        if (counters[i].offered && !pk_is_software(counters[i].event))
            offer_to_simulator(self, i, &models);
    watch->models = models;
    if (watch->count)
        return &self->group;
    valgrind_close(&self->group, false);
    return NULL;
}

const pk_source *pk_valgrind_source(void) {
    static const pk_source source = {PAPIKIT_SOURCE_VALGRIND, valgrind_open, valgrind_start,
                                     valgrind_read,           valgrind_read, valgrind_close};
    return &source;
}
