/* The library's hotspots: where in a program its events happen. */
#ifndef PK_PROFILE_H
#define PK_PROFILE_H

#include "sampled/sampled.h"
#include "simulated/simulated.h"

/* ---- hotspots.c ---- */

typedef struct pk_recording {
    papikit_value total;
    int64_t elapsed_ns;
    pk_symbols *symbols;
    bool is_simulated; /* then it needs no more than `simulated` and the symbolizer */
    pk_simulated_hotspots simulated;
    pk_stack_sampler *sampler; /* for the scope `process`. The rest is for the scope `thread` */
    int64_t period, lost, throttled;
    uintptr_t *addresses;
    size_t count;
    pk_stack_copies stack_copies;
    papikit_symbolizer symbolizer;
    void *context;
} pk_recording;

/* Ends the calling thread's recording. Unless this fails, the caller frees it. */
PK_INTERNAL int32_t pk_hotspots_finish(pk_recording *recording);
PK_INTERNAL void pk_free_recording(pk_recording *recording);

/* Under the simulator, the thread's running hotspots pause for collections. */
PK_INTERNAL void pk_hotspots_leave_out_collector(void);

#endif
