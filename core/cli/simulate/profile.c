/* --hotspots under the simulator: a profile for each event, which every process of the run adds to.
 */
#include "../../profile/simulated/simulated.h"
#include "../../result/lines.h"
#include "simulate.h"

#include <stdlib.h>
#include <time.h>

static const char *events[PK_MAX_JOINED]; /* as the totals name them */
static size_t event_count;
static pk_symbols *symbols; /* for all runs, so that each file is read once */
static int64_t began_ns;

static void choose_simulated_event(const char *spelling, papikit_set totals) {
    uint64_t position;
    bool is_counted = papikit_set_find(totals, spelling, &position) == PAPIKIT_OK;
    if (!is_counted && (papikit_set_add_named(totals, spelling) != PAPIKIT_OK ||
                        papikit_set_find(totals, spelling, &position) != PAPIKIT_OK))
        die("--hotspots: %s", papikit_error_message());
    papikit_value value = {.size = sizeof value};
    must(papikit_set_value(totals, position, &value));
    if (value.source != PAPIKIT_SOURCE_VALGRIND)
        die("--hotspots: with --simulate it takes a simulated event such as TOT_INS, and %s is "
            "none",
            value.event);
    for (size_t i = 0; i < event_count; i++)
        if (strcmp(events[i], value.event) == 0)
            return;
    if (event_count == COUNT(events))
        die("--hotspots takes at most %zu events", COUNT(events));
    events[event_count++] = text_of("%s", value.event);
}

size_t choose_simulated_events(const char *list, papikit_set totals) {
    list = list ? list : "TOT_INS";
    for (pk_span item; pk_next_item(&list, &item);) {
        char *spelling = text_of("%.*s", (int)item.length, item.start);
        choose_simulated_event(spelling, totals);
        free(spelling);
    }
    if (pk_why_no_symbols())
        die("--hotspots: %s", pk_why_no_symbols());
    symbols = allocated(pk_symbols_open());
    return event_count;
}

static sim_profile *profile_of_event(pk_simulation run, size_t index) {
    return (sim_profile *)((char *)run.profile + index * run.profile_bytes);
}

static size_t place_capacity(pk_simulation run) {
    return (run.profile_bytes - sizeof(sim_profile)) / sizeof(sim_place);
}

void prepare_simulated_profile(pk_simulation run) {
    run.table->profile_offset = (uint64_t)((char *)run.profile - (char *)run.table);
    for (size_t i = 0; i < event_count; i++) {
        sim_profile *profile = profile_of_event(run, i);
        profile->formula = formula_of(events[i]);
        profile->capacity = place_capacity(run);
        profile->next_offset = i + 1 < event_count ? run.profile_bytes : 0;
    }
    began_ns = (int64_t)time(NULL) * 1000000000;
}

static uint32_t at_most(uint64_t number, size_t most) {
    return (uint32_t)(number < most ? number : most);
}

static void add_births(pk_native_profile *tree, pk_simulation run) {
    for (size_t i = 0; i < pk_simulated_threads(run); i++) {
        sim_thread record = simulated_thread(run, i);
        bool was_forked = record.origin == SIM_BY_FORK && record.parent < i;
        if (record.origin != SIM_BY_CLONE)
            PK_PUSH(&tree->arena, &tree->births, pk_birth,
                    {record.pid, was_forked ? simulated_thread(run, record.parent).pid : 0});
    }
}

static void report_event(pk_node *whole, pk_simulation run, size_t index) {
    int position = pk_position_of(whole, events[index]);
    if (position < 0 || pk_value_at(whole, (size_t)position).count == PK_ABSENT)
        return;
    sim_profile *shared = profile_of_event(run, index);
    pk_simulated_profile profile = {
        {.place_count = at_most(shared->last_place + 1, place_capacity(run)),
         .mapping_count = at_most(shared->mapping_count, SIM_MAPPINGS),
         .lacks_stacks = shared->lacks_stacks,
         .unplaced = shared->unplaced,
         .places = shared->places,
         .mappings = shared->mappings},
        began_ns,
        run.profile->unflushed};
    pk_native_profile tree = {.symbols = symbols, .is_one_of_several = event_count > 1};
    pk_begin_native_profile(&tree);
    add_births(&tree, run);
    pk_add_simulated_profile(whole, pk_value_at(whole, (size_t)position), &profile, &tree);
    pk_arena_end(&tree.arena, &pk_arena_of(whole)->failed);
}

void report_simulated_profile(pk_node *whole, pk_simulation run) {
    for (size_t i = 0; i < event_count; i++)
        report_event(whole, run, i);
}

void remove_simulated_python_maps(pk_simulation run) {
    for (size_t i = 0; i < pk_simulated_threads(run); i++) {
        sim_thread record = simulated_thread(run, i);
        if (record.origin != SIM_BY_CLONE)
            pk_remove_python_map(record.pid, began_ns);
    }
}
