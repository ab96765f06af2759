/* Valgrind gives a program 128 GiB of addresses, and shares them with it. This makes room in them
 * for brk, and reports a program that needs more. */
#include "machine.h"

#include <pub_tool_libcfile.h>
#include <pub_tool_mallocfree.h>

#define GIB (1UL << 30)

enum { MAP_RESERVES_NO_SWAP = 0x4000 };

/* Valgrind leaves 8 MiB for brk, and puts the libraries after that. Its own memory begins at 64
 * GiB, and it places a program's mappings from the bottom up, so this is the last to be wanted. */
void move_heap(void) {
    const Addr start = 60 * GIB;
    const SizeT size = 4 * GIB;
    if (!VG_(am_create_reservation)(start + VKI_PAGE_SIZE, size - VKI_PAGE_SIZE, SmLower,
                                    VKI_PAGE_SIZE))
        return;
    SysRes mapped =
        VG_(am_mmap_anon_fixed_client)(start, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE);
    if (!sr_isError(mapped))
        VG_(brk_base) = VG_(brk_limit) = start;
}

/* The kernel grants any reservation that its 128 TiB can hold. Runtimes such as GHC's ask for less
 * and less until they get one, and then have no trouble. */
void notice_reservation(system_call *mmap) {
    SizeT size = mmap->arguments[1];
    bool only_reserves = !mmap->arguments[2] || mmap->arguments[3] & MAP_RESERVES_NO_SWAP;
    if (!only_reserves || size < GIB || size > 64 * GIB << 10)
        return;
    uint32_t *troubles = &record_of(mmap->thread)->troubles;
    *troubles = has_failed(mmap) ? *troubles | SIM_ADDRESSES_REFUSED
                                 : *troubles & ~(uint32_t)SIM_ADDRESSES_REFUSED;
}

/* Code that is built with one of these calls it, and its runtime exports it. */
static bool is_sanitizers_entry(const HChar *name) {
    static const HChar *const entries[] = {"__asan_init", "__hwasan_init", "__msan_init",
                                           "__tsan_init"};
    for (SizeT i = 0; name[0] == '_' && i < COUNT(entries); i++)
        if (VG_(strcmp)(name, entries[i]) == 0)
            return true;
    return false;
}

/* The names of dynamic symbols are in an ELF file's first segment. */
static bool names_a_sanitizer(const NSegment *segment) {
    enum { MOST_BYTES = 8 << 20 };
    const HChar *path = VG_(am_get_filename)(segment);
    struct vg_stat about;
    if (segment->offset || !path || sr_isError(VG_(stat)(path, &about)) || !VKI_S_ISREG(about.mode))
        return false;
    Int size = (Int)VG_MIN(segment->end + 1 - segment->start, MOST_BYTES);
    HChar *bytes = VG_(calloc)("papikit.symbols", (SizeT)size + 1, 1);
    Int file = VG_(fd_open)(path, VKI_O_RDONLY, 0);
    bool is_elf = VG_(read)(file, bytes, size) > 4 && VG_(memcmp)(bytes, "\177ELF", 4) == 0;
    bool is_found = false;
    for (HChar *name = bytes; is_elf && !is_found && name < bytes + size;
         name += VG_(strlen)(name) + 1)
        is_found = is_sanitizers_entry(name);
    VG_(close)(file);
    VG_(free)(bytes);
    return is_found;
}

/* A sanitizer needs terabytes at fixed addresses. It sees that they are taken, and exits before
 * main without asking for them. */
handling notice_sanitizer(system_call *exit_group) {
    enum { MOST_BEFORE_MAIN = 100000000, MOST_SEGMENTS = 1024 };
    static Addr starts[MOST_SEGMENTS];
    const sim_thread *record = record_of(exit_group->thread);
    if (!(Int)exit_group->arguments[0] || record->origin != SIM_BY_EXEC ||
        record->costs[SIM_INSTRUCTIONS] > MOST_BEFORE_MAIN)
        return BY_VALGRIND;
    for (Int i = VG_(am_get_segment_starts)(SkFileC, starts, MOST_SEGMENTS); i-- > 0;)
        if (names_a_sanitizer(VG_(am_find_nsegment)(starts[i])))
            report_trouble(SIM_SANITIZER);
    return BY_VALGRIND;
}
