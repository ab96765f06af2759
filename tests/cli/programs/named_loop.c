/* A library whose one function has the name that NAME is defined as. */
#include "workload.h"

#ifndef NAME
#define NAME loop
#endif

static void NAME(long turns) {
    run_loop((uint64_t)turns);
}

void (*work)(long) = NAME;
