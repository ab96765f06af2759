#include "workload.h"

#include <stdatomic.h>
#include <string.h>

int64_t workload_run(const char *name, int64_t n) {
    static _Atomic int64_t calls;
    if (strcmp(name, "touch") == 0) {
        touch_pages(n);
    } else if (strcmp(name, "thread") == 0) {
        touch_pages_on_a_thread(n);
    } else if (strcmp(name, "sleep") == 0) {
        sleep_briefly(n);
    } else if (strcmp(name, "loop") == 0) {
        run_loop((uint64_t)n);
    } else if (strcmp(name, "spin") == 0) {
        spin(n);
    } else if (strcmp(name, "walk") == 0) {
        walk(n);
    } else if (strcmp(name, "split") == 0) {
        three_quarters(n);
        one_quarter(n);
    } else if (strcmp(name, "nothing") != 0) {
        return -1;
    }
    return ++calls;
}
