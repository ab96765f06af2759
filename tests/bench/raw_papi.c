/* What raw libpapi costs, for every language's benchmark to set beside its own figures. */
#include <papi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void require(int status, const char *what) {
    if (status >= PAPI_OK)
        return;
    fprintf(stderr, "raw libpapi: %s: %s\n", what, PAPI_strerror(status));
    exit(1);
}

static int make_set(const char *events) {
    int set = PAPI_NULL;
    require(PAPI_library_init(PAPI_VER_CURRENT), "init");
    require(PAPI_create_eventset(&set), "create");
    char list[256], name[300];
    snprintf(list, sizeof list, "%s", events);
    for (char *rest = list, *event; (event = strsep(&rest, ","));) {
        int software = strstr(event, "CLOCK") || strstr(event, "FAULTS");
        snprintf(name, sizeof name, software ? "perf::%s" : "PAPI_%s", event);
        for (char *at = name; software && (at = strchr(at, '_'));)
            *at = '-';
        require(PAPI_add_named_event(set, name), name);
    }
    return set;
}

/* The mean nanoseconds of `what`: "read", "accum" or "start-stop". */
double raw_papi_ns(const char *events, const char *what, int64_t times) {
    long long counts[16] = {0};
    int set = make_set(events), whole = strcmp(what, "start-stop") == 0;
    int (*fetch)(int, long long *) = strcmp(what, "accum") == 0 ? PAPI_accum : PAPI_read;
    require(PAPI_start(set), "start");
    require(whole ? PAPI_stop(set, counts) : fetch(set, counts), what);
    double began = now_ns();
    for (int64_t i = 0; i < times; i++)
        require(whole ? PAPI_start(set) | PAPI_stop(set, counts) : fetch(set, counts), what);
    double spent = now_ns() - began;
    PAPI_stop(set, counts);
    PAPI_cleanup_eventset(set);
    PAPI_destroy_eventset(&set);
    return spent / (double)times;
}
