/* What is loaded into the process. */
#include "allocations.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

typedef struct library_search {
    const char *name;
    code_range found;
} library_search;

static int match_library(struct dl_phdr_info *module, size_t size, void *context) {
    (void)size;
    library_search *search = context;
    if (!strstr(module->dlpi_name, search->name))
        return 0;
    for (const Elf64_Phdr *at = module->dlpi_phdr; at < module->dlpi_phdr + module->dlpi_phnum;
         at++)
        if (at->p_type == PT_LOAD && at->p_flags & PF_X)
            search->found = (code_range){module->dlpi_addr + at->p_vaddr, at->p_memsz};
    return 1;
}

code_range code_of_library(const char *name) {
    library_search search = {.name = name};
    dl_iterate_phdr(match_library, &search);
    return search.found;
}

code_range range_around(code_range one, code_range other) {
    if (!one.size || !other.size)
        return one.size ? one : other;
    code_range low = one.start < other.start ? one : other;
    code_range high = one.start < other.start ? other : one;
    return (code_range){low.start, high.start + high.size - low.start};
}

/* The C++ library's operator new calls malloc, but tcmalloc's and jemalloc's do not. */
static bool has_own_new(const void *next_malloc) {
    Dl_info allocator, new;
    void *operator_new = dlsym(RTLD_DEFAULT, "_Znwm");
    return operator_new && dladdr(operator_new, &new) && dladdr(next_malloc, &allocator) &&
           allocator.dli_fbase == new.dli_fbase;
}

uint32_t find_other_allocators(const void *next_malloc) {
    static const char *const runtimes[] = {"Py_IsInitialized", "caml_alloc_shr", "hs_init",
                                           "jl_load_repl", "JLI_Launch"};
    uint32_t flags = has_own_new(next_malloc) ? TABLE_MISSES_NEW : 0;
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++)
        if (dlsym(RTLD_DEFAULT, runtimes[i]))
            flags |= TABLE_MISSES_HEAP;
    /* The first call takes our failure, and the second frees its message. */
    dlerror();
    dlerror();
    return flags;
}
