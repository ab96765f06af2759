/* Running natively the programs that valgrind refuses: those that gain privilege, and those that
 * cannot be read. Valgrind would make their exec fail, and so change what the command does.
 *
 * The linker sends two of valgrind's checks before an exec here. */
#include "../tool.h"
#include "../valgrind_core.h"

#include <pub_tool_threadstate.h>

static bool runs_only_natively(const HChar *path) {
    if (VG_(check_executable)(NULL, path, True) != 0)
        return false;
    return VG_(check_executable)(NULL, path, False) != 0 ||
           VG_(access)(path, True, False, False) != 0;
}

static const HChar *last_part(const HChar *path) {
    const HChar *slash = VG_(strrchr)(path, '/');
    return slash ? slash + 1 : path;
}

/* Valgrind gives each program its path as argv[0]. */
static bool is_renamed(const HChar *path, const HChar **words) {
    if (!words || !VG_(am_is_valid_for_client)((Addr)words[0], 1, VKI_PROT_READ) ||
        VG_(check_executable)(NULL, path, False) != 0)
        return false;
    const HChar *file = VG_(strcmp)(path, "/proc/self/exe") == 0 ? own_program() : path;
    return VG_(strcmp)(last_part(file), last_part(words[0])) != 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
Bool __real_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words);
SysRes __real_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native);

Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words) {
    bool is_followed =
        !runs_only_natively(path) && __real_vgPlain_should_we_trace_this_child(path, words);
    if (is_followed && is_renamed(path, words))
        report_trouble(SIM_NAME_IGNORED);
    return is_followed;
}

/* After a success here the exec goes ahead, or the process ends. */
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native) {
    if (!is_native || !runs_only_natively(path))
        return __real_vgPlain_pre_exec_check(path, descriptor, is_native);
    report_trouble(SIM_RAN_NATIVELY);
    withhold_descriptors();
    return VG_(mk_SysRes_Success)(0);
}
/* NOLINTEND(bugprone-reserved-identifier) */
