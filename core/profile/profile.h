/* Profiles: where in a program its events happen. */
#ifndef PK_PROFILE_H
#define PK_PROFILE_H

#include "../count/count.h"
#include "../result/result.h"

typedef struct pk_recording {
    pk_counter counter;
    pk_reading total;
    int64_t period, lost, elapsed_ns;
    uintptr_t *addresses; /* the caller frees them */
    size_t count;
    papikit_symbolizer symbolizer;
    void *context;
} pk_recording;

PK_INTERNAL int32_t pk_hotspots_finish(pk_recording *recording);

#endif
