/* The machine that a program sees: its processor, and the kernel's answers to its system calls.
 *
 * The files below are in order: each calls only those above it, and those in tool.h. */
#ifndef SIMULATOR_MACHINE_H
#define SIMULATOR_MACHINE_H

#include "../tool.h"
#include "../valgrind_core.h"

#include <pub_tool_vkiscnums.h>

/* Its offset. This needs pub_tool_guest.h. */
#define REGISTER(name) offsetof(VexGuestArchState, guest_##name)

/* ---- What the table in system_calls.c is made of ---- */

#if defined(VGA_amd64)
#define VFORK __NR_vfork
#else
#define VFORK (~(UWord)0) /* There is only clone. */
#endif

typedef struct system_call {
    ThreadId thread;
    UWord number, arguments[6];
    UWord previous;    /* the number of the thread's call before this one */
    Word result;       /* as the kernel gives it: an error is its errno, negated */
    bool has_waited;   /* an answer sets this to have signals delivered as the call returns */
    UWord clone_flags; /* an answer sets these to have valgrind make the call as such a clone */
    bool wants_real_time;
    bool is_to_be_repeated; /* an amend sets this to have the program make the call again */
    struct {
        bool exists;
        unsigned index;
        UWord value;
        struct vki_timespec times[2]; /* for the value to point to */
    } replaced;
} system_call;

/* For an answer: the kernel gets this in place of one argument, and the program does not see it. */
static inline void replace_argument(system_call *call, unsigned index, UWord value) {
    call->replaced.exists = true;
    call->replaced.index = index;
    call->replaced.value = value;
}

typedef enum handling {
    BY_VALGRIND, /* as if the table had no such row */
    ANSWERED,    /* with `result`, and nothing else happens */
    BY_KERNEL    /* unseen by valgrind, and while other threads run. Not for calls that map memory,
                  * or change threads or signals */
} handling;

static inline handling answer_with(system_call *call, Word result) {
    call->result = result;
    return ANSWERED;
}

static inline bool has_failed(const system_call *call) {
    return call->result < 0 && call->result >= -4095;
}

static inline Word result_of(SysRes result) {
    return sr_isError(result) ? -(Word)sr_Err(result) : (Word)sr_Res(result);
}

/* Makes a system call of the simulator's own, with up to six arguments. No other thread runs
 * meanwhile. */
#define ASK_KERNEL(...) ask_kernel((const UWord[7]){__VA_ARGS__})

static inline Word ask_kernel(const UWord words[7]) {
    return result_of(VG_(do_syscall)(words[0], words[1], words[2], words[3], words[4], words[5],
                                     words[6], 0, 0));
}

/* ---- floating_point.c ---- */

void watch_floating_point(ThreadId thread); /* as a time slice ends, before its costs are moved */

/* ---- rewritten_code.c ---- */

bool may_be_rewritten(const NSegment *file);
void notice_shared_code(system_call *mmap);
void notice_writable_code(system_call *mprotect);
void check_writable_code(VexTranslateArgs *translating); /* on x86-64 */

/* ---- forked_code.c ---- */

void share_translations(void);
void list_for_parent(Addr block); /* as it is translated */

/* ---- scheduler.c ---- */

extern uint64_t pauses; /* translated code adds 1 as it stops at a `pause` or a `yield` */

void start_scheduler(void);
void schedule(ThreadId thread, uint64_t blocks); /* after a time slice of that many */
handling answer_sched_yield(system_call *call);
handling notice_futex_wait(system_call *call);
void notice_futex_wake(system_call *call);
bool is_running_in_kernel(const sim_thread *record); /* or ready to, or waiting for a disk */
bool has_other_work(
    ThreadId thread); /* whether another thread of the process can do more than spin */

/* ---- stop_signals.c ---- */

bool has_default_action(Int signal); /* as the program sees it */
void let_kernel_stop_us(void);       /* as a thread begins */
handling begin_sigaction(system_call *call);
void end_sigaction(system_call *call);

/* ---- missing_calls.c ---- */

