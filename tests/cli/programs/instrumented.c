/* A program with calipers, regions, a set and raw libpapi in it. It prints its own counts. */
#include "check.h"

#include <papi.h>
#include <papiex.h>

static void *pass_calipers(void *unused) {
    for (int pass = 0; pass < 3; pass++) {
        papiex_start(1, "first");
        touch_pages(100);
        papiex_start(2, NULL);
        touch_pages(200);
        papiex_stop(1);
        papiex_accum(2);
        touch_pages(400);
        papiex_stop(2);
    }
    return unused;
}

int main(int argc, char **argv) {
    touch_pages(1);
    pass_calipers(NULL);
    join(spawn(pass_calipers, NULL));
    papiex_stop(0);

    papikit_region_begin("solve");
    touch_pages(500);
    int raw = PAPI_NULL;
    long long count = -1;
    if (argc > 1 && strcmp(argv[1], "libpapi") == 0) {
        EQUAL(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
        CHECK(!PAPI_create_eventset(&raw) && !PAPI_add_named_event(raw, "perf::PAGE-FAULTS"));
        EQUAL(PAPI_start(raw), PAPI_OK);
        touch_pages(700);
        EQUAL(PAPI_stop(raw, &count), PAPI_OK);
    }
    papikit_region_end("solve");
    printf("%" PRId64 " %lld\n", count_touching(open_set("PAGE_FAULTS"), 1000), count);
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        abort();
    return 0;
}
