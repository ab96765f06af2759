/* Saves the regions when the process exits. */
#include "regions.h"

#include <stdio.h>

/* There is no caller to tell of a failure, and the user did ask for the file. */
__attribute__((destructor)) static void save_regions_at_exit(void) {
    pk_calipers_thread_exits();
    pk_region_outputs outputs = pk_regions_outputs();
    papikit_result *result = NULL;
    if (!outputs.requested && !outputs.spool)
        return;
    int32_t status = papikit_regions_result(0, &result);
    if (!status && outputs.spool)
        papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.spool);
    if (outputs.requested &&
        (status || papikit_result_save(result, PAPIKIT_FORMAT_JSON, outputs.requested)))
        fprintf(stderr, "papikit: PAPIKIT_OUTPUT: %s\n", papikit_error_message());
    papikit_result_free(result);
}
