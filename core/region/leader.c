/* The copy of the core that this one forwards its regions to. */
#include "leader.h"

#include <string.h>

enum { NOTE_OF_REGION_CALLS = 1 }; /* A table that is not a longer pk_region_calls needs another. */

static const pk_region_calls *leaders_calls;

const pk_region_calls *pk_leader(void) {
    return leaders_calls;
}

void pk_follow_leader(const pk_region_calls *calls) {
    leaders_calls = calls;
}

int32_t pk_relayed(int32_t status) {
    return status ? pk_fail(status, "%s", leaders_calls->error_message()) : PAPIKIT_OK;
}

static pk_calls_place place_in_notes(const char *notes, size_t size, size_t alignment) {
    size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t content = (at + sizeof *note + note->n_namesz + mask) & ~mask;
        at = (content + note->n_descsz + mask) & ~mask;
        if (at > size || note->n_type != NOTE_OF_REGION_CALLS ||
            note->n_namesz != sizeof "papikit" || note->n_descsz != sizeof(int32_t) ||
            memcmp(note + 1, "papikit", sizeof "papikit") != 0)
            continue;
        return (pk_calls_place)(notes + content + *(const int32_t *)(notes + content));
    }
    return NULL;
}

pk_calls_place pk_place_of_calls(const struct dl_phdr_info *object) {
    pk_calls_place place = NULL;
    for (size_t i = 0; !place && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            place = place_in_notes(start, segment->p_memsz, segment->p_align);
    }
    return place;
}