handling answer_unknown_call(system_call *call); /* one that has no row, and no wrapper */
handling refuse_call(system_call *call);         /* with ENOSYS, and a note */
handling answer_rseq(system_call *call);
handling notice_no_clone(system_call *call);
void notice_last_signal(system_call *call); /* kill, tgkill or rt_sigqueueinfo */
void notice_last_handler(system_call *sigaction);
void notice_unknown_remap(system_call *mremap);
void notice_unknown_signal_stack(system_call *sigaltstack);
handling answer_futex(system_call *call);
handling leave_to_kernel(system_call *call);
handling answer_fcntl(system_call *call);
handling answer_ptrace(system_call *call);
void notice_seccomp(system_call *prctl);

/* ---- limits.c ---- */

void restore_limits(void);
handling answer_limit(system_call *call); /* getrlimit, setrlimit or prlimit64 */
void notice_no_descriptor(system_call *call);
void notice_data_limit(system_call *call); /* setrlimit or prlimit64 */
void notice_no_memory(system_call *call);  /* mmap or mremap */
void hand_limits_on(bool is_simulated);    /* to the program of an exec that cannot fail now */

/* ---- address_space.c ---- */

void move_heap(void);
void notice_full_heap(system_call *brk);
void notice_reservation(system_call *mmap);
void amend_fixed_mapping(system_call *mmap);
void notice_asan(system_call *write);

/* ---- names.c ---- */

void restore_names(void);
const HChar *after_own_folder(const HChar *path, const HChar *name); /* in /proc/self; or NULL */
bool is_own_program(const HChar *path);                              /* as /proc/self/exe is */
handling redirect_first_path(system_call *call);
handling redirect_path_at(system_call *call); /* one that follows a folder's descriptor */

/* ---- stack.c ---- */

void place_stack(ThreadId thread); /* before its first instruction, if it is the program's first */
void watch_stack(ThreadId thread); /* as a time slice ends */

/* ---- vfork.c ---- */

handling lend_frames(system_call *call); /* clone or vfork */
void return_frames(bool with_hash);      /* as a child execs or exits */
handling return_frames_at_exit(system_call *exit);
void take_frames_back(system_call *call);

/* ---- execs.c ---- */

handling answer_execveat(system_call *call);

/* ---- parents.c ---- */

void amend_getppid(system_call *call);
handling answer_parent_death_signal(system_call *prctl);

/* ---- clock.c: the counting clock. Times are in nanoseconds ---- */

enum { SECOND_NS = 1000000000 };

static inline bool has_clock(void) {
    return table->clock.ticks_a_second;
}

/* -1 if it is invalid, or so far off that sums could overflow. */
static inline int64_t ns_of_timespec(struct vki_timespec time) {
    bool is_valid = (UWord)time.tv_sec < 1UL << 32 && (UWord)time.tv_nsec < SECOND_NS;
    return is_valid ? time.tv_sec * SECOND_NS + time.tv_nsec : -1;
}

static inline int64_t ns_of_timeval(struct vki_timeval time) {
    bool is_valid = (UWord)time.tv_sec < 1UL << 32 && (UWord)time.tv_usec < 1UL << 32;
    return is_valid ? time.tv_sec * SECOND_NS + time.tv_usec * 1000 : -1;
}

static inline struct vki_timespec timespec_of(int64_t ns) {
    return (struct vki_timespec){ns / SECOND_NS, ns % SECOND_NS};
}

void tick_clock(ThreadId thread);    /* after its costs have reached its record */
void prevent_stall(ThreadId thread); /* whenever it depends on the clock's going on */
int64_t ns_of_ticks(uint64_t ticks);
int64_t elapsed_ns(void);       /* since the run began */
int64_t origin_of(Int clock);   /* a wall clock reads this and the elapsed time */
void skip_to(int64_t deadline); /* in elapsed time, which never goes back */
void catch_up_with_date(void);
bool is_wall_clock(Int clock);
int64_t read_clock(ThreadId thread, Int clock); /* -1 for one that stays real */
int64_t kernels_deadline(ThreadId thread, Int clock, int64_t deadline); /* as far off as that is */
bool is_run_idle(ThreadId thread);                                      /* but for that thread */
sim_thread *process_of(const sim_thread *record);
const sim_thread *latest_record(Int id, bool is_process); /* or NULL */
uint64_t thread_ticks(const sim_thread *record);          /* through its execs */

