/* The cycles of one line of output, through libpapi's own calls. Nothing here is papikit's. */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>

static void must(int status, const char *step) {
    if (status >= PAPI_OK)
        return;
    fprintf(stderr, "cannot %s: %s\n", step, PAPI_strerror(status));
    exit(1);
}

int main(void) {
    int set = PAPI_NULL;
    long long cycles;
    must(PAPI_library_init(PAPI_VER_CURRENT), "initialise libpapi");
    must(PAPI_create_eventset(&set), "make a set");
    must(PAPI_add_named_event(set, "PAPI_TOT_CYC"), "count cycles");
    must(PAPI_start(set), "start");
    puts("a line of output");
    must(PAPI_stop(set, &cycles), "stop");
    printf("TOT_CYC %lld\n", cycles);
    return 0;
}
