/* An OpenMP team that exists before its regions. Its argument is their scope. */
#include "workload.h"

#include <papikit.h>
#include <string.h>

int main(int argc, char **argv) {
    papikit_options options = {.size = sizeof options};
    if (argc > 1 && strcmp(argv[1], "process") == 0)
        options.scope = PAPIKIT_SCOPE_PROCESS;
#pragma omp parallel num_threads(4)
    touch_pages(1);
    if (papikit_regions_configure("PAGE_FAULTS", &options) != PAPIKIT_OK)
        return 1;
    papikit_region_begin("team");
#pragma omp parallel num_threads(4)
    {
        touch_pages(5000);
        spin(20000);
    }
    papikit_region_end("team");
    return 0;
}
