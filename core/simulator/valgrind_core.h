/* What we use of valgrind's core beyond its installed headers. The tests build against the oldest
 * and the newest valgrind that we support. */
#ifndef SIMULATOR_VALGRIND_CORE_H
#define SIMULATOR_VALGRIND_CORE_H

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_vki.h>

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
extern Int VG_(cl_exec_fd);                        /* of the simulated program */
extern Int VG_(cl_cmdline_fd);                     /* stands for /proc/self/cmdline */
extern Int VG_(fd_soft_limit), VG_(fd_hard_limit); /* its own descriptors begin at the second */
extern struct vki_rlimit VG_(client_rlimit_stack), VG_(client_rlimit_data);
extern UWord *VG_(client_auxv);
extern Word VG_(clo_main_stacksize);
extern Addr VG_(brk_base), VG_(brk_limit);
void handle_pre_sys_execve(ThreadId thread, call_status *failure, Addr path, Addr words,
                           Addr variables, Int kind, Bool checks_path);
SysRes VG_(mk_SysRes_Success)(UWord value);
SysRes VG_(mk_SysRes_Error)(UWord error);
SysRes VG_(do_syscall)(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f, UWord g,
                       UWord h);
Bool VG_(is_exiting)(ThreadId thread);
void VG_(poll_signals)(ThreadId thread);
SysRes VG_(do_sys_sigaction)(Int number, const vki_sigaction_toK_t *wanted,
                             vki_sigaction_fromK_t *old);
void VG_(release_BigLock)(ThreadId thread, Int status, const HChar *caller);
void VG_(acquire_BigLock)(ThreadId thread, const HChar *caller);
enum { YIELDING = 4 }; /* of its ThreadStatus */
Bool VG_(extend_stack)(ThreadId thread, Addr lowest);
void VG_(set_IP)(ThreadId thread, Addr address);
void VG_(set_SP)(ThreadId thread, Addr address);
Bool VG_(translate)(ThreadId thread, Addr address, Bool is_for_debugging, Int verbosity,
                    ULong blocks_run, Bool may_redirect);
Bool VG_(search_transtab)(Addr *code, UShort *sector, UShort *entry, Addr address, Bool caches);
void VG_(discard_translations)(Addr start, ULong range, const HChar *caller);
Bool VG_(am_create_reservation)(Addr start, SizeT length, ShrinkMode mode, SSizeT extra);
Bool VG_(am_is_valid_for_client_or_free_or_resvn)(Addr start, SizeT length, UInt protection);
SysRes VG_(am_munmap_client)(Bool *had_code, Addr start, SizeT length);
SysRes VG_(am_mmap_anon_fixed_client)(Addr start, SizeT length, UInt protection);
SysRes VG_(am_mmap_anon_float_client)(SizeT length, Int protection);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT length);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt protection, Int descriptor,
                                               Off64T offset);

#endif
