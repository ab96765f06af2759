/* A recording of hotspots as a result. */
#include "modules.h"
#include "profile.h"

#include <stdlib.h>

static int compare_addresses(const void *left, const void *right) {
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static pk_hotspot hotspot_at(pk_symbols *symbols, const pk_recording *recording,
                             uintptr_t address) {
    const char *function = NULL, *module = NULL;
    if (recording->symbolizer &&
        recording->symbolizer(recording->context, address, &function, &module))
        return (pk_hotspot){.function = pk_intern(&symbols->arena, function ? function : "?"),
                            .module = pk_intern(&symbols->arena, pk_or_empty(module))};
    const pk_mapping *mapping = pk_mapping_at(pk_own_address_space(symbols), address);
    if (!mapping || !mapping->module)
        return (pk_hotspot){.function = "?", .module = ""};
    pk_routine *routine =
        pk_routine_at(mapping->module, address - mapping->start + mapping->offset);
    return (pk_hotspot){.function = pk_released_name(&symbols->arena, routine->linker_name),
                        .module = mapping->module->identity.path};
}

static void name_hotspots(pk_node *whole, pk_recording *recording) {
    pk_symbols *symbols = pk_symbols_open();
    pk_arena_of(whole)->failed |= !symbols;
    if (!symbols)
        return;
    pk_list hotspots = {0};
    qsort(recording->addresses, recording->count, sizeof(uintptr_t), compare_addresses);
    for (size_t first = 0, past = 0; first < recording->count; first = past) {
        while (past < recording->count && recording->addresses[past] == recording->addresses[first])
            past++;
        pk_hotspot hotspot = hotspot_at(symbols, recording, recording->addresses[first]);
        hotspot.samples = (int64_t)(past - first);
        hotspot.share = (double)hotspot.samples;
        PK_PUSH(&symbols->arena, &hotspots, pk_hotspot, hotspot);
    }
    pk_set_hotspots(whole, hotspots);
    if (pk_why_no_symbols())
        pk_add_note(whole, "%s", pk_why_no_symbols());
    pk_symbols_close(symbols, &pk_arena_of(whole)->failed);
}

static void describe_recording(pk_node *whole, pk_recording *recording) {
    papikit_value counted = pk_value_of(&recording->counter, &recording->total);
    pk_value value = pk_value_from(&counted, false);
    pk_add_value(whole, &value);
    whole->elapsed_ns = recording->elapsed_ns;
    pk_edit_facts(whole)->period = recording->period;
    pk_edit_facts(whole)->lost_samples = recording->lost;
    name_hotspots(whole, recording);
}

int32_t papikit_hotspots_stop(papikit_result **result) {
    if (result)
        *result = NULL;
    pk_recording recording;
    int32_t status = pk_hotspots_finish(&recording);
    if (status)
        return status;
    pk_node *whole = result ? pk_begin_result(PAPIKIT_SCOPE_THREAD) : NULL;
    if (whole)
        describe_recording(whole, &recording);
    free(recording.addresses);
    return result ? pk_finish_result(whole, result) : PAPIKIT_OK;
}
