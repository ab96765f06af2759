/* Noticing the ways in which a program gets memory without our malloc. */
#include "allocations.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static allocation_table *watched;
static code_range allocator_code, own_code;
static __typeof__(mmap) *next_mmap;

void watch_bypasses(allocation_table *table, const void *next_malloc, code_range papikit_code) {
    Dl_info allocator;
    if (dladdr(next_malloc, &allocator))
        allocator_code = code_of_library(allocator.dli_fname);
    own_code = papikit_code;
    *(void **)&next_mmap = dlsym(RTLD_NEXT, "mmap");
    watched = table;
}

/* Go's heap, V8's and a Rust program's mimalloc begin so. Until we have joined the run the caller
 * may be the allocator itself, starting up, and dlsym would call it again. */
EXPORTED void *mmap(void *place, size_t bytes, int access, int flags, int file, off_t offset) {
    const void *caller = __builtin_return_address(0);
    bool is_heap = (flags & (MAP_ANONYMOUS | MAP_SHARED | MAP_STACK)) == MAP_ANONYMOUS;
    if (watched && is_heap && !is_within(allocator_code, caller) && !is_within(own_code, caller))
        watched->flags |= TABLE_MISSES_MAPPINGS;
    if (next_mmap)
        return next_mmap(place, bytes, access, flags, file, offset);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, place, bytes, access, flags, file, offset);
}

EXPORTED __typeof__(mmap) mmap64 __attribute__((alias("mmap")));

/* dlopen searches its caller's paths, so this must end in a jump: see the compiler's flags. */
EXPORTED void *dlopen(const char *path, int mode) {
    static __typeof__(dlopen) *next_dlopen;
    if (!next_dlopen)
        *(void **)&next_dlopen = dlsym(RTLD_NEXT, "dlopen");
    if (watched && mode & RTLD_DEEPBIND)
        watched->flags |= TABLE_MISSES_LIBRARY;
    return next_dlopen(path, mode);
}
