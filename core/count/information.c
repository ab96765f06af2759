/* Describing events, components and the machine. */
#include "count.h"

#include <string.h>

int32_t papikit_event_describe(const char *name, const papikit_options *options,
                               papikit_event_info *info) {
    if (!name)
        return pk_null_argument();
    papikit_options checked;
    int32_t status = pk_read_options(options, &checked);
    if (status)
        return status;
    const pk_event *event;
    status = pk_resolve_event((pk_span){name, strlen(name)}, &event);
    if (status)
        return status;
    pk_counter counter = pk_request(event, checked.domain);
    pk_target target = pk_target_of(&checked);
    status = pk_meter_try(pk_this_thread(), &target, &counter, 1);
    if (status)
        return status;
    bool is_counted_here = !counter.status && counter.source != PAPIKIT_SOURCE_VALGRIND;
    papikit_event_info ours = {
        .event = event->code,
        .status = counter.status,
        .source = counter.source,
        .domain = counter.domain,
        .quality = counter.quality,
        .name = event->name,
        .description = event->description,
        .reason = counter.status ? counter.reason : "",
        .definition = is_counted_here ? pk_definition_of(event) : "",
        .caveat = is_counted_here && counter.quality != PAPIKIT_QUALITY_EXACT && counter.reason
                      ? counter.reason
                      : ""};
    return pk_struct_out(info, &ours, sizeof ours);
}

int32_t papikit_component_describe(uint64_t index, papikit_component_info *info) {
    papikit_component_info ours = {0};
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    status = pk_papi_component(index, &ours);
    if (status)
        return status;
    return pk_struct_out(info, &ours, sizeof ours);
}

int32_t papikit_component_events(uint64_t index, char *buffer, uint64_t capacity,
                                 uint64_t *length) {
    pk_text names = {0};
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    status = pk_papi_component_events(index, &names);
    if (status)
        return status;
    return pk_text_deliver(&names, buffer, capacity, length);
}

int32_t papikit_machine_describe(papikit_machine_info *info) {
    papikit_machine_info ours = {.hardware_counters = pk_hardware_counters(),
                                 .paranoid = pk_probe_kernel().paranoid};
    int32_t status = pk_watch_thread();
    if (status)
        return status;
    status = pk_papi_machine(&ours);
    if (status)
        return status;
    return pk_struct_out(info, &ours, sizeof ours);
}
