/* A library with a region of its own, for Python to call. */
#include "workload.h"

#include <papikit.h>

void solve(int pages) {
    papikit_region_begin("library");
    touch_pages(pages);
    papikit_region_end("library");
}
