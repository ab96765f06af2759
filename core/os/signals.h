/* Keeping a failed write from killing the program. */
#ifndef PK_SIGNALS_H
#define PK_SIGNALS_H

#include "../base/base.h"

#include <signal.h>

typedef struct pk_muted_signal {
    int number;
    bool was_blocked, was_pending;
} pk_muted_signal;

/* Until the end of the block, a write by this thread that would raise SIGXFSZ or SIGPIPE only fails
 * with EFBIG or EPIPE. The program's handlers stay as they are. */
#define PK_MUTE_SIGNAL(number)                                                                     \
    __attribute__((cleanup(pk_unmute_signal), unused)) const pk_muted_signal muted_##number =      \
        pk_mute_signal(number)
PK_INTERNAL pk_muted_signal pk_mute_signal(int number);
PK_INTERNAL void pk_unmute_signal(const pk_muted_signal *muted);

#endif
