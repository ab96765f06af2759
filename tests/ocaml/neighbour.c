/* Other users of libpapi in an OCaml process. Each counts n page faults, or gives a status. */
#include "workload.h"

#include <papi.h>
#include <papikit.h>
#include <string.h>

static int64_t count_with_core(int64_t pages) {
    papikit_set set;
    int64_t count = 0;
    int32_t status = papikit_set_open("PAGE_FAULTS", NULL, &set);
    if (status == PAPIKIT_OK)
        status = papikit_set_start(set);
    touch_pages(pages);
    if (status == PAPIKIT_OK)
        status = papikit_set_stop(set, &count, 1);
    papikit_set_destroy(set);
    return status == PAPIKIT_OK ? count : status;
}

static int64_t count_with_libpapi(int64_t pages) {
    int set = PAPI_NULL;
    long long count = 0;
    if (!PAPI_is_initialized())
        PAPI_library_init(PAPI_VER_CURRENT);
    int status = PAPI_create_eventset(&set);
    if (status == PAPI_OK)
        status = PAPI_add_named_event(set, "perf::PAGE-FAULTS");
    if (status == PAPI_OK)
        status = PAPI_start(set);
    touch_pages(pages);
    if (status == PAPI_OK)
        status = PAPI_stop(set, &count);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    return status == PAPI_OK ? count : status;
}

int64_t workload_run(const char *name, int64_t n) {
    if (strcmp(name, "core") == 0)
        return count_with_core(n);
    if (strcmp(name, "libpapi") == 0)
        return count_with_libpapi(n);
    if (strcmp(name, "PAPI_shutdown") == 0)
        PAPI_shutdown();
    else
        touch_pages(n);
    return 0;
}
