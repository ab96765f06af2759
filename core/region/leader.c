/* The copy of the core that this one forwards its regions to. */
#include "leader.h"

static const pk_region_calls *leaders_calls;

const pk_region_calls *pk_leader(void) {
    return leaders_calls;
}

void pk_follow_leader(const pk_region_calls *calls) {
    leaders_calls = calls;
}

int32_t pk_relayed(int32_t status) {
    return status ? pk_fail(status, "%s", leaders_calls->error_message()) : PAPIKIT_OK;
}
