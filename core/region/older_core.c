/* Noticing release 1.0 of the core in this process. It has no note and joins no leader, and an
 * embedded copy exports nothing, so it is known by what it imports. */
#include "leader.h"

#include <string.h>

typedef struct import_names {
    const char *text;
    size_t size;
} import_names;

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static import_names names_in(const struct dl_phdr_info *object, const ElfW(Phdr) * segment) {
    import_names names = {0};
    for (const ElfW(Dyn) *entry = (const ElfW(Dyn) *)(object->dlpi_addr + segment->p_vaddr);
         entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ)
            names.size = value;
        else if (entry->d_tag == DT_STRTAB) /* The loader relocates it only where it can write. */
            names.text =
                (const char *)(value < object->dlpi_addr ? object->dlpi_addr + value : value);
    }
    return names;
}
/* NOLINTEND(performance-no-int-to-ptr) */

static bool imports_what_a_core_does(import_names names) {
    static const char *const wanted[] = {"PAPI_library_init", "json_loadb", "json_dump_callback",
                                         "json_sprintf"};
    for (size_t i = 0; i < PK_COUNT(wanted); i++)
        if (!names.text || !memmem(names.text, names.size, wanted[i], strlen(wanted[i]) + 1))
            return false;
    return true;
}

static int is_older_core(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size, (void)context;
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return imports_what_a_core_does(names_in(object, &object->dlpi_phdr[i])) &&
                   !pk_place_of_calls(object);
    return false;
}

bool pk_older_core_is_loaded(void) {
    return dl_iterate_phdr(is_older_core, NULL);
}
