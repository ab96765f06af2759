/* Two first-level caches over a last-level one. Each replaces its least recently used line, and
 * allocates on a write. The sizes are fixed, so that counts are the same on every machine. */
#include "../profile/profile.h"

enum { FIRST_WAYS = 8, FIRST_SETS = (32 << 10) / LINE_BYTES / FIRST_WAYS };
enum { LAST_WAYS = 16, LAST_SETS = (8 << 20) / LINE_BYTES / LAST_WAYS };

/* A set holds line numbers, the most recently used first. */
typedef UWord first_level[FIRST_SETS][FIRST_WAYS];
static _Alignas(LINE_BYTES) first_level code_cache, data_cache;
static _Alignas(LINE_BYTES) UWord last_cache[LAST_SETS][LAST_WAYS];

/* Puts the line first in its set. Returns whether it was absent. */
static inline bool bring_to_front(UWord *set, int ways, UWord line) {
    UWord carried = line;
    for (int way = 0; way < ways; way++) {
        UWord displaced = set[way];
        set[way] = carried;
        if (displaced == line)
            return false;
        carried = displaced;
    }
    return true;
}

/* An access that spans lines is at most one miss at each level. */
__attribute__((noinline)) static void look_up(first_level cache, UWord first, UWord last,
                                              enum sim_cost first_miss, enum sim_cost last_miss) {
    bool missed = false;
    for (UWord line = first; line <= last; line++)
        missed |= bring_to_front(cache[line % FIRST_SETS], FIRST_WAYS, line);
    if (!missed)
        return;
    count_modelled(first_miss, true);
    missed = false;
    for (UWord line = first; line <= last; line++)
        missed |= bring_to_front(last_cache[line % LAST_SETS], LAST_WAYS, line);
    count_modelled(last_miss, missed);
}

static inline void touch(first_level cache, Addr address, UWord size, enum sim_cost first_miss,
                         enum sim_cost last_miss) {
    UWord first = address / LINE_BYTES, last = (address + size - 1) / LINE_BYTES;
    UWord *set = cache[first % FIRST_SETS];
    /* The next line belongs to another set, so an access that spans two fails these tests. */
    if (LIKELY(set[0] == last))
        return;
    if (set[1] != last) {
        look_up(cache, first, last, first_miss, last_miss);
        return;
    }
    set[1] = set[0];
    set[0] = last;
}

void model_fetch(Addr address, UWord size) {
    touch(code_cache, address, size, SIM_L1_FETCH_MISSES, SIM_LAST_FETCH_MISSES);
}

void model_load(Addr address, UWord size) {
    touch(data_cache, address, size, SIM_L1_LOAD_MISSES, SIM_LAST_LOAD_MISSES);
}

void model_store(Addr address, UWord size) {
    touch(data_cache, address, size, SIM_L1_STORE_MISSES, SIM_LAST_STORE_MISSES);
}
