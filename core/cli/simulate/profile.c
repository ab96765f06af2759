/* --hotspots under the simulator: one profile, which every process of the run adds to. */
#include "../../profile/simulated/simulated.h"
#include "simulate.h"

#include <time.h>

static const char *profiled_event; /* as the totals name it */
static sim_formula profiled_formula;
static pk_symbols *symbols; /* for all runs, so that each file is read once */
static int64_t began_ns;

void choose_simulated_event(const char *spelling, papikit_set totals) {
    if (!spelling)
        spelling = "TOT_INS";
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
    if (pk_why_no_symbols())
        die("--hotspots: %s", pk_why_no_symbols());
    profiled_event = text_of("%s", value.event);
    profiled_formula = formula_of(value.event);
    symbols = allocated(pk_symbols_open());
}

void prepare_simulated_profile(pk_simulation run) {
    run.table->profile_offset = (uint64_t)((char *)run.profile - (char *)run.table);
    run.profile->formula = profiled_formula;
    run.profile->capacity = run.place_capacity;
    began_ns = (int64_t)time(NULL) * 1000000000;
}

static uint32_t at_most(uint64_t number, size_t most) {
    return (uint32_t)(number < most ? number : most);
}

void report_simulated_profile(pk_node *whole, pk_simulation run) {
    int position = pk_position_of(whole, profiled_event);
    if (position < 0 || pk_value_at(whole, (size_t)position).count == PK_ABSENT)
        return;
    sim_profile *shared = run.profile;
    pk_simulated_profile profile = {
        {.place_count = at_most(shared->last_place + 1, run.place_capacity),
         .mapping_count = at_most(shared->mapping_count, SIM_MAPPINGS),
         .lacks_stacks = shared->lacks_stacks,
         .unplaced = shared->unplaced,
         .places = shared->places,
         .mappings = shared->mappings},
        began_ns,
        shared->unflushed};
    pk_native_profile tree = {.symbols = symbols};
    pk_begin_native_profile(&tree);
    pk_add_simulated_profile(whole, pk_value_at(whole, (size_t)position), &profile, &tree);
    pk_arena_end(&tree.arena, &pk_arena_of(whole)->failed);
    pk_arena_of(whole)->failed |= symbols->arena.failed;
}
