/* A recording of hotspots as a result. */
#include "../base/large_stack.h"
#include "profile.h"

#include <unistd.h>

/* The list of release 1.0, with the linker's names. */
static void set_released_hotspots(pk_node *whole, pk_native_profile *tree) {
    pk_list hotspots = {0};
    PK_EACH (const pk_callee, callee, tree->callees) {
        int64_t samples = tree->is_simulated ? callee->count : callee->samples;
        if (!samples)
            continue;
        pk_hotspot hotspot = {callee->name ? callee->name : "?", pk_or_empty(callee->module),
                              samples, .share = (double)samples};
        if (!callee->name && callee->routine) {
            hotspot.function = callee->routine->is_stub
                                   ? pk_routine_name(callee->routine)
                                   : pk_released_name(&tree->arena, callee->routine->linker_name);
            hotspot.module = callee->routine->module->identity.path;
        }
        PK_PUSH(&tree->arena, &hotspots, pk_hotspot, hotspot);
    }
    pk_set_hotspots(whole, hotspots);
}

/* Every sample has its address, and some have their stacks. */
static void gather_thread_samples(const pk_recording *recording, pk_native_profile *tree) {
    pk_sampled_process process = {getpid(), *pk_own_address_space(tree->symbols)};
    pk_unwind_stack_copies(&recording->stack_copies, tree, &process);
    PK_EACH (pk_native_frame, frame, tree->frames)
        frame->samples = frame->count = 0;
    for (size_t i = 0; i < recording->count; i++)
        pk_count_at_frame(tree, pk_frame_in_process(tree, &process, recording->addresses[i]), 1,
                          recording->period);
    pk_name_generated_code(tree, 0);
}

static pk_native_profile tree_for(const pk_recording *recording) {
    pk_native_profile tree = {.symbols = recording->symbols,
                              .symbolizer = recording->symbolizer,
                              .context = recording->context};
    pk_begin_native_profile(&tree);
    return tree;
}

static void finish_with_tree(pk_node *whole, pk_native_profile *tree) {
    set_released_hotspots(whole, tree);
    pk_arena_of(whole)->failed |= tree->symbols->arena.failed;
    pk_arena_end(&tree->arena, &pk_arena_of(whole)->failed);
}

static void add_thread_profile(pk_node *whole, const pk_recording *recording) {
    pk_native_profile tree = tree_for(recording);
    gather_thread_samples(recording, &tree);
    pk_finish_native_profile(&tree, whole, whole,
                             pk_sampled_profile(recording->total.event, recording->period,
                                                recording->lost, recording->throttled));
    finish_with_tree(whole, &tree);
}

static void describe_simulation(pk_node *whole, const pk_recording *recording) {
    pk_native_profile tree = tree_for(recording);
    pk_report_simulated_hotspots(&recording->simulated, whole, &tree);
    finish_with_tree(whole, &tree);
}

static void describe_recording(pk_node *whole, const pk_recording *recording) {
    whole->elapsed_ns = recording->elapsed_ns;
    if (recording->is_simulated) {
        describe_simulation(whole, recording);
        return;
    }
    pk_value value = pk_value_from(&recording->total, NULL);
    pk_add_value(whole, &value);
    if (value.quality == PAPIKIT_QUALITY_NOT_COUNTED)
        pk_record_gap(whole,
                      (pk_gap){"reading", PK_TOUCHES_TOTALS, .reason = value.reason, .count = 1});
    if (recording->sampler)
        pk_stack_sampler_report(recording->sampler, whole);
    else
        add_thread_profile(whole, recording);
}

int32_t papikit_hotspots_stop(papikit_result **result) {
    PK_NEED_LARGE_STACK(papikit_hotspots_stop, result);
    if (result)
        *result = NULL;
    PK_DEFER_CANCEL;
    pk_recording recording;
    int32_t status = pk_hotspots_finish(&recording);
    if (status)
        return status;
    bool is_process = recording.sampler || recording.simulated.recording.scope == SIM_SCOPE_PROCESS;
    int32_t scope = is_process ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_THREAD;
    pk_node *whole = result ? pk_begin_result(scope) : NULL;
    if (whole)
        describe_recording(whole, &recording);
    pk_free_recording(&recording);
    return result ? pk_finish_result(whole, result) : PAPIKIT_OK;
}
