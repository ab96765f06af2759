/* The kernel sends SIGXFSZ and SIGPIPE to the thread that wrote. So that thread blocks the signal,
 * and takes it off its queue before unblocking it. */
#include "signals.h"

#include <errno.h>
#include <pthread.h>

static sigset_t set_of_signal(int number) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static bool signal_is_pending(int number) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, number);
}

pk_muted_signal pk_mute_signal(int number) {
    sigset_t set = set_of_signal(number), before;
    pthread_sigmask(SIG_BLOCK, &set, &before);
    return (pk_muted_signal){number, sigismember(&before, number), signal_is_pending(number)};
}

void pk_unmute_signal(const pk_muted_signal *muted) {
    int error = errno;
    sigset_t set = set_of_signal(muted->number);
    if (!muted->was_pending && signal_is_pending(muted->number))
        TEMP_FAILURE_RETRY(sigtimedwait(&set, NULL, &(struct timespec){0}));
    if (!muted->was_blocked)
        pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    errno = error;
}
