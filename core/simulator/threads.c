/* Giving each thread a record in the run's table, through clone, fork, exec and exit.
 *
 * Costs reach the record at the end of each time slice, and a system call ends one. So nothing
 * depends on running code at exit. A parent claims its child's record before the child exists, so
 * that one that never starts is noticed. */
#include "profile/profile.h"
#include "valgrind_core.h"

#include <pub_tool_vki.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_vkiscnums.h>
#include <valgrind.h>

sim_table *table;
ThreadId thread_id_end;

static uint32_t capacity, commanded_models;
static uint32_t *record_numbers;       /* by valgrind's thread id */
static uint32_t announced = NO_RECORD; /* the child of the fork or clone that is under way */
static uint64_t blocks_at_start;

static sim_thread *record_at(uint32_t number) {
    static sim_thread unrecorded;
    return number < capacity ? &table->threads[number] : &unrecorded;
}

uint32_t record_number_of(ThreadId thread) {
    return record_numbers[thread];
}

sim_thread *record_of(ThreadId thread) {
    return record_at(record_numbers[thread]);
}

uint32_t records_in_use(void) {
    uint64_t claimed = __atomic_load_n(&table->claimed, __ATOMIC_ACQUIRE);
    return claimed < capacity ? (uint32_t)claimed : capacity;
}

bool table_has_overflowed(void) {
    return table->claimed > capacity;
}

uint32_t active_models(void) {
    return commanded_models | (uint32_t)options.late_models;
}

void record_late_models(uint32_t models) {
    options.late_models |= (Int)(models & ~commanded_models);
    for (ThreadId thread = 1; thread < VG_N_THREADS; thread++)
        record_of(thread)->models = active_models();
}

