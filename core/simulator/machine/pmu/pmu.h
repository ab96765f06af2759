/* The PMU: the simulator's answers to perf_event_open(2), and to the calls on its descriptors.
 *
 * Counters lie in the run's table, since descriptors pass between processes. A counter does no work
 * while the program runs: its count is a difference of its threads' costs. Software events and
 * tracepoints stay the kernel's, and we step in only where a group holds both kinds.
 *
 * The files below are in order: each calls only those above it. machine.h declares the rest. */
#ifndef SIMULATOR_PMU_H
#define SIMULATOR_PMU_H

#include "../machine.h"

#include <linux/errno.h>
#include <linux/perf_event.h>

enum { FORMAT_LOST = 1 << 4 };        /* The kernel's headers have it only from 6.0. */
enum { WRITE_LOCK = 1, NO_LOCK = 2 }; /* F_WRLCK and F_UNLCK */

/* When a counter counts. Any number between these means in each thread from its next exec, which is
 * one whose record has at least that number. */
enum { ALWAYS = 0, NEVER = INT32_MAX };

typedef struct reading {
    uint64_t events, cycles;
} reading;

/* Each process maps the table at its own address, so a link is a slot's number. Slot 0 is none. */
typedef uint32_t slot_number;

typedef struct counter {
    uint64_t id; /* as PERF_EVENT_IOC_ID gives it, or 0 in a free slot */
    uint64_t read_format;
    int32_t opener, opening_thread;
    bool may_be_closed; /* its opener has closed it, and another process had it then */

    /* Its group, in the order of opening */
    slot_number leader, next;
    bool is_kernels;
    bool is_answered; /* by us. One of the kernel's is, once its group has one of ours */
    bool is_in_kernels_group;

    /* Whom it counts */
    uint32_t root;      /* its thread's record, or NO_RECORD for one outside the run */
    uint32_t first_new; /* the first record to begin after it was opened */
    bool inherits, inherits_only_threads, begins_at_exec, ends_at_exec;

    /* What it counts, and has counted */
    uint32_t type; /* this and the next as in perf_event_attr */
    uint64_t config;
    sim_formula formula;
    enum sim_cost clock; /* cycles, or instructions where those are not modelled */
    bool wants_kernel_mode, began_cold, has_been_read;
    uint32_t own_start, start; /* ALWAYS and so on: without its leader's say, and with it */
    reading banked, base;      /* its count when `start` last changed, and its threads' total */
    uint64_t reset_at;

    /* Overflow */
    uint64_t period, next_overflow, lost;
    uint32_t overflows_left; /* from PERF_EVENT_IOC_REFRESH, or 0 for no limit */
    bool samples_address;

    bool was_refused_mapping; /* see map_counter() */
} counter;

/* ---- counters.c: the run's slots, and groups ---- */

extern sim_pmu *pmu; /* NULL if the table has no room for one */

void find_pmu(void);
int32_t own_pid(void);

/* The rest need the lock, here and below. LOCK_COUNTERS holds it to the end of the scope. */
bool lock_counters(void);
void unlock_counters(const bool *unused);
#define LOCK_COUNTERS __attribute__((cleanup(unlock_counters), unused)) bool lock = lock_counters()

/* These tell the command, and give -error. */
Word refuse_event(sim_refusal refusal, Int error);
Word refuse_counter(const counter *self, enum sim_refusal_cause cause, Int error);

counter *counter_at(slot_number slot); /* NULL for 0 */
slot_number slot_of(const counter *self);
slot_number slots_in_use(void); /* the last that has ever been used */
counter *claim_counter(void);   /* or NULL. It is free until it has an id */
uint64_t new_counter_id(void);
void join_group(counter *self, counter *leader); /* `leader` may be `self` */
void free_counter(counter *self);                /* A leader's members become leaders. */

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot go in parentheses. */
#define EACH_MEMBER(member, of)                                                                    \
    for (counter *member = counter_at((of)->leader); member; member = counter_at(member->next))
#define EACH_COUNTER(each)                                                                         \
    for (counter *each = counter_at(1); slot_of(each) <= slots_in_use(); each++)                   \
        if (each->id)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- descriptors.c: which of this process's descriptors are counters ---- */

bool may_be_counter(UWord descriptor);                      /* needs no lock */
counter *counter_of(UWord descriptor);                      /* or NULL */
Int descriptor_of(const counter *self);                     /* or -1 */
void set_descriptor(UWord descriptor, const counter *self); /* `self` may be NULL */
UWord descriptors_end(void);                                /* past all that are counters */
Word open_descriptor(const counter *self, bool closes_on_exec);
bool is_closed(const counter *self); /* in every process */
void find_descriptors(void);         /* those that came by exec, or from another process */

/* Gives a descriptor that the simulator opened to the program, if it is within its limit. */
Word hand_to_program(Word descriptor);

/* ---- kernel_events.c: the kernel's events in our groups ---- */

Word control_kernel_event(const counter *self, UWord request, UWord argument);
bool read_kernel_event(const counter *self, uint64_t *count, uint64_t *lost);

/* ---- counting.c ---- */

bool has_executed(const counter *self);      /* its thread, since it was opened; or has exited */
reading lifetime_count(const counter *self); /* which no reset changes */
void update_start(counter *self);            /* after its own or its leader's has changed */
void enable_counter(counter *self);
void disable_counter(counter *self);
void reset_counter(counter *self);

/* ---- closing.c ---- */

void drop_closed_members(const counter *self);
void free_closed_counters(void);

/* ---- wanted_models.c ---- */

bool ask_for_models(uint32_t record, uint32_t models); /* gives whether any must start cold */
void wait_for_models(uint32_t record);                 /* without the lock */

/* ---- ring.c: the buffer from which a handler of overflows learns the address ---- */

typedef struct ring {
    struct perf_event_mmap_page *header; /* or NULL */
    SizeT size;                          /* with the header */
    bool overwrites;
    uint64_t unreported_losses;
} ring;

Word map_ring(ring *self, SizeT size, bool overwrites);
bool write_sample(ring *self, const counter *source, Addr address); /* false if it is lost */

/* ---- overflow.c ---- */

void watch_for_overflow(const counter *self);
void forget_overflows(ThreadId thread); /* in a forked child */

/* ---- hl_output.c ---- */

void notice_fork_for_hl(ThreadId thread); /* in the child */

/* ---- opening.c, calls.c, files.c and start.c: machine.h declares what they have ---- */

#endif
