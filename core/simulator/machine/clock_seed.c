/* Under the counting clock, the 16 bytes of AT_RANDOM are the same in every run.
 *
 * From them Go takes the place of its heap and the seeds of its maps, which would move the count of
 * a benchmark by 1% or more. getrandom and /dev/urandom stay random. */
#include "machine.h"

enum { RANDOM_BYTES_KEY = 25 }; /* AT_RANDOM */

uint64_t program_seed;

void fix_random_seed(void) {
    if (!has_clock())
        return;
    /* Each program of a run has its own, so that they do not all choose the same temporary name. */
    uint64_t number = __atomic_add_fetch(&table->clock.programs, 1, __ATOMIC_SEQ_CST);
    program_seed = number * 0x9e3779b97f4a7c15;
    const uint64_t seed[2] = {program_seed, ~number * 0x9e3779b97f4a7c15};
    for (const UWord *pair = VG_(client_auxv); *pair; pair += 2)
        if (pair[0] == RANDOM_BYTES_KEY)
            VG_(memcpy)((void *)pair[1], seed, sizeof seed);
}
