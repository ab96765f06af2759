/* What the simulated x86-64 processor says of itself: valgrind's Haswell, less its fast strings.
 *
 * A `rep` instruction counts once, however long it runs. If CPUID said that those are fast, glibc
 * would use one for each copy of over 2 KiB, whose count would then not grow with its size. */
#include "../tool.h"

#if defined(VGA_amd64)
#include <pub_tool_guest.h>

enum { EXTENDED_FEATURES = 7, ERMS_IN_EBX = 1 << 9, FSRM_IN_EDX = 1 << 4 };

/* The linker sends CPUID here on a host with AVX2. On older ones valgrind claims neither feature.
 * How many of the host's features follow the registers depends on its version.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
void __real_amd64g_dirtyhelper_CPUID_avx2(VexGuestArchState *registers, ULong a, ULong b, ULong c,
                                          ULong d, ULong e);

void __wrap_amd64g_dirtyhelper_CPUID_avx2(VexGuestArchState *registers, ULong a, ULong b, ULong c,
                                          ULong d, ULong e) {
    UInt leaf = (UInt)registers->guest_RAX, subleaf = (UInt)registers->guest_RCX;
    __real_amd64g_dirtyhelper_CPUID_avx2(registers, a, b, c, d, e);
    if (leaf == EXTENDED_FEATURES && subleaf == 0) {
        registers->guest_RBX &= ~(ULong)ERMS_IN_EBX;
        registers->guest_RDX &= ~(ULong)FSRM_IN_EDX;
    }
}
/* NOLINTEND(bugprone-reserved-identifier) */
#endif