/* ---- clock_seed.c ---- */

extern uint64_t program_seed; /* the same in every run, and another for each program of a run */

void fix_random_seed(void); /* before the program's first instruction */

/* ---- clock_timers.c ---- */

handling translate_timer(system_call *call);
void notice_timer(system_call *call);
handling hold_back_signals(system_call *call);
void hold_back_tick(system_call *call);
void put_off_timers(ThreadId thread); /* after each time slice */

/* Skips to the deadlines of those that have fired. Of one that repeats, only after a wait for it.
 */
void catch_up_with_timers(bool has_waited);

/* ---- clock_go_tables.c ---- */

typedef struct go_module go_module;
typedef struct go_struct go_struct;

/* A function's code, or a field's bytes in its struct. Its size is 0 if there is no such thing. */
typedef struct go_range {
    Addr start;
    SizeT size;
} go_range;

static inline bool is_in_range(go_range range, Addr address) {
    return address - range.start < range.size;
}

const go_module *go_module_of(Addr code); /* NULL if the code is not Go's */
go_range go_function_called(const go_module *module, const HChar *name);

/* The struct whose first two fields have these names, or NULL. */
const go_struct *go_struct_with(const go_module *module, const HChar *first, const HChar *second);
go_range go_field_called(const go_struct *fields, const HChar *name);

/* ---- clock_go_random.c ---- */

void find_go_generators(const go_module *module);
void notice_go_result(system_call *write);
void fix_go_randomness(ThreadId thread, Int clock,
                       struct vki_timespec *time); /* that it has read */

/* ---- clock_go.c ---- */

void meet_go_runtime(system_call *sched_getaffinity);
handling wake_go_thread(system_call *futex);

/* Whether a wait must end soon after the clock reaches its deadline, even if that is far ahead of
 * real time. */
bool must_wake_on_time(const system_call *call);

/* For how long a wait that is beginning goes on past its timeout, unless the run is idle. */
int64_t oversleep_ns(const system_call *call, int64_t timeout_ns);

/* ---- clock_waits.c ---- */

handling begin_wait(system_call *call);
void end_wait(system_call *call);

/* ---- clock_reads.c ---- */

handling notice_real_time(system_call *call);
void amend_time(system_call *call);

/* Whether it is valgrind's helper for rdtsc or its like, and now calls the counting clock. */
bool redirect_counter(IRDirty *helper);

/* ---- The PMU. The files that pmu/pmu.h lists come here. ---- */

void start_pmu(void);
void deliver_overflows(void);              /* after a time slice, before another thread runs */
void start_wanted_models(ThreadId thread); /* before it runs again */
void start_models_after_call(system_call *call);

extern bool checks_for_overflow;           /* whether translated code must call the next */
void check_for_overflow(Addr instruction); /* with all of the block's costs in `slice_costs` */

handling open_counter(system_call *call);
handling answer_counter_read(system_call *read); /* or readv */
handling control_counter(system_call *ioctl);
void control_own_counters(system_call *prctl);
handling map_counter(system_call *mmap);
void amend_polled_counters(system_call *poll); /* or ppoll */
void notice_unmapped_ring(system_call *munmap);
void amend_counters_flags(system_call *fcntl);
void notice_hl_output(system_call *fcntl);
void notice_closed_counter(system_call *close);
void notice_closed_counters(system_call *close_range);
void notice_copied_counter(system_call *call);    /* dup, dup2, dup3 or fcntl */
void notice_received_counters(system_call *call); /* recvmsg or pidfd_getfd */
handling open_pmu_file(system_call *open);        /* or openat */
void find_pmu_file(system_call *access);          /* or faccessat */

/* ---- system_calls.c ---- */

void follow_system_calls(void);

#endif
