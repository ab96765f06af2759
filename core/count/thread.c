/* Each thread's state. */
#include "count.h"

static _Thread_local pk_thread this_thread;

pk_thread *pk_this_thread(void) {
    pk_thread *thread = &this_thread;
    /* Hides where the pointer came from. Otherwise the compiler would look up thread-local storage
     * again at each use, which is a call in a shared library. */
    __asm__("" : "+r"(thread));
    return thread;
}
