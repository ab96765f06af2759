/* What libpapi knows: event names, components, and the machine. */
#include "libpapi.h"

#include <inttypes.h>
#include <stdio.h>

static int32_t enter_or_explain(void) {
    int32_t status = pk_papi_enter();
    if (status == PAPIKIT_ECLOST)
        return pk_fail(status, "this thread cannot use libpapi after another shut it down");
    if (status)
        return pk_fail(status, "libpapi could not start: %s", papikit_status_description(status));
    return PAPIKIT_OK;
}

static bool is_enabled(const PAPI_component_info_t *component) {
    return !component->disabled || component->disabled == PAPIKIT_EDELAY_INIT ||
           component->disabled == PAPIKIT_PARTIAL;
}

const PAPI_event_info_t *pk_papi_event_info(int code) {
    static PAPI_event_info_t info;
    return PAPI_get_event_info(code, &info) == PAPI_OK ? &info : NULL;
}

bool pk_papi_is_cpu(int component) {
    const PAPI_component_info_t *info = PAPI_get_component_info(component);
    return info && strcmp(info->name, "perf_event") == 0;
}

int pk_papi_event_code(const pk_event *event, int32_t modes, int *code) {
    if (pk_is_preset(event)) {
        *code = (int)(PAPI_PRESET_MASK | (unsigned)(event->code - 1));
        return PAPI_OK;
    }
    char name[PK_MAX_EVENT_NAME + 32];
    if (event->code) {
        snprintf(name, sizeof name, "perf::%s", papikit_event_name(event->code));
        for (char *at = name; (at = strchr(at, '_'));)
            *at = '-';
    } else if (event->family == PK_GENERIC_EVENT) {
        snprintf(name, sizeof name, "perf::%s", pk_generic_of(event->type, event->config)->name);
    } else if (event->family == PK_RAW_EVENT) {
        snprintf(name, sizeof name, "perf_raw::r%04" PRIx64, event->config);
    } else {
        snprintf(name, sizeof name, "%s", event->native);
    }
    /* libpapi accepts a bare :k but then counts nothing, so give both modes a value. */
    if (modes)
        snprintf(name + strlen(name), sizeof name - strlen(name), ":u=%d:k=%d",
                 !!(modes & PAPIKIT_DOMAIN_USER), !!(modes & PAPIKIT_DOMAIN_KERNEL));
    return PAPI_event_name_to_code(name, code);
}

const char *pk_papi_disabled_component(const char *native) {
    const char *end = strstr(native, ":::");
    for (int i = 0; end && i < PAPI_num_components(); i++) {
        const PAPI_component_info_t *component = PAPI_get_component_info(i);
        if (!is_enabled(component) &&
            pk_span_is((pk_span){native, (size_t)(end - native)}, component->name))
            return pk_lasting("libpapi's %s component is disabled: %s", component->name,
                              pk_shown(component->disabled_reason).text);
    }
    return NULL;
}

int32_t pk_papi_find_native(pk_event *event) {
    PK_NEED_LARGE_STACK(pk_papi_find_native, event);
    const char *name = event->native;
    int32_t status = enter_or_explain();
    if (status)
        return status;
    int code = 0;
    event->description = "";
    if (PAPI_event_name_to_code(name, &code) == PAPI_OK) {
        const PAPI_event_info_t *info = pk_papi_event_info(code);
        if (info)
            event->description = pk_lasting("%s", pk_shown(info->long_descr).text);
        int component = PAPI_get_event_component(code);
        if (component >= 0 && !pk_papi_is_cpu(component))
            pk_describe_component_event(event, info, component);
    } else if (!pk_papi_disabled_component(name)) {
        status = PAPIKIT_ENOEVNT;
    }
    pk_papi_leave();
    return status;
}

bool pk_papi_defines_preset(const pk_event *event) {
    PK_NEED_LARGE_STACK(pk_papi_defines_preset, event);
    int code = 0;
    if (pk_papi_enter())
        return false;
    pk_papi_event_code(event, 0, &code);
    const PAPI_event_info_t *info = pk_papi_event_info(code);
    bool defined = info && info->count > 0;
    pk_papi_leave();
    return defined;
}

