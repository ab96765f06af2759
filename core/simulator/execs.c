/* Running natively the programs that valgrind refuses: those that gain privilege, and those that
 * cannot be read. Valgrind would make their exec fail, and so change what the command does.
 *
 * The linker sends two of valgrind's checks before an exec here. */
#include "tool.h"
#include "valgrind_core.h"

#include <pub_tool_threadstate.h>

static bool runs_only_natively(const HChar *path) {
    if (VG_(check_executable)(NULL, path, True) != 0)
        return false;
    return VG_(check_executable)(NULL, path, False) != 0 ||
           VG_(access)(path, True, False, False) != 0;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
Bool __real_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words);
SysRes __real_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native);

Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words) {
    return !runs_only_natively(path) && __real_vgPlain_should_we_trace_this_child(path, words);
}

/* After a success here the exec goes ahead, or the process ends. */
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native) {
    if (!is_native || !runs_only_natively(path))
        return __real_vgPlain_pre_exec_check(path, descriptor, is_native);
    record_of(VG_(get_running_tid)())->troubles |= SIM_RAN_NATIVELY;
    withhold_descriptors();
    return VG_(mk_SysRes_Success)(0);
}
/* NOLINTEND(bugprone-reserved-identifier) */
