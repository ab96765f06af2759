/* The files from which libpapi learns whether there is a PMU, and what it counts. */
#include "pmu.h"

#include <pub_tool_libcfile.h>

#define PARANOID_PATH "/proc/sys/kernel/perf_event_paranoid"

enum { CLOSES_ON_EXEC = 02000000, MEMFD_CLOSES_ON_EXEC = 1 }; /* O_CLOEXEC and MFD_CLOEXEC */

static bool is_path(Addr given, const HChar *path) {
    SizeT size = VG_(strlen)(path) + 1;
    return is_readable(given, size) && VG_(memcmp)((const void *)given, path, size) == 0;
}

static Word open_text(const HChar *text, UWord open_flags) {
    UWord flags = open_flags & CLOSES_ON_EXEC ? MEMFD_CLOSES_ON_EXEC : 0;
    Word file = hand_to_program(ASK_KERNEL(__NR_memfd_create, (UWord) "papikit", flags));
    if (file >= 0)
        ASK_KERNEL(__NR_pwrite64, (UWord)file, (UWord)text, VG_(strlen)(text), 0);
    return file;
}

/* libpapi gives up at level 3, which is Debian's, or if the file is missing. */
static bool kernel_forbids_counting(void) {
    HChar text[16] = "3";
    Int file = VG_(fd_open)(PARANOID_PATH, VKI_O_RDONLY, 0);
    if (file >= 0) {
        VG_(read)(file, text, sizeof text - 1);
        VG_(close)(file);
    }
    return VG_(strtoll10)(text, NULL) > 2;
}

#if defined(VGA_arm64)
/* libpapi also gives up unless libpfm finds exactly one kind of core that it knows in this file.
 * So it is shown a Cortex-A57, from libpapi's reading of the level to the last file that it reads
 * as it starts. Others see the real processor. */
static const HChar *processor_for_libpfm(Addr path) {
    static bool is_starting;
    if (is_path(path, PARANOID_PATH))
        is_starting = true;
    if (is_path(path, SIM_PRESETS_PATH) || is_path(path, "/proc/sys/kernel/nmi_watchdog"))
        is_starting = false;
    return is_starting && is_path(path, "/proc/cpuinfo")
               ? "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU variant\t: "
                 "0x1\n"
                 "CPU part\t: 0xd07\nCPU revision\t: 0\n"
               : NULL;
}
#else
static const HChar *processor_for_libpfm(Addr path) {
    return NULL; /* It asks CPUID, which is simulated. */
}
#endif

handling open_pmu_file(system_call *open) {
    const UWord *given = open->arguments + (open->number == __NR_openat);
    Addr path = given[0];
    if (given[1] & VKI_O_ACCMODE)
        return BY_VALGRIND;
    const HChar *text = processor_for_libpfm(path);
    if (is_path(path, SIM_PRESETS_PATH))
        text = pmu ? pmu->presets : "";
    else if (is_path(path, PARANOID_PATH) && kernel_forbids_counting())
        text = "2\n";
    return text ? answer_with(open, open_text(text, given[1])) : BY_VALGRIND;
}

/* libpfm takes raw codes only if the file exists. */
void find_pmu_file(system_call *access) {
    if (access->result == -ENOENT &&
        is_path(access->arguments[access->number == __NR_faccessat], PARANOID_PATH))
        access->result = 0;
}
