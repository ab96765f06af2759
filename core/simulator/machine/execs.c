/* Making an exec do what it does natively.
 *
 * Valgrind hands the path to a new valgrind, by which time /proc/self/exe means the tool, and the
 * descriptors that close on exec are gone. So those programs go on as a descriptor of our own.
 * It refuses programs that gain privilege or cannot be read, and so we run those natively. */
#include "machine.h"

#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>

static bool runs_only_natively(const HChar *path) {
    if (VG_(check_executable)(NULL, path, True) != 0)
        return false;
    return VG_(check_executable)(NULL, path, False) != 0 ||
           VG_(access)(path, True, False, False) != 0;
}

/* The descriptor that the path means, if the next valgrind could not open it. Else -1. */
static Int passing_descriptor(const HChar *path) {
    if (is_own_program(path))
        return VG_(cl_exec_fd);
    const HChar *number = after_own_folder(path, "fd/");
    HChar *end;
    Int descriptor = number ? (Int)VG_(strtoll10)(number, &end) : -1;
    return number && !*end && VG_(fcntl)(descriptor, VKI_F_GETFD, 0) > 0 ? descriptor : -1;
}

/* What the next valgrind must run in place of the path, or "". */
static const HChar *lasting_path(const HChar *path) {
    static HChar lasting[VKI_PATH_MAX];
    Int passing = passing_descriptor(path);
    Int kept = passing < 0 ? -1 : VG_(fcntl)(passing, VKI_F_DUPFD, (Addr)VG_(fd_hard_limit));
    if (kept >= 0)
        VG_(snprintf)(lasting, sizeof lasting, OWN_DESCRIPTORS "%d", kept);
    else if (!VG_(strchr)(path, '/')) /* It would search PATH. */
        VG_(snprintf)(lasting, sizeof lasting, "./%s", path);
    return lasting;
}

static const HChar *first_argument; /* of the exec that is under way */

/* The linker sends two of valgrind's checks before an exec here.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
Bool __real_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words);
SysRes __real_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native);

Bool __wrap_vgPlain_should_we_trace_this_child(const HChar *path, const HChar **words) {
    first_argument = words && is_readable((Addr)words[0], 1) ? words[0] : "";
    return !runs_only_natively(path) && __real_vgPlain_should_we_trace_this_child(path, words);
}

/* After a success here the exec goes ahead, or the process ends. */
SysRes __wrap_vgPlain_pre_exec_check(const HChar *path, Int *descriptor, Bool is_native) {
    SysRes checked = is_native && runs_only_natively(path)
                         ? VG_(mk_SysRes_Success)(0)
                         : __real_vgPlain_pre_exec_check(path, descriptor, is_native);
    if (sr_isError(checked))
        return checked;
    const HChar *program = is_native ? path : lasting_path(path); /* while we have descriptors */
    return_frames(false);
    hand_limits_on(!is_native);
    if (is_native) {
        report_trouble(SIM_RAN_NATIVELY);
        withhold_descriptors();
    } else {
        hand_options_on(record_number_of(VG_(get_running_tid)()), first_argument, program);
    }
    return checked;
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Valgrind would look for the descriptor's file by its name, which a memfd or a deleted file lacks.
 * Version 3.19 also refuses AT_FDCWD. */
handling answer_execveat(system_call *call) {
    enum { AS_EXECVEAT = 1 }; /* of valgrind's ExecveType */
    static HChar by_descriptor[32];
    Int descriptor = (Int)call->arguments[0], flags = (Int)call->arguments[4];
    const HChar *path = (const HChar *)call->arguments[1];
    if (!is_readable((Addr)path, 1))
        return BY_VALGRIND;
    if (!*path && flags & VKI_AT_EMPTY_PATH && VG_(fcntl)(descriptor, VKI_F_GETFD, 0) >= 0) {
        VG_(snprintf)(by_descriptor, sizeof by_descriptor, OWN_DESCRIPTORS "%d", descriptor);
        path = by_descriptor;
    } else if (descriptor != VKI_AT_FDCWD || flags & ~VKI_AT_SYMLINK_NOFOLLOW) {
        return BY_VALGRIND;
    } else if (flags && VG_(readlink)(path, &(HChar){0}, 1) > 0) {
        return answer_with(call, -VKI_ELOOP);
    }
    call_status failure;
    handle_pre_sys_execve(call->thread, &failure, (Addr)path, call->arguments[2],
                          call->arguments[3], AS_EXECVEAT, False);
    return answer_with(call, result_of(failure.result));
}
