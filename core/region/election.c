/* Finding the leader among the copies of the core, at load. An embedded copy exports no symbol, so
 * each has an ELF note that leads to its place for a table of calls. Only the leader fills it. */
#include "../include/papiex.h"
#include "regions.h"

#include <dlfcn.h>
#include <link.h>

enum { NOTE_OF_REGION_CALLS = 1 }; /* A table that is not a longer pk_region_calls needs another. */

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

/* The calls that the note in a segment leads to. NULL if there is none, or its copy follows. */
static const pk_region_calls *calls_in_notes(const char *notes, size_t size, size_t alignment) {
    size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (content + note->n_descsz + mask) & ~mask;
        if (at > size || note->n_type != NOTE_OF_REGION_CALLS ||
            note->n_namesz != sizeof "papikit" || note->n_descsz != sizeof(int32_t) ||
            memcmp(note + 1, "papikit", sizeof "papikit") != 0)
            continue;
        const char *place = notes + content + *(const int32_t *)(notes + content);
        return *(const pk_region_calls *const *)place;
    }
    return NULL;
}

static int look_for_leader(struct dl_phdr_info *object, size_t size, void *context) {
    found_leader *found = context;
    (void)size;
    for (size_t i = 0; !found->calls && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            found->calls = calls_in_notes(start, segment->p_memsz, segment->p_align);
    }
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
