/* Questions about one node. */
#include "../base/events.h"
#include "result.h"

int pk_position_of(const pk_node *node, const char *event) {
    for (uint32_t i = 0; i < node->values.count; i++)
        if (strcmp(PK_AT(const pk_stored_value, node->values, i).shared->event, event) == 0)
            return (int)i;
    return -1;
}

int pk_find_event(const pk_node *node, const char *spelling) {
    int exact = pk_position_of(node, spelling);
    if (exact >= 0)
        return exact;
    PK_EACH_VALUE (value, node)
        if (pk_spells(spelling, value.event))
            return (int)value_index;
    return -1;
}

pk_value pk_value_called(const pk_node *node, const char *event) {
    int position = pk_position_of(node, event);
    return position < 0 ? (pk_value){.count = PK_ABSENT, .self = PK_ABSENT, .gc = PK_ABSENT}
                        : pk_value_at(node, (size_t)position);
}

bool pk_has_simulated_counts(const pk_node *node) {
    PK_EACH_VALUE (value, node)
        if (value.source == PAPIKIT_SOURCE_VALGRIND)
            return true;
    PK_EACH_NODE (region, node->regions)
        if (pk_has_simulated_counts(region))
            return true;
    return false;
}

bool pk_is_blank(const pk_node *region) {
    if (region->calls != 0 || pk_or(region->elapsed_ns, 0) != 0)
        return false;
    /* A region that few of the runs entered has medians of zero, but its samples count. */
    PK_EACH_VALUE (value, region)
        if (value.samples.count)
            return false;
    return true;
}

void pk_extend_path(pk_text *path, size_t parent_length, const char *name) {
    path->length = parent_length;
    pk_text_add(path, parent_length ? "/" : "");
    pk_text_add(path, strcmp(name, "*") == 0 ? "\\" : "");
    for (; *name; name++) {
        if (*name == '/' || *name == '\\')
            pk_text_add(path, "\\");
        pk_text_append(path, name, 1);
    }
}

const char *pk_path_below(pk_arena *arena, const char *parent_path, const char *name) {
    pk_text path = {0};
    pk_text_add(&path, parent_path);
    pk_extend_path(&path, path.length, name);
    return pk_intern_text(arena, &path);
}

bool pk_is_time(const char *event) {
    pk_span name = {event, strcspn(event, ":")};
    return pk_span_is(name, "TASK_CLOCK") || pk_span_is(name, "CPU_CLOCK");
}

bool pk_is_complete(const pk_node *node) {
    const pk_facts *facts = pk_facts_of(pk_whole_of(node));
    return !facts->gaps.count && facts->complete != 0;
}

const char *pk_setting_in(pk_list settings, const char *name) {
    PK_EACH (const pk_setting, setting, settings)
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    return NULL;
}

const char *pk_scope_words(const pk_node *node) {
    if (pk_scope_of(node) == PAPIKIT_SCOPE_PROCESS && pk_facts_of(node)->descendants > 0)
        return "process with descendants";
    return papikit_scope_name(pk_scope_of(node));
}
