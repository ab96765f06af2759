/* Valgrind gives a program 128 GiB of addresses, and shares them with it. This makes room in them
 * for brk, and reports a program that needs more. */
#include "machine.h"

#include <pub_tool_libcprint.h>

#define GIB (1UL << 30)

#define HEAP_BYTES (4 * GIB)

enum { MAP_RESERVES_NO_SWAP = 0x4000 };

/* Valgrind leaves 8 MiB for brk, and puts the libraries after that. Its own memory begins at 64
 * GiB, and it places a program's mappings from the bottom up, so this is the last to be wanted. */
void move_heap(void) {
    const Addr start = 60 * GIB;
    if (!VG_(am_create_reservation)(start + VKI_PAGE_SIZE, HEAP_BYTES - VKI_PAGE_SIZE, SmLower,
                                    VKI_PAGE_SIZE))
        return;
    SysRes mapped =
        VG_(am_mmap_anon_fixed_client)(start, VKI_PAGE_SIZE, VKI_PROT_READ | VKI_PROT_WRITE);
    if (!sr_isError(mapped))
        VG_(brk_base) = VG_(brk_limit) = start;
}

void notice_full_heap(system_call *brk) {
    if (brk->arguments[0] >= VG_(brk_base) + HEAP_BYTES - VKI_PAGE_SIZE &&
        (UWord)brk->result != brk->arguments[0])
        report_trouble(SIM_ADDRESSES_REFUSED);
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

/* Valgrind 3.19 takes MAP_FIXED_NOREPLACE's address for a hint. It refuses MAP_FIXED over itself.
 */
void amend_fixed_mapping(system_call *mmap) {
    enum { FIXED_NOREPLACE = 0x100000 };
    Addr start = mmap->arguments[0];
    SizeT size = VG_PGROUNDUP(mmap->arguments[1]);
    if (mmap->arguments[3] & FIXED_NOREPLACE && !has_failed(mmap) && (Addr)mmap->result != start) {
        VG_(am_munmap_client)(&(Bool){False}, (Addr)mmap->result, size);
        mmap->result = -VKI_EEXIST;
    }
    if (mmap->arguments[3] & VKI_MAP_FIXED && mmap->result == -VKI_EINVAL && start + size > start &&
        !VG_(am_is_valid_for_client_or_free_or_resvn)(start, size, VKI_PROT_NONE))
        report_refused_call(mmap->number);
}

/* The linker sends the fatal errors of valgrind's manager of addresses here. It tells them only to
 * standard error, and the command reads the log. NOLINTBEGIN(bugprone-reserved-identifier) */
void __real_vgPlain_exit_now(Int status);

void __wrap_vgPlain_exit_now(Int status) {
    VG_(umsg)("cannot keep track of the mappings, as when VG_N_SEGMENTS is too low\n");
    __real_vgPlain_exit_now(status);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* ASan needs terabytes at fixed addresses. It sees that some are taken, and exits without asking
 * for them. So all that shows is its message, which begins with ==PID==. */
void notice_asan(system_call *write) {
    HChar text[160] = {0}, start[32];
    const HChar *written = (const HChar *)write->arguments[1];
    if (write->result < 2 || !is_readable((Addr)written, (SizeT)write->result) ||
        written[0] != '=' || written[1] != '=')
        return;
    VG_(memcpy)(text, written, VG_MIN((SizeT)write->result, sizeof text - 1));
    SizeT length = VG_(snprintf)(start, sizeof start, "==%d==", record_of(write->thread)->pid);
    bool gives_up = VG_(strstr)(text, "ASan cannot proceed") ||
                    VG_(strstr)(text, "ASan runtime does not come first");
    if (gives_up && VG_(strncmp)(text, start, length) == 0)
        report_trouble(SIM_SANITIZER);
}
