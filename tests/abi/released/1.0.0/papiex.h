/* Calipers: numbered stretches of a program that `papiex` and `papikit stat` report separately.
 * Outside those commands the calls do nothing. Build with `papiex-config --cflags --libs`. */
#ifndef PAPIEX_H
#define PAPIEX_H

#include "papikit.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Starts the calling thread's caliper `point`, from 1 to 256. Calipers may nest and overlap.
 * `label` names it in the report, and may be NULL. */
PAPIKIT_API void papiex_start(int point, const char *label);

/* Stops the caliper and adds this pass to its counts. */
PAPIKIT_API void papiex_stop(int point);

/* Adds the pass so far to the caliper's counts, and leaves it running. */
PAPIKIT_API void papiex_accum(int point);

#ifdef __cplusplus
}
#endif

#endif
