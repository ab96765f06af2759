/* The process-wide locks. */
#include "base.h"

#include <pthread.h>

static pthread_mutex_t locks[PK_LOCK_COUNT] = {[0 ... PK_LOCK_COUNT - 1] =
                                                   PTHREAD_MUTEX_INITIALIZER};

/* Cancellation is off while a lock is held: a thread cancelled there would deadlock in its own exit
 * handlers. No cancellation point is reached under the last two locks, so they skip the cost. */
static int cancel_states[PK_LOCK_SETS];

void pk_lock(pk_lock_name name) {
    pthread_mutex_lock(&locks[name]);
    if (name < PK_LOCK_SETS)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_states[name]);
}

void pk_unlock(pk_lock_name name) {
    if (name < PK_LOCK_SETS)
        pthread_setcancelstate(cancel_states[name], NULL);
    pthread_mutex_unlock(&locks[name]);
}

int pk_disable_cancel(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

void pk_restore_cancel(const int *state) {
    pthread_setcancelstate(*state, NULL);
}
