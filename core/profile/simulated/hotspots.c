/* A program's own hotspots under the simulator, which records them and needs no signal. */
#include "../../count/count.h"
#include "../../result/notes.h"
#include "simulated.h"

static int32_t resolve_named_event(const char *name, const pk_event **event) {
    return pk_resolve_event((pk_span){name, strlen(name)}, event);
}

/* Trying the event starts any model that it needs. A clock is every language's default. */
static int32_t choose_simulated_counter(pk_simulated_hotspots *self, const char *name) {
    const pk_event *event;
    pk_counter *counter = &self->counter;
    int32_t status = resolve_named_event(name ? name : "TOT_INS", &event);
    self->replaces_clock = !status && pk_is_clock(event);
    if (self->replaces_clock)
        status = resolve_named_event("TOT_INS", &event);
    if (status)
        return status;
    if (!pk_modelled_event(event).formula.plus)
        return pk_fail(PAPIKIT_ENOSUPP,
                       "under the simulator, hotspots take a simulated event such as TOT_INS, and "
                       "%s is none",
                       event->name);
    *counter = pk_request(event, PAPIKIT_DOMAIN_USER);
    status =
        pk_meter_try(pk_this_thread(), &(pk_target){.scope = PAPIKIT_SCOPE_THREAD}, counter, 1);
    if (status)
        return status;
    return counter->status ? pk_fail_counter(counter) : PAPIKIT_OK;
}

int32_t pk_start_simulated_hotspots(pk_simulated_hotspots *self, const char *event,
                                    const papikit_hotspots_options *options) {
    if (options->callback)
        return pk_fail(PAPIKIT_ENOSUPP, "the simulator sends no signals, so it has no callback");
    if (options->period < 0)
        return pk_fail(PAPIKIT_EINVAL, "the period must be at least 1");
    int32_t status = choose_simulated_counter(self, event);
    if (status)
        return status;
    self->recording = (sim_recording){
        .formula = pk_modelled_event(self->counter.event).formula,
        .period = (uint64_t)options->period,
        .scope = options->scope == PAPIKIT_SCOPE_THREAD ? SIM_SCOPE_THREAD : SIM_SCOPE_PROCESS};
    uintptr_t answer = pk_valgrind_request(SIM_REQUEST_RECORD, &self->recording);
    if (answer == SIM_NO_MEMORY)
        return pk_out_of_memory();
    if (answer != SIM_OK)
        return pk_fail(PAPIKIT_ENOSUPP, "this simulator records no hotspots: upgrade the command");
    return PAPIKIT_OK;
}

int32_t pk_stop_simulated_hotspots(pk_simulated_hotspots *self) {
    pk_this_thread()->recording_without_gc = NULL;
    bool has_stopped = pk_valgrind_request(SIM_REQUEST_STOP, &self->recording) == SIM_OK;
    return has_stopped ? PAPIKIT_OK : pk_fail_lost();
}

static int64_t recorded_total(const sim_recording *recording) {
    int64_t total = recording->unplaced;
    for (uint32_t i = 1; i < recording->place_count; i++)
        if (recording->places[i].caller == SIM_OWN_COUNT)
            total += recording->places[i].count;
    return total;
}

void pk_report_simulated_hotspots(const pk_simulated_hotspots *self, pk_node *whole,
                                  pk_native_profile *tree) {
    pk_simulated_profile profile = {.recording = self->recording};
    sim_recording *copy = &profile.recording;
    copy->places = pk_arena_take(&tree->arena, copy->place_count * sizeof *copy->places);
    copy->mappings = pk_arena_take(&tree->arena, copy->mapping_count * sizeof *copy->mappings);
    if (tree->arena.failed || pk_valgrind_request(SIM_REQUEST_COLLECT, copy) != SIM_OK) {
        pk_arena_of(whole)->failed = true;
        return;
    }
    papikit_value counted =
        pk_value_of(&self->counter, &(pk_reading){.count = recorded_total(copy)});
    pk_value total = pk_value_from(&counted, NULL);
    pk_add_value(whole, &total);
    if (self->replaces_clock)
        pk_add_note(whole, PK_NOTE_EVENT_REPLACED,
                    "under the simulator, hotspots count instructions in place of time");
    if (copy->children)
        pk_add_gap(whole,
                   (pk_gap){"process", PK_TOUCHES_TOTALS, .count = copy->children,
                            .reason = "under the simulator, a program's own hotspots leave out "
                                      "its children: give the command --hotspots"},
                   0);
    if (whole->values.count)
        total = pk_value_at(whole, 0);
    pk_add_simulated_profile(whole, total, &profile, tree);
}

void pk_free_simulated_hotspots(pk_simulated_hotspots *self) {
    if (self->recording.id)
        pk_valgrind_request(SIM_REQUEST_COLLECT, &self->recording);
}
