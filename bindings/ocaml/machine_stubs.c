/* Events, components, the machine and its clocks. */
#include "stubs.h"

CAMLprim value papikit_ml_version(value unit UNUSED) {
    return caml_copy_string(papikit_version());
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
    CAMLparam0();
    CAMLlocal1(record);
    const char *name = String_val(caller);
    papikit_options chosen = papikit_ml_options(options, name);
    papikit_event_info info = {.size = sizeof info};
    check(papikit_event_describe(c_string(event, name), &chosen, &info), name);
    record = caml_alloc_tuple(8);
    Store_field(record, 0, caml_copy_string(info.name));
    Store_field(record, 1, papikit_ml_int_option(info.event ? info.event : -1));
    Store_field(record, 2, caml_copy_string(info.description));
    Store_field(record, 3,
                caml_callback(*caml_named_value("papikit.status"), Val_int(info.status)));
    Store_field(record, 4, caml_copy_string(info.reason));
    Store_field(record, 5, papikit_ml_tag_option(SOURCES, info.source));
    Store_field(record, 6, papikit_ml_tag_option(DOMAINS, info.domain));
    Store_field(record, 7, papikit_ml_tag(QUALITIES, info.quality));
    CAMLreturn(record);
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

CAMLprim value papikit_ml_machine(value unit UNUSED) {
    CAMLparam0();
    CAMLlocal1(record);
    papikit_machine_info info = describe_machine("Papi.Machine.info");
    record = caml_alloc_tuple(11);
    Store_field(record, 0, caml_copy_string(info.vendor));
    Store_field(record, 1, caml_copy_string(info.model));
    Store_field(record, 2, Val_int(info.cpus));
    Store_field(record, 3, Val_int(info.sockets));
    Store_field(record, 4, Val_int(info.cores_per_socket));
    Store_field(record, 5, Val_int(info.threads_per_core));
    Store_field(record, 6, Val_int(info.max_mhz));
    Store_field(record, 7, Val_bool(info.virtualized));
    Store_field(record, 8, Val_int(info.hardware_counters));
    Store_field(record, 9,
                info.paranoid == INT32_MIN ? Val_none : caml_alloc_some(Val_int(info.paranoid)));
    Store_field(record, 10, caml_copy_string(info.libpapi_version));
    CAMLreturn(record);
}

static value copy_component(const papikit_component_info *info, int32_t index) {
    CAMLparam0();
    CAMLlocal1(record);
    record = caml_alloc_tuple(5);
    Store_field(record, 0, Val_int(index));
    Store_field(record, 1, caml_copy_string(info->name));
    Store_field(record, 2, caml_copy_string(info->description));
    Store_field(record, 3, Val_int(info->counters));
    if (*info->disabled_reason)
        Store_field(record, 4, caml_alloc_some(caml_copy_string(info->disabled_reason)));
    else
        Store_field(record, 4, Val_none);
    CAMLreturn(record);
}

CAMLprim value papikit_ml_components(value unit UNUSED) {
    CAMLparam0();
    CAMLlocal1(components);
    const char *caller = "Papi.Component.all";
    int32_t count = describe_machine(caller).components;
    components = caml_alloc((mlsize_t)count, 0);
    for (int32_t i = 0; i < count; i++) {
        papikit_component_info info = {.size = sizeof info};
        check(papikit_component_describe((uint64_t)i, &info), caller);
        Store_field(components, i, copy_component(&info, i));
    }
    CAMLreturn(components);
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
