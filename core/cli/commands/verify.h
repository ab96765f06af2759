/* Work whose cost is known, for `papikit doctor --verify`. */
#ifndef VERIFY_H
#define VERIFY_H

#include "commands.h"

typedef struct known_cost {
    const char *event; /* NULL after the last */
    double each_iteration;
} known_cost;

typedef struct known_work {
    const char *name;
    void (*run)(int64_t iterations);
    int64_t iterations;
    int tolerance_percent;
    known_cost costs[17];
} known_work;

const known_work *known_work_at(size_t index); /* NULL past the end */
bool can_run_here(const known_work *work);

#endif
