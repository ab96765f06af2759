/* The core's fallible calls, each with its status and message in one return value. The message
 * belongs to the OS thread, and between two foreign calls a Haskell thread may move to another or
 * be overtaken on its own. */
#ifndef PAPIKIT_HS_CHECKED_H
#define PAPIKIT_HS_CHECKED_H

#include <stddef.h>

#include "papikit.h"
#include "runtime.h"

typedef struct papikit_hs_failure {
    int32_t status;
    char *message;
} papikit_hs_failure;

#define papikit_hs_failure_status(failure) ((failure)->status)
#define papikit_hs_failure_message(failure) ((failure)->message)

/* Copies the calling thread's message. */
papikit_hs_failure *papikit_hs_failure_new(int32_t status);
void papikit_hs_failure_free(papikit_hs_failure *failure);

/* Finalizers, which need an address outside the library. A set's handle stands in the pointer. */
void papikit_hs_set_finalize(void *set);
void papikit_hs_result_finalize(void *result);
void papikit_hs_comparison_finalize(void *comparison);

/* By value, which spares a buffer. 0 for a bad handle, which the call that follows reports. */
static inline uint64_t papikit_hs_set_size(papikit_set set) {
    uint64_t size = 0;
    return papikit_set_size(set, &size) == PAPIKIT_OK ? size : 0;
}

/* NULL for success. */
static inline papikit_hs_failure *checked(int32_t status) {
    return status == PAPIKIT_OK ? NULL : papikit_hs_failure_new(status);
}

/* For a call that makes sets. */
static inline papikit_hs_failure *opened(int32_t status) {
    papikit_hs_expect_sets();
    return checked(status);
}

