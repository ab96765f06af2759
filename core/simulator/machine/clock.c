/* The counting clock of --clock, which ticks with a simulated event.
 *
 * A thread's and a process's CPU time are their own ticks. The wall clocks have the ticks of the
 * whole run, as on a machine with one processor, and the time for which all of it waited. */
#include "machine.h"

/* The clock has stalled once it has ticked less than once in RAREST instructions for STALL of them.
 * A read weighs as much as RAREST, so that a program that only polls the clock gets there soon. */
enum { RAREST = 10000, STALL = 1 << 30 };

/* A thread that has run this many instructions in one slice is taken to be at work for BUSY_NS. */
enum { LONG_SLICE = 100000, BUSY_NS = 5000000 };

sim_thread *process_of(const sim_thread *record) {
    return &table->threads[record->process];
}

static void add_ticks(sim_thread *record, uint64_t ticks) {
    record->ticks.thread += ticks;
    process_of(record)->ticks.process += ticks;
    __atomic_fetch_add(&table->clock.ticks, ticks, __ATOMIC_SEQ_CST);
}

void tick_clock(ThreadId thread) {
    sim_thread *record = record_of(thread);
    uint64_t counted = 0, run = record->costs[SIM_INSTRUCTIONS] - record->ticks.instructions;
    for (SizeT i = 0; i < SIM_CLOCK_EVENTS; i++)
        counted += table->clock.weights[i] * sim_evaluate(table->clock.events[i], record->costs);
    /* A formula that subtracts can dip within a block. */
    if ((int64_t)(counted - record->ticks.counted) > 0) {
        add_ticks(record, counted - record->ticks.counted);
        record->ticks.counted = counted;
    }
    record->ticks.instructions += run;
    __atomic_fetch_add(&table->clock.instructions, run, __ATOMIC_SEQ_CST);
    if (run >= LONG_SLICE) {
        table->clock.busy_process = record->process;
        table->clock.busy_until_ns = now_ns() + BUSY_NS;
    }
}

/* A program that works until some time has passed would never end if its event does not occur. So a
 * stalled clock goes on by instructions, and the result says so. */
void prevent_stall(ThreadId thread) {
    static uint64_t first_instruction, first_tick, last_instruction, reads;
    uint64_t instructions = table->clock.instructions, ticks = table->clock.ticks - first_tick;
    uint64_t run = instructions - first_instruction, unseen = instructions - last_instruction;
    last_instruction = instructions;
    if (ticks > run / RAREST) {
        first_instruction = instructions;
        first_tick += ticks;
        reads = 0;
    } else if (reads++ && run + reads * RAREST >= STALL) {
        add_ticks(record_of(thread), unseen);
        first_tick += unseen;
        table->clock.has_stalled = true;
    }
}

int64_t ns_of_ticks(uint64_t ticks) {
    uint64_t rate = table->clock.ticks_a_second;
    return (int64_t)(ticks / rate * SECOND_NS + ticks % rate * SECOND_NS / rate);
}

int64_t elapsed_ns(void) {
    return ns_of_ticks(__atomic_load_n(&table->clock.ticks, __ATOMIC_SEQ_CST)) +
           __atomic_load_n(&table->clock.waited_ns, __ATOMIC_SEQ_CST);
}

/* Extra waiting moves the clocks' origins, so it ends no timeout that has begun. */
int64_t origin_of(Int clock) {
    return table->clock.origins_ns[clock] + table->clock.waited_ns * table->clock.extra_waiting;
}

