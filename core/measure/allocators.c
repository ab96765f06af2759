/* Telling the simulator what has a fixed price in a baseline: see core/simulator/excess.c. */
#include "../source/simulator/simulation.h"
#include "sampler.h"

#include <dlfcn.h>
#include <stdlib.h>

void papikit_allocator_declare(uint64_t address, int32_t role) {
    static const uint32_t roles[] = {[PAPIKIT_ALLOCATES] = SIM_ALLOCATES,
                                     [PAPIKIT_FREES] = SIM_FREES,
                                     [PAPIKIT_RESIZES] = SIM_RESIZES,
                                     [PAPIKIT_ALLOCATES_ZEROED] = SIM_ALLOCATES_ZEROED,
                                     [PAPIKIT_WRITE_BARRIER] = SIM_WRITE_BARRIER};
    if (address && (uint32_t)role < PK_COUNT(roles))
        pk_valgrind_request(SIM_REQUEST_ALLOCATOR, &(sim_allocator){address, roles[role]});
}

static __attribute__((noinline)) int64_t priced_cost(papikit_work work, void *context) {
    int64_t before = pk_priced_instructions();
    work(context);
    return pk_priced_instructions() - before;
}

/* A hit and a miss end differently in each build, so the price that makes them equal is measured.
 */
void papikit_lookup_table_declare(const void *table, uint64_t entries, uint64_t entry_bytes,
                                  papikit_work look_up, void *key) {
    sim_lookup_table declared = {(uintptr_t)table, entries, entry_bytes, .is_trial = true};
    if (!table || !look_up || pk_valgrind_request(SIM_REQUEST_LOOKUP_TABLE, &declared) != SIM_OK)
        return;
    int64_t miss = priced_cost(look_up, key);
    declared.price = priced_cost(look_up, key) - miss;
    declared.is_trial = false;
    pk_valgrind_request(SIM_REQUEST_LOOKUP_TABLE, &declared);
}

/* In an executable that is not position-independent, a function's address is a stub that only the
 * executable's own calls go through. */
static void declare_c_allocator(const char *name, uintptr_t address, int32_t role) {
    papikit_allocator_declare(address, role);
    papikit_allocator_declare((uintptr_t)dlsym(RTLD_NEXT, name), role);
}

void pk_declare_c_allocators(void) {
    declare_c_allocator("malloc", (uintptr_t)malloc, PAPIKIT_ALLOCATES);
    declare_c_allocator("aligned_alloc", (uintptr_t)aligned_alloc, PAPIKIT_ALLOCATES);
    declare_c_allocator("posix_memalign", (uintptr_t)posix_memalign, PAPIKIT_ALLOCATES);
    declare_c_allocator("calloc", (uintptr_t)calloc, PAPIKIT_ALLOCATES_ZEROED);
    declare_c_allocator("realloc", (uintptr_t)realloc, PAPIKIT_RESIZES);
    declare_c_allocator("free", (uintptr_t)free, PAPIKIT_FREES);
}
