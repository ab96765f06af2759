/* Samplers, regions and hotspots. */
#include "structs.h"

/* ---- Samplers -------------------------------------------------------------------------------- */

typedef struct sampler_block {
    papikit_sampler *sampler;
    const char *work_undone; /* a note's text, if any call left some */
} sampler_block;

static sampler_block *block_of(value sampler) {
    return Data_custom_val(sampler);
}

static papikit_sampler **sampler_of(value sampler) {
    return &block_of(sampler)->sampler;
}

static void free_sampler(value sampler) {
    papikit_sampler_free(*sampler_of(sampler));
    *sampler_of(sampler) = NULL;
}

static struct custom_operations sampler_operations = {
    .identifier = "papikit.sampler",
    .finalize = free_sampler,
};

static value own_sampler(papikit_sampler *opened) {
    value sampler = caml_alloc_custom(&sampler_operations, sizeof(sampler_block), 0, 1);
    *block_of(sampler) = (sampler_block){.sampler = opened};
    return sampler;
}

CAMLprim value papikit_ml_sampler_open(value caller, value options, value events, value plan) {
    const char *name = String_val(caller);
    papikit_ml_ensure_init(name);
    papikit_options chosen = papikit_ml_options(options, name);
    papikit_sampling sampling = sampling_of_record(plan, name);
    papikit_sampler *opened;
    check(papikit_sampler_open(c_string(events, name), &chosen, &sampling, &opened), name);
    return own_sampler(opened);
}

CAMLprim value papikit_ml_sampler_open_for_baseline(value caller, value options, value events) {
    const char *name = String_val(caller);
    papikit_ml_ensure_init(name);
    papikit_options chosen = papikit_ml_options(options, name);
    papikit_sampler *opened;
    /* What these cost depends on the major heap's holes, and on whether it is being marked. */
    papikit_allocator_declare((uintptr_t)caml_alloc_shr, PAPIKIT_ALLOCATES);
    papikit_allocator_declare((uintptr_t)caml_modify, PAPIKIT_WRITE_BARRIER);
    check(papikit_sampler_open_for_baseline(c_string(events, name), &chosen, NULL, NULL, &opened),
          name);
    return own_sampler(opened);
}

CAMLprim value papikit_ml_sampler_expect(value caller, value sampler, value name, value how) {
    const char *blamed = String_val(caller);
    papikit_baseline_options options = baseline_options_of_record(how, blamed);
    check(papikit_sampler_expect(*sampler_of(sampler), c_string(name, blamed), &options), blamed);
    return Val_unit;
}

CAMLprim value papikit_ml_sampler_next(value caller, value sampler) {
    int32_t step;
    check(papikit_sampler_next(*sampler_of(sampler), &step), String_val(caller));
    return Val_int(step);
}

CAMLprim value papikit_ml_sampler_begin(value sampler) {
    papikit_sampler_begin(*sampler_of(sampler));
    return Val_unit;
}

/* A Seq.t is a function. */
static bool is_suspended(value returned) {
    return Is_block(returned) && (Tag_val(returned) == Closure_tag ||
                                  Tag_val(returned) == Infix_tag || Tag_val(returned) == Lazy_tag);
}

CAMLprim value papikit_ml_sampler_end(value sampler, value returned) {
    papikit_sampler_end(*sampler_of(sampler));
    if (!block_of(sampler)->work_undone)
        block_of(sampler)->work_undone = papikit_ml_work_undone(returned);
    if (is_suspended(returned))
        block_of(sampler)->work_undone = "the function returned a sequence, a function or a lazy "
                                         "value, whose work is not counted";
    return Val_unit;
}

CAMLprim value papikit_ml_sampler_report(value caller, value sampler) {
    papikit_result *result;
    check(papikit_sampler_result(*sampler_of(sampler), &result), String_val(caller));
    if (block_of(sampler)->work_undone)
        papikit_result_add_note(result, "lazy-result", block_of(sampler)->work_undone);
    return papikit_ml_own_result(result);
}

CAMLprim value papikit_ml_sampler_free(value sampler) {
    free_sampler(sampler);
    return Val_unit;
}

/* Only for a report that no other thread has yet. */
CAMLprim value papikit_ml_note_work_undone(value report, value returned) {
    const char *note = papikit_ml_work_undone(returned);
    if (note)
        papikit_result_add_note((papikit_result *)result_of(report), "lazy-result", note);
    return Val_unit;
}

/* ---- Regions --------------------------------------------------------------------------------- */

/* Failures of begin and end go to the notes of the regions' result. */
CAMLprim value papikit_ml_region_begin(value caller, value name) {
    papikit_region_begin(c_string(name, String_val(caller)));
    return Val_unit;
}

CAMLprim value papikit_ml_region_end(value name) {
    papikit_region_end(c_string(name, "Papi.region_end"));
    return Val_unit;
}

CAMLprim value papikit_ml_region_returned(value name, value returned) {
    papikit_ml_region_end(name);
    const char *note = papikit_ml_work_undone(returned);
    if (note)
        papikit_regions_add_note("lazy-result", note);
    return Val_unit;
}

CAMLprim value papikit_ml_configure_regions(value options, value events) {
    const char *caller = "Papi.configure_regions";
    papikit_options chosen = papikit_ml_options(options, caller);
    check(papikit_regions_configure(c_string(events, caller), &chosen), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_regions(value reset) {
    papikit_result *result;
    check(papikit_regions_result(Bool_val(reset), &result), "Papi.regions");
    return papikit_ml_own_result(result);
}

/* ---- Hotspots -------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_hotspots_start(value event, value how) {
    const char *caller = "Papi.hotspots";
    papikit_ml_ensure_init(caller);
    papikit_hotspots_options options = hotspots_options_of_record(how, caller);
    const char *name = Is_some(event) ? c_string(Some_val(event), caller) : NULL;
    check(papikit_hotspots_start(name, &options), caller);
    return Val_unit;
}

CAMLprim value papikit_ml_hotspots_report(value unit UNUSED) {
    papikit_result *result;
    check(papikit_hotspots_stop(&result), "Papi.hotspots");
    return papikit_ml_own_result(result);
}

CAMLprim value papikit_ml_hotspots_abandon(value unit UNUSED) {
    papikit_hotspots_stop(NULL);
    return Val_unit;
}
