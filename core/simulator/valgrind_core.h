/* What we use of valgrind's core beyond its installed headers. The tests build against the oldest
 * and the newest valgrind that we support. */
#ifndef SIMULATOR_VALGRIND_CORE_H
#define SIMULATOR_VALGRIND_CORE_H

#include <pub_tool_basics.h>

/* Its SyscallStatus. */
typedef struct call_status {
    enum { CALL_IS_COMPLETE = 1 } progress;
    SysRes result;
} call_status;

/* Moves a descriptor to the range that valgrind hides from the program, and sets FD_CLOEXEC. */
Int VG_(safe_fd)(Int descriptor);
Int VG_(fcntl)(Int descriptor, Int command, Addr argument);
Int VG_(access)(const HChar *path, Bool read, Bool write, Bool execute);
Int VG_(check_executable)(Bool *gains_privilege, const HChar *path, Bool allow_privilege);
Bool VG_(resolve_filename)(Int descriptor, const HChar **path);
extern Int VG_(cl_exec_fd); /* of the simulated program */
SysRes VG_(mk_SysRes_Success)(UWord value);
SysRes VG_(mk_SysRes_Error)(UWord error);
SysRes VG_(do_syscall)(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g,
                       UWord h);
Bool VG_(is_exiting)(ThreadId thread);
void VG_(poll_signals)(ThreadId thread);
void VG_(discard_translations)(Addr start, ULong range, const HChar *caller);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT length);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt protection, Int descriptor,
                                               Off64T offset);

#endif
