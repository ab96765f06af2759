/* Finding the leader among the copies of the core, at load. An embedded copy exports no symbol, so
 * each has an ELF note that leads to its place for a table of calls. Only the leader fills it. */
#include "../include/papiex.h"
#include "regions.h"

#include <dlfcn.h>

/* Not static, so that link-time optimisation keeps the name that the note uses. */
__attribute__((visibility("hidden"), used)) const pk_region_calls *papikit_offered_region_calls;

/* The sizes of the name and the content, the type, the name, and the distance to that variable. */
__asm__(".pushsection .note.papikit, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 4, 1\n"
        ".asciz \"papikit\"\n"
        ".long papikit_offered_region_calls - .\n"
        ".popsection");

static const pk_region_calls own_region_calls = {.size = sizeof own_region_calls,
                                                 .error_message = papikit_error_message,
                                                 .begin = papikit_region_begin,
                                                 .end = papikit_region_end,
                                                 .pause = papikit_region_pause,
                                                 .discard = papikit_region_discard,
                                                 .end_waited = pk_end_waited_call,
                                                 .park = pk_park_call,
                                                 .resume = pk_resume_call,
                                                 .depth = papikit_region_depth,
                                                 .name = papikit_region_name,
                                                 .configure = papikit_regions_configure,
                                                 .result = pk_regions_as_json,
                                                 .caliper_start = papiex_start,
                                                 .caliper_stop = papiex_stop,
                                                 .caliper_accum = papiex_accum,
                                                 .add_note = papikit_regions_add_note};

typedef struct found_leader {
    const pk_region_calls *calls;
    const char *object;
} found_leader;

static int look_for_leader(struct dl_phdr_info *object, size_t size, void *context) {
    found_leader *found = context;
    (void)size;
    pk_calls_place place = pk_place_of_calls(object);
    found->calls = place ? *place : NULL;
    found->object = object->dlpi_name;
    return found->calls != NULL;
}

/* The loader runs constructors one at a time, so two copies cannot both find no leader. */
PK_AT_LOAD void elect_leader(void) {
    found_leader found = {0};
    dl_iterate_phdr(look_for_leader, &found);
    if (!found.calls) {
        papikit_offered_region_calls = &own_region_calls;
        return;
    }
    if (*found.object)
        dlopen(found.object, RTLD_LAZY | RTLD_NOLOAD); /* Keeps it from being unloaded. */
    pk_follow_leader(found.calls);
}
