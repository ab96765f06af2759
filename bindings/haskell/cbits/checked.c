#include "checked.h"

#include <ghcversion.h>
#include <stdlib.h>
#include <string.h>

/* A Haskell module has no initialiser, and every program that uses the library links this file. */
__attribute__((constructor)) static void record_runtime(void) {
    papikit_environment_record("runtime", "GHC " __GLASGOW_HASKELL_FULL_VERSION__);
    papikit_hs_register_allocations();
}

static papikit_hs_failure out_of_memory = {PAPIKIT_ENOMEM, "out of memory"};

papikit_hs_failure *papikit_hs_failure_new(int32_t status) {
    const char *message = papikit_error_message();
    size_t bytes = strlen(message) + 1;
    papikit_hs_failure *failure = malloc(sizeof *failure + bytes);
    if (failure == NULL)
        return &out_of_memory;
    failure->status = status;
    failure->message = memcpy(failure + 1, message, bytes);
    return failure;
}

void papikit_hs_failure_free(papikit_hs_failure *failure) {
    if (failure != &out_of_memory)
        free(failure);
}

void papikit_hs_set_finalize(void *set) {
    papikit_set_destroy((uintptr_t)set);
}

void papikit_hs_result_finalize(void *result) {
    papikit_result_free(result);
}

void papikit_hs_comparison_finalize(void *comparison) {
    papikit_comparison_free(comparison);
}