#define checked_set_create(...) opened(papikit_set_create(__VA_ARGS__))
#define checked_set_open(...) opened(papikit_set_open(__VA_ARGS__))
#define checked_set_add_named(...) checked(papikit_set_add_named(__VA_ARGS__))
#define checked_set_remove_named(...) checked(papikit_set_remove_named(__VA_ARGS__))
#define checked_set_clear(...) checked(papikit_set_clear(__VA_ARGS__))
#define checked_set_size(...) checked(papikit_set_size(__VA_ARGS__))
#define checked_set_value(...) checked(papikit_set_value(__VA_ARGS__))
#define checked_set_elapsed_ns(...) checked(papikit_set_elapsed_ns(__VA_ARGS__))
#define checked_set_start(...) checked(papikit_set_start(__VA_ARGS__))
#define checked_set_read(...) checked(papikit_set_read(__VA_ARGS__))
#define checked_set_read_f64(...) checked(papikit_set_read_f64(__VA_ARGS__))
#define checked_set_accum(...) checked(papikit_set_accum(__VA_ARGS__))
#define checked_set_accum_f64(...) checked(papikit_set_accum_f64(__VA_ARGS__))
#define checked_set_reset(...) checked(papikit_set_reset(__VA_ARGS__))
#define checked_set_stop(...) checked(papikit_set_stop(__VA_ARGS__))
#define checked_set_result(...) checked(papikit_set_result(__VA_ARGS__))
#define checked_result_describe(...) checked(papikit_result_describe(__VA_ARGS__))
#define checked_result_value(...) checked(papikit_result_value(__VA_ARGS__))
#define checked_result_find(...) checked(papikit_result_find(__VA_ARGS__))
#define checked_result_statistics(...) checked(papikit_result_statistics(__VA_ARGS__))
#define checked_result_samples(...) checked(papikit_result_samples(__VA_ARGS__))
#define checked_result_metric(...) checked(papikit_result_metric(__VA_ARGS__))
#define checked_result_region(...) checked(papikit_result_region(__VA_ARGS__))
#define checked_result_interval(...) checked(papikit_result_interval(__VA_ARGS__))
#define checked_result_thread(...) checked(papikit_result_thread(__VA_ARGS__))
#define checked_result_hotspot(...) checked(papikit_result_hotspot(__VA_ARGS__))
#define checked_result_note(...) checked(papikit_result_note(__VA_ARGS__))
#define checked_result_note_kind(...) checked(papikit_result_note_kind(__VA_ARGS__))
#define checked_result_note_figure(...) checked(papikit_result_note_figure(__VA_ARGS__))
#define checked_result_note_figure_name(...) checked(papikit_result_note_figure_name(__VA_ARGS__))
#define checked_result_rows(...) checked(papikit_result_rows(__VA_ARGS__))
#define checked_rows_next(...) checked(papikit_rows_next(__VA_ARGS__))
#define checked_result_merge(...) checked(papikit_result_merge(__VA_ARGS__))
#define checked_result_function(...) checked(papikit_result_function(__VA_ARGS__))
#define checked_result_line(...) checked(papikit_result_line(__VA_ARGS__))
#define checked_result_gap(...) checked(papikit_result_gap(__VA_ARGS__))
#define checked_result_environment(...) checked(papikit_result_environment(__VA_ARGS__))
#define checked_result_format(...) checked(papikit_result_format(__VA_ARGS__))
#define checked_result_save(...) checked(papikit_result_save(__VA_ARGS__))
#define checked_result_load(...) checked(papikit_result_load(__VA_ARGS__))
#define checked_result_parse(...) checked(papikit_result_parse(__VA_ARGS__))
#define checked_sampler_open(...) opened(papikit_sampler_open(__VA_ARGS__))
#define checked_sampler_next(...) checked(papikit_sampler_next(__VA_ARGS__))
#define checked_sampler_result(...) checked(papikit_hs_sampler_result(__VA_ARGS__))
#define checked_regions_configure(...) checked(papikit_hs_regions_configure(__VA_ARGS__))
#define checked_regions_result(...) checked(papikit_regions_result(__VA_ARGS__))
#define checked_hotspots_start(...) opened(papikit_hotspots_start(__VA_ARGS__))
#define checked_hotspots_stop(...) checked(papikit_hotspots_stop(__VA_ARGS__))
#define checked_compare(...) checked(papikit_compare(__VA_ARGS__))
#define checked_comparison_describe(...) checked(papikit_comparison_describe(__VA_ARGS__))
#define checked_comparison_change(...) checked(papikit_comparison_change(__VA_ARGS__))
#define checked_comparison_note(...) checked(papikit_comparison_note(__VA_ARGS__))
#define checked_comparison_format(...) checked(papikit_comparison_format(__VA_ARGS__))
#define checked_comparison_save(...) checked(papikit_comparison_save(__VA_ARGS__))
#define checked_sampler_open_for_baseline(...)                                                     \
    opened(papikit_sampler_open_for_baseline(__VA_ARGS__))
#define checked_sampler_expect(...) checked(papikit_sampler_expect(__VA_ARGS__))
#define checked_baseline_check(...) checked(papikit_baseline_check(__VA_ARGS__))
#define checked_verdict_describe(...) checked(papikit_verdict_describe(__VA_ARGS__))
#define checked_event_describe(...) checked(papikit_event_describe(__VA_ARGS__))
#define checked_component_describe(...) checked(papikit_component_describe(__VA_ARGS__))
#define checked_component_events(...) checked(papikit_component_events(__VA_ARGS__))
#define checked_machine_describe(...) checked(papikit_machine_describe(__VA_ARGS__))
#define checked_simulate(...) checked(papikit_simulate())
#define checked_simulate_session(...) checked(papikit_simulate_session(__VA_ARGS__))
#define checked_doctor(...) checked(papikit_doctor(__VA_ARGS__))

/* GHC's wrappers cannot return a pointer to const. */
#define text_version(...) ((char *)papikit_version(__VA_ARGS__))
#define text_source_name(...) ((char *)papikit_source_name(__VA_ARGS__))
#define text_domain_name(...) ((char *)papikit_domain_name(__VA_ARGS__))
#define text_quality_name(...) ((char *)papikit_quality_name(__VA_ARGS__))
#define text_scope_name(...) ((char *)papikit_scope_name(__VA_ARGS__))
#define text_event_name(...) ((char *)papikit_event_name(__VA_ARGS__))

#endif
