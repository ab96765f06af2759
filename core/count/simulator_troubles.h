/* Where the simulator ran the program otherwise than it runs natively. */
#ifndef PK_SIMULATOR_TROUBLES_H
#define PK_SIMULATOR_TROUBLES_H

#include "../result/result.h"
#include "../simulator/protocol.h"

/* Those that this process had between two readings of papikit_real_ns(), or that still held then.
 * None if it is not simulated. */
PK_INTERNAL sim_troubles pk_simulator_troubles(int64_t began_ns, int64_t ended_ns,
                                               bool has_children);

PK_INTERNAL void pk_note_simulator_troubles(pk_node *whole, sim_troubles troubles);

/* The sentence of the first note that they would get, or NULL. */
PK_INTERNAL __attribute__((unused)) const char *pk_first_simulator_trouble(pk_arena *arena,
                                                                           sim_troubles troubles);

#endif
