/* The process-wide locks. */
#include "base.h"

#include <pthread.h>

static pthread_mutex_t locks[PK_LOCK_COUNT] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                               PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                                               PTHREAD_MUTEX_INITIALIZER};

void pk_lock(pk_lock_name name) {
    pthread_mutex_lock(&locks[name]);
}

void pk_unlock(pk_lock_name name) {
    pthread_mutex_unlock(&locks[name]);
}