void skip_to(int64_t deadline) {
    int64_t waited = table->clock.waited_ns, wanted = deadline - ns_of_ticks(table->clock.ticks);
    while (waited < wanted &&
           !__atomic_compare_exchange_n(&table->clock.waited_ns, &waited, wanted, false,
                                        __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
    }
}

/* Dates fall behind while the simulator runs under one event a nanosecond. Stepping them spoils
 * the interval around the step, so it is only for one that has real time in it already. */
void catch_up_with_date(void) {
    enum { DATE = 0, COARSE_DATE = 5, ALARM_DATE = 8, ATOMIC_DATE = 11 }; /* clockid_t */
    static const Int dates[] = {DATE, COARSE_DATE, ALARM_DATE, ATOMIC_DATE};
    int64_t *origins = table->clock.origins_ns, origin = origins[DATE];
    struct vki_timespec real;
    ASK_KERNEL(__NR_clock_gettime, DATE, (UWord)&real);
    int64_t lag = ns_of_timespec(real) - origin_of(DATE) - elapsed_ns();
    /* Of two processes that wake at once, one takes the step. */
    if (lag < SIM_MOST_DRIFT_NS ||
        !__atomic_compare_exchange_n(&origins[DATE], &origin, origin + lag, false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST))
        return;
    for (SizeT i = 1; i < COUNT(dates); i++)
        origins[dates[i]] += origins[dates[i]] ? lag : 0;
}

bool is_wall_clock(Int clock) {
    return clock >= 0 && clock < SIM_CLOCK_IDS && table->clock.origins_ns[clock];
}

const sim_thread *latest_record(Int id, bool is_process) {
    for (uint32_t number = records_in_use(); number-- > 0;) {
        const sim_thread *record = &table->threads[number];
        if ((is_process ? record->pid : record->tid) == id)
            return record;
    }
    return NULL;
}

/* The same thread's record in its last program, or NULL. */
static sim_thread *before_exec(const sim_thread *record) {
    sim_thread *parent = &table->threads[record->parent];
    return record->origin == SIM_BY_EXEC && parent < record ? parent : NULL;
}

uint64_t thread_ticks(const sim_thread *record) {
    uint64_t ticks = 0;
    for (; record; record = before_exec(record))
        ticks += record->ticks.thread;
    return ticks;
}

static void note_as_read(sim_thread *record) {
    for (; record; record = before_exec(record))
        record->ticks.was_read = true;
}

/* clock_getcpuclockid() and pthread_getcpuclockid() give ~id << 3, with this bit for a thread. */
enum { OF_A_THREAD = 4, OF_A_DEVICE = 3, CLOCK_OF_PROCESS = 2, CLOCK_OF_THREAD = 3 };

int64_t read_clock(ThreadId thread, Int clock) {
    if (is_wall_clock(clock))
        return origin_of(clock) + elapsed_ns();
    if (clock < 0 ? (clock & 7) == OF_A_DEVICE
                  : clock != CLOCK_OF_PROCESS && clock != CLOCK_OF_THREAD)
        return -1;
    bool is_process = clock < 0 ? !(clock & OF_A_THREAD) : clock == CLOCK_OF_PROCESS;
    Int id = clock < 0 ? ~(clock >> 3) : 0;
    const sim_thread *record = id ? latest_record(id, is_process) : record_of(thread);
    if (!record)
        return -1;
    if (clock == CLOCK_OF_THREAD)
        note_as_read(record_of(thread));
    return ns_of_ticks(is_process ? process_of(record)->ticks.process : thread_ticks(record));
}

int64_t kernels_deadline(ThreadId thread, Int clock, int64_t deadline) {
    struct vki_timespec real;
    int64_t counted = read_clock(thread, clock);
    if (counted < 0 || ASK_KERNEL(__NR_clock_gettime, (UWord)clock, (UWord)&real) != 0)
        return deadline;
    return VG_MAX(ns_of_timespec(real) + deadline - counted, 1);
}

static bool is_runnable(const sim_thread *record) {
    if (record->state == SIM_UNUSED || record->state == SIM_ENDED)
        return false;
    return !record->tid ? record->pid == 0 && now_ns() - record->began_ns < SECOND_NS
                        : is_running_in_kernel(record);
}

/* Another process's threads may all be asleep for a moment as they hand over valgrind's lock, which
 * is why its last long slice counts too. */
bool is_run_idle(ThreadId thread) {
    uint32_t own = record_of(thread)->process;
    if (has_other_work(thread) ||
        (table->clock.busy_process != own && now_ns() < table->clock.busy_until_ns))
        return false;
    for (uint32_t number = records_in_use(); number-- > 0;)
        if (table->threads[number].process != own && is_runnable(&table->threads[number]))
            return false;
    return true;
}
