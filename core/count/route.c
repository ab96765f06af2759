/* The route: which sources are tried, and in what order. */
#include "count.h"

#include <stdlib.h>

bool pk_route_has(const pk_route *route, int32_t source) {
    for (size_t i = 0; i < route->count; i++)
        if (route->sources[i]->id == source)
            return true;
    return false;
}

int32_t pk_read_route(pk_route *route) {
    const pk_route all = {3, {pk_papi_source(), pk_perf_source(), pk_rusage_source()}, false};
    const char *list = getenv("PAPIKIT_SOURCES");
    *route = (pk_route){.restricted = true};
    for (pk_span item; pk_next_item(&list, &item);) {
        size_t i = 0;
        while (i < all.count && !pk_span_is(item, papikit_source_name(all.sources[i]->id)))
            i++;
        if (i == all.count)
            return pk_fail(PAPIKIT_EINVAL,
                           "PAPIKIT_SOURCES is \"%s\": it takes papi, perf and rusage, separated "
                           "by commas (for valgrind, use `papikit stat --simulate`)",
                           pk_shown(getenv("PAPIKIT_SOURCES")).text);
        if (!pk_route_has(route, all.sources[i]->id))
            route->sources[route->count++] = all.sources[i];
    }
    if (!route->count)
        *route = all;
    return PAPIKIT_OK;
}

int32_t papikit_init(void) {
    pk_route route;
    int32_t status = pk_read_route(&route);
    if (status)
        return status;
    return pk_watch_thread();
}
