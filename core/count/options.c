/* Checking what a caller asks to count. */
#include "count.h"

#include <stdlib.h>

int32_t pk_read_options(const papikit_options *given, papikit_options *options) {
    int32_t status = pk_struct_in(options, sizeof *options, given);
    if (status)
        return status;
    options->size = sizeof *options;
    if (options->flags & ~(uint32_t)(PAPIKIT_SKIP_UNAVAILABLE | PAPIKIT_MULTIPLEX |
                                     PAPIKIT_SPLIT_GC | PAPIKIT_DESCENDANTS))
        return pk_fail(PAPIKIT_EINVAL, "the options have unknown flags: %#x", options->flags);
    if (!*papikit_scope_name(options->scope))
        return pk_fail(PAPIKIT_EINVAL, "%d is not a scope", options->scope);
    if (!*papikit_domain_name(options->domain))
        return pk_fail(PAPIKIT_EINVAL_DOM, "%d is not a domain", options->domain);
    if (options->pid < 0 || options->pid > INT32_MAX)
        return pk_fail(PAPIKIT_EINVAL, "%lld is not a pid", (long long)options->pid);
    bool elsewhere = options->pid || options->scope == PAPIKIT_SCOPE_COMMAND;
    if (options->pid && options->scope == PAPIKIT_SCOPE_COMMAND)
        return pk_fail(PAPIKIT_ECOMBO, "the command scope takes no pid");
    if (elsewhere && options->flags & PAPIKIT_SPLIT_GC)
        return pk_fail(PAPIKIT_ECOMBO, "another process's collector cannot be told apart");
    if (!options->scope)
        options->scope = options->pid ? PAPIKIT_SCOPE_PROCESS : PAPIKIT_SCOPE_THREAD;
    if (options->flags & PAPIKIT_DESCENDANTS && options->scope != PAPIKIT_SCOPE_PROCESS)
        return pk_fail(PAPIKIT_ECOMBO, "descendants need the scope process, not %s",
                       papikit_scope_name(options->scope));
    return PAPIKIT_OK;
}

pk_target pk_target_of(const papikit_options *options) {
    return (pk_target){.scope = options->scope,
                       .pid = (pid_t)options->pid,
                       .descendants = options->flags & PAPIKIT_DESCENDANTS,
                       .multiplex = options->flags & PAPIKIT_MULTIPLEX};
}

pk_counter pk_request(const pk_event *event, int32_t domain) {
    return (pk_counter){.event = event, .asked = event->domain ? event->domain : domain};
}

static bool names_any(const char *events) {
    pk_span first;
    return pk_next_item(&events, &first);
}

const char *pk_chosen_events(const char *events) {
    if (names_any(events))
        return events;
    events = getenv("PAPIKIT_EVENTS");
    return names_any(events) ? events : NULL;
}