const char *pk_papi_cpu_trouble(void) {
    PK_NEED_LARGE_STACK(pk_papi_cpu_trouble);
    if (enter_or_explain())
        return pk_lasting("%s", papikit_error_message());
    const PAPI_component_info_t *component =
        PAPI_get_component_info(PAPI_get_component_index("perf_event"));
    const char *trouble = NULL;
    if (!component)
        trouble = "libpapi was built without its perf_event component";
    else if (!is_enabled(component))
        trouble = pk_lasting("%s", pk_shown(component->disabled_reason).text);
    pk_papi_leave();
    return trouble;
}

/* Like pk_papi_enter, but fails, without the lock, if there is no such component. */
static int32_t enter_component(size_t index, const PAPI_component_info_t **component) {
    int32_t status = enter_or_explain();
    if (status)
        return status;
    size_t count = (size_t)PAPI_num_components();
    *component = index < count ? PAPI_get_component_info((int)index) : NULL;
    if (*component)
        return PAPIKIT_OK;
    pk_papi_leave();
    return pk_past_end(index, count);
}

int32_t pk_papi_component(size_t index, papikit_component_info *info) {
    PK_NEED_LARGE_STACK(pk_papi_component, index, info);
    const PAPI_component_info_t *component;
    int32_t status = enter_component(index, &component);
    if (status)
        return status;
    /* A component that delays its init learns whether it works when first asked for events. */
    int first = (int)PAPI_NATIVE_MASK;
    if (component->disabled == PAPIKIT_EDELAY_INIT)
        PAPI_enum_cmp_event(&first, PAPI_ENUM_FIRST, (int)index);
    const char *reason = *component->disabled_reason ? component->disabled_reason : "disabled";
    info->counters = is_enabled(component) ? component->num_cntrs : 0;
    info->name = pk_lasting("%s", component->name);
    info->description = pk_lasting("%s", pk_shown(component->description).text);
    info->disabled_reason = is_enabled(component) ? "" : pk_lasting("%s", pk_shown(reason).text);
    pk_papi_leave();
    return PAPIKIT_OK;
}

int32_t pk_papi_component_events(size_t index, pk_text *names) {
    PK_NEED_LARGE_STACK(pk_papi_component_events, index, names);
    const PAPI_component_info_t *component;
    int32_t status = enter_component(index, &component);
    if (status)
        return status;
    int code = (int)PAPI_NATIVE_MASK;
    for (int step = PAPI_ENUM_FIRST;
         is_enabled(component) && PAPI_enum_cmp_event(&code, step, (int)index) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        const PAPI_event_info_t *info = pk_papi_event_info(code);
        if (info) {
            pk_text_add_printable(names, info->symbol);
            pk_text_add(names, "\n");
        }
    }
    pk_papi_leave();
    return PAPIKIT_OK;
}

int32_t pk_papi_machine(papikit_machine_info *info) {
    PK_NEED_LARGE_STACK(pk_papi_machine, info);
    int32_t status = enter_or_explain();
    if (status)
        return status;
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    unsigned version = (unsigned)PAPI_get_opt(PAPI_LIB_VERSION, NULL);
    info->cpus = hardware->totalcpus;
    info->sockets = hardware->sockets;
    info->cores_per_socket = hardware->cores;
    info->threads_per_core = hardware->threads;
    info->max_mhz = hardware->cpu_max_mhz;
    info->virtualized = hardware->virtualized != 0;
    info->components = PAPI_num_components();
    info->vendor = pk_lasting("%s", pk_shown(hardware->vendor_string).text);
    info->model = pk_lasting("%s", pk_shown(hardware->model_string).text);
    info->libpapi_version = pk_lasting("%u.%u.%u", PAPI_VERSION_MAJOR(version),
                                       PAPI_VERSION_MINOR(version), PAPI_VERSION_REVISION(version));
    pk_papi_leave();
    return PAPIKIT_OK;
}
