/* A test program: checks each NAME=SIZE of its arguments against its baseline. */
#include "workload.h"

#include <papikit.h>
#include <stdio.h>
#include <string.h>

static long calls, cold_calls;

__attribute__((noinline)) static void varied(long size) {
    for (volatile long step = 0; step < 100 * size; step++) {
    }
    touch_pages(size);
}

__attribute__((noinline)) static void fixed(void) {
    for (volatile long step = 0; step < 1000; step++) {
    }
}

/* Its first calls cost more, as under a runtime that compiles as it goes. */
static void job(void *size) {
    varied(*(long *)size + (calls < cold_calls ? 50 * (cold_calls - calls) : 0));
    fixed();
    calls++;
}

int main(int argc, char **argv) {
    const papikit_baseline_options options = {.size = sizeof options,
                                              .fail_over = getenv("LIMITS")};
    const char *cold = getenv("COLD_CALLS");
    cold_calls = cold ? strtol(cold, NULL, 10) : 0;
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        char *equals = strrchr(argv[i], '=');
        long size = strtol(equals + 1, NULL, 10);
        *equals = '\0';
        calls = 0;
        int32_t status = papikit_check(argv[i], job, &size, NULL, &options);
        printf("%s\n", papikit_status_name(status));
        failures += status != PAPIKIT_OK;
    }
    return failures;
}
