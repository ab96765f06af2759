/* For the guest: the instructions inside an empty start and stop, over many tries. */
#include "../support/check.h"

#include <papi.h>

int main(void) {
    papikit_set set = open_set("TOT_INS");
    int64_t ours = 0, least = INT64_MAX, most = 0;
    for (int i = 0; i < 100; i++) {
        papikit_set_start(set);
        papikit_set_stop(set, &ours, 1);
        least = ours < least ? ours : least;
        most = ours > most ? ours : most;
    }
    int raw = PAPI_NULL;
    long long theirs = 0;
    CHECK(PAPI_create_eventset(&raw) == PAPI_OK && PAPI_add_event(raw, PAPI_TOT_INS) == PAPI_OK);
    for (int i = 0; i < 2; i++) {
        PAPI_start(raw);
        PAPI_stop(raw, &theirs);
    }
    printf("%" PRId64 " %" PRId64 " %lld\n", least, most, theirs);
    return 0;
}
