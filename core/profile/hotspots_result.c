/* A recording of hotspots as a result. */
#include "profile.h"

#include <stdlib.h>

static void describe_recording(pk_node *whole, pk_recording *recording) {
    papikit_value counted = pk_value_of(&recording->counter, &recording->total);
    pk_value value = pk_value_from(&counted, false);
    pk_add_value(whole, &value);
    whole->elapsed_ns = recording->elapsed_ns;
    pk_edit_facts(whole)->period = recording->period;
    pk_edit_facts(whole)->lost_samples = recording->lost;
    pk_name_hotspots(whole, recording);
}

int32_t papikit_hotspots_stop(papikit_result **result) {
    if (result)
        *result = NULL;
    pk_recording recording;
    int32_t status = pk_hotspots_finish(&recording);
    if (status)
        return status;
    pk_node *whole = result ? pk_begin_result(PAPIKIT_SCOPE_THREAD) : NULL;
    if (whole)
        describe_recording(whole, &recording);
    free(recording.addresses);
    return result ? pk_finish_result(whole, result) : PAPIKIT_OK;
}