int64_t now_ns(void) {
    struct vki_timespec now;
    VG_(clock_gettime)(&now, VKI_CLOCK_MONOTONIC);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void set_state(sim_thread *record, enum sim_state state) {
    __atomic_store_n(&record->state, state, __ATOMIC_RELEASE);
}

static void set_name(sim_thread *record, const HChar *name) {
    VG_(strncpy)(record->name, name, sizeof record->name - 1);
}

static uint32_t claim_record(uint32_t parent, enum sim_origin origin) {
    uint64_t number = __atomic_fetch_add(&table->claimed, 1, __ATOMIC_ACQ_REL);
    if (number >= capacity)
        return NO_RECORD;
    sim_thread *record = &table->threads[number];
    bool has_parent = parent < number;
    record->origin = origin;
    record->parent = has_parent ? parent : (uint32_t)number;
    record->process =
        has_parent && origin != SIM_BY_FORK ? record_at(parent)->process : (uint32_t)number;
    record->pid = origin == SIM_BY_FORK ? 0 : VG_(getpid)();
    record->models = active_models();
    record->began_ns = now_ns();
    set_name(record, record_at(parent)->name);
    set_state(record, SIM_STARTING);
    return (uint32_t)number;
}

static void end_record(sim_thread *record) {
    record->ended_ns = now_ns();
    set_state(record, SIM_ENDED);
}

void begin_thread(ThreadId thread) {
    sim_thread *record = record_of(thread);
    record->pid = VG_(getpid)();
    record->tid = VG_(gettid)();
    set_state(record, SIM_WAITING);
}

static void announce_thread(ThreadId parent, ThreadId child) {
    thread_id_end = VG_MAX(thread_id_end, child + 1);
    if (parent != VG_INVALID_THREADID) {
        announced = claim_record(record_numbers[parent], SIM_BY_CLONE);
        record_numbers[child] = announced;
        return;
    }
    uint32_t previous = (uint32_t)options.previous;
    record_numbers[child] = claim_record(previous, SIM_BY_EXEC);
    set_name(record_of(child), program_name());
    end_record(record_at(previous));
}

static void end_thread(ThreadId thread) {
    profile_thread_exit(thread);
    end_record(record_of(thread));
    record_numbers[thread] = NO_RECORD;
    while (thread_id_end > 1 && record_numbers[thread_id_end - 1] == NO_RECORD)
        thread_id_end--;
}

static void forget_threads(void) {
    for (ThreadId thread = 0; thread < VG_N_THREADS; thread++)
        record_numbers[thread] = NO_RECORD;
}

static void before_fork(ThreadId thread) {
    profile_before_fork();
    announced = claim_record(record_numbers[thread], SIM_BY_FORK);
}

static void in_forked_child(ThreadId thread) {
    profile_in_forked_child(thread);
    forget_threads();
    record_numbers[thread] = announced;
    thread_id_end = thread + 1;
    announced = NO_RECORD;
    begin_thread(thread);
}

/* The parent may want to count its child by id before the child has run. */
static void identify_child(SysRes result) {
    sim_thread *child = record_at(announced);
    announced = NO_RECORD;
    if (sr_isError(result)) {
        set_state(child, SIM_UNUSED);
        return;
    }
    child->tid = (int32_t)sr_Res(result);
    if (child->origin == SIM_BY_FORK)
        child->pid = child->tid;
}

static bool is_exec(UInt call) {
    return call == __NR_execve || call == __NR_execveat;
}

void record_system_call(ThreadId thread, UInt call) {
    profile_system_call(is_exec(call));
    if (is_exec(call))
        set_state(record_of(thread), SIM_REPLACING);
}

void record_system_call_result(ThreadId thread, UInt call, const UWord *arguments, SysRes result) {
    if (announced != NO_RECORD)
        identify_child(result);
    else if (is_exec(call))
        set_state(record_of(thread), SIM_WAITING);
    else if (call == __NR_prctl && arguments[0] == VKI_PR_SET_NAME && !sr_isError(result))
        set_name(record_of(thread), (const HChar *)arguments[1]);
}

void begin_slice(ThreadId thread, ULong blocks) {
    blocks_at_start = blocks;
    if (profiled_costs)
        profile_thread(thread);
    set_state(record_of(thread), SIM_RUNNING);
}

uint64_t end_slice(ThreadId thread, ULong blocks) {
    sim_thread *record = record_of(thread);
    collect_slice(record->costs, blocks - blocks_at_start);
    if (profiled_costs)
        profile_slice(blocks - blocks_at_start);
    set_state(record, SIM_WAITING);
    return blocks - blocks_at_start;
}

void follow_threads(void) {
    VG_(track_pre_thread_ll_create)(announce_thread);
    VG_(track_pre_thread_ll_exit)(end_thread);
    VG_(atfork)(before_fork, NULL, in_forked_child);
}

void join_table(void) {
    struct vg_stat file = {0};
    VG_(fstat)(options.table_descriptor, &file);
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
        (SizeT)file.size, VKI_PROT_READ | VKI_PROT_WRITE, options.table_descriptor, 0);
    if (sr_isError(mapped) || file.size < (Long)sizeof *table) {
        VG_(fmsg)("out of memory for the table of counts\n");
        VG_(exit)(1);
    }
    table = (sim_table *)sr_Res(mapped);
    SizeT records_end = table->pmu_offset ?: table->profile_offset ?: (SizeT)file.size;
    capacity = (uint32_t)((records_end - sizeof *table) / sizeof *table->threads);
    if (table->profile_offset)
        profile_for_command((sim_profile *)((char *)table + table->profile_offset));
    commanded_models = table->models;
    size_caches(table->caches);
    table->valgrind_major = __VALGRIND_MAJOR__;
    table->valgrind_minor = __VALGRIND_MINOR__;
    record_numbers = VG_(malloc)("papikit.threads", VG_N_THREADS * sizeof *record_numbers);
    forget_threads();
}

void leave_table(void) {
    for (ThreadId thread = 1; thread < VG_N_THREADS; thread++)
        if (record_numbers[thread] != NO_RECORD)
            end_thread(thread);
}
