/* Events, components, the machine and its clocks. */
#include "structs.h"

CAMLprim value papikit_ml_version(value unit UNUSED) {
    return caml_copy_string(papikit_version());
}

CAMLprim value papikit_ml_environment_record(value name, value setting) {
    check(papikit_environment_record(String_val(name), String_val(setting)), "Papi");
    return Val_unit;
}

CAMLprim value papikit_ml_simulate_script(value path) {
    check(papikit_simulate_script(String_val(path), NULL, NULL), "Papi.simulate");
    return Val_unit;
}

CAMLprim value papikit_ml_simulate_session(value unit UNUSED) {
    check(papikit_simulate_session(NULL), "Papi.simulate");
    return Val_unit;
}

/* ---- Events ---------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_spelling(value event) {
    return caml_copy_string(papikit_event_name(event_number(event)));
}

CAMLprim value papikit_ml_name(value event) {
    papikit_ml_require_init("Papi.name");
    return papikit_ml_spelling(event);
}

CAMLprim value papikit_ml_description(value event) {
    papikit_ml_require_init("Papi.description");
    return caml_copy_string(papikit_event_description(event_number(event)));
}

CAMLprim value papikit_ml_query(value event) {
    const char *caller = "Papi.query";
    papikit_ml_require_init(caller);
    papikit_event_info info = {.size = sizeof info};
    check(papikit_event_describe(papikit_event_name(event_number(event)), NULL, &info), caller);
    return Val_bool(info.status == PAPIKIT_OK);
}

/* Empty past the table's end. */
CAMLprim value papikit_ml_event_name_at(value index) {
    return caml_copy_string(papikit_event_name(papikit_event_at((uint64_t)Long_val(index))));
}

CAMLprim value papikit_ml_describe_event(value caller, value options, value event) {
    const char *name = String_val(caller);
    papikit_options chosen = papikit_ml_options(options, name);
    papikit_event_info info = {.size = sizeof info};
    check(papikit_event_describe(c_string(event, name), &chosen, &info), name);
    return record_of_event_info(&info);
}

/* ---- Components and the machine -------------------------------------------------------------- */

static papikit_machine_info describe_machine(const char *caller) {
    papikit_machine_info info = {.size = sizeof info};
    check(papikit_machine_describe(&info), caller);
    return info;
}

CAMLprim value papikit_ml_hw_counters(value unit UNUSED) {
    papikit_ml_require_init("Papi.hw_counters");
    return Val_int(describe_machine("Papi.hw_counters").hardware_counters);
}

CAMLprim value papikit_ml_machine(value caller) {
    papikit_machine_info info = describe_machine(String_val(caller));
    return record_of_machine_info(&info);
}

CAMLprim value papikit_ml_component(value index) {
    papikit_component_info info = {.size = sizeof info};
    check(papikit_component_describe((uint64_t)Long_val(index), &info), "Papi.Component.all");
    return record_of_component_info(&info);
}

static int32_t write_native_events(const text_request *request, char *buffer, uint64_t capacity,
                                   uint64_t *length) {
    return papikit_component_events(*(const uint64_t *)request->subject, buffer, capacity, length);
}

CAMLprim value papikit_ml_native_events(value component) {
    uint64_t index = (uint64_t)Long_val(component);
    text_request request = {.subject = &index};
    return papikit_ml_text(write_native_events, &request, "Papi.Component.native_events");
}

static int32_t write_diagnosis(const text_request *request, char *buffer, uint64_t capacity,
                               uint64_t *length) {
    return papikit_doctor(request->format, buffer, capacity, length);
}

CAMLprim value papikit_ml_doctor(value format) {
    text_request request = text_request_for(NULL, format, Val_false);
    return papikit_ml_text(write_diagnosis, &request, "Papi.Machine.doctor");
}

/* ---- Clocks ---------------------------------------------------------------------------------- */

CAMLprim value papikit_ml_real_ns(value unit UNUSED) {
    return caml_copy_int64(papikit_real_ns());
}

CAMLprim value papikit_ml_thread_cpu_ns(value unit UNUSED) {
    return caml_copy_int64(papikit_thread_cpu_ns());
}

CAMLprim value papikit_ml_process_cpu_ns(value unit UNUSED) {
    return caml_copy_int64(papikit_process_cpu_ns());
}
