/* Introducing the tool to valgrind. */
#include "machine/machine.h"
#include "profile/profile.h"

#include <pub_tool_libcproc.h>
#include <pub_tool_options.h>

/* The linker sends valgrind's reading of symbols and debug information here. Counting needs none,
 * it is most of a short run's time, and valgrind gives up on formats that are newer than itself.
 * NOLINTNEXTLINE(bugprone-reserved-identifier) */
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allow_own_files, Int descriptor) {
    return 0;
}

/* Valgrind checks each block's IR several times as it translates it, which takes a sixth of that.
 * NOLINTNEXTLINE(bugprone-reserved-identifier) */
void __wrap_sanityCheckIRSB(const IRSB *block, const HChar *caller, Bool is_flat, IRType word) {}

static void start(void) {
    /* Both of these put instructions in a block that may not be executed. */
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    /* See dead_writes.c. */
    VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
    VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;
    protect_descriptors();
    join_table();
    start_scheduler();
    restore_limits();
    restore_names();
    move_heap();
    fix_random_seed();
    start_pmu();
    VG_(atfork)(NULL, NULL, forget_bypass);
}

static void before_thread(ThreadId thread) {
    place_stack(thread);
    let_kernel_stop_us();
    begin_thread(thread);
}

static void before_slice(ThreadId thread, ULong blocks_so_far) {
    switch_allocator_call(thread);
    begin_slice(thread, blocks_so_far);
}

static void after_slice(ThreadId thread, ULong blocks_so_far) {
    watch_floating_point(thread);
    watch_stack(thread);
    count_down_to_pause();
    uint64_t blocks = end_slice(thread, blocks_so_far);
    time_troubles();
    if (has_clock()) {
        tick_clock(thread);
        put_off_timers(thread);
    }
    deliver_overflows();
    schedule(thread, blocks);
    start_wanted_models(thread);
}

static void finish(Int exit_status) {
    leave_table();
}

static void before_signal(ThreadId thread, Int number, Bool on_own_stack) {
    leave_twin(thread);
    notice_signal(thread, number, on_own_stack);
    profile_signal(thread);
}

static void introduce(void) {
    VG_(details_name)("papikit");
    VG_(details_version)(NULL);
    VG_(details_description)("the simulator of `papikit stat --simulate`");
    VG_(details_copyright_author)("This program includes valgrind, and is under the GNU GPL.");
    VG_(details_bug_reports_to)("papikit's maintainers");
    VG_(details_avg_translation_sizeB)(300);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_client_requests)(answer_request);
    declare_options();
    share_translations(); /* first, so that a profile is saved after it at a fork */
    follow_threads();
    follow_system_calls();
    VG_(track_pre_thread_first_insn)(before_thread);
    VG_(track_start_client_code)(before_slice);
    VG_(track_stop_client_code)(after_slice);
    VG_(track_pre_deliver_signal)(before_signal);
    VG_(track_post_deliver_signal)(profile_signal_return);
}

VG_DETERMINE_INTERFACE_VERSION(introduce)
