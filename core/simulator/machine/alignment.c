/* Aligning the mappings that Python takes for its arenas.
 *
 * Python frees a block with a few instructions more or less according to where its arena lies
 * across a boundary of its own size. That depends on every earlier mapping, and moves the count of
 * a loop by over 1%. The kernel promises no particular address, so a program cannot object. */
#include "../tool.h"

enum { ARENA_BYTES = 1 << 20 };

/* Valgrind's MapRequest, which its installed headers lack. */
typedef struct map_request {
    enum { AT_FIXED_ADDRESS, NEAR_HINT, ANYWHERE } kind;
    Addr start, length;
} map_request;

/* The linker sends the choice of each mapping's address here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
Addr __real_vgPlain_am_get_advisory(const map_request *request, Bool for_program, Bool *found);

Addr __wrap_vgPlain_am_get_advisory(const map_request *request, Bool for_program, Bool *found) {
    if (for_program && request->kind == ANYWHERE && request->length == ARENA_BYTES) {
        const map_request roomy = {ANYWHERE, 0, 2 * (Addr)ARENA_BYTES};
        Addr start = __real_vgPlain_am_get_advisory(&roomy, for_program, found);
        if (*found)
            return VG_ROUNDUP(start, ARENA_BYTES);
    }
    return __real_vgPlain_am_get_advisory(request, for_program, found);
}
/* NOLINTEND(bugprone-reserved-identifier) */
