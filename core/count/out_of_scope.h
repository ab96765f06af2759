/* The threads and child processes outside a measurement's scope. If they work meanwhile, a note
 * says so. Watching them takes system calls, so none of this belongs inside a measured window. It
 * never fails: what cannot be seen gets no note. */
#ifndef PK_OUT_OF_SCOPE_H
#define PK_OUT_OF_SCOPE_H

#include "../result/result.h"

struct pk_target;
typedef struct pk_out_of_scope pk_out_of_scope;

/* Work is processor time in nanoseconds, or instructions under the simulator. */
typedef struct pk_left_out {
    bool is_simulated;
    bool had_descendants; /* when the watch began */
    int64_t measured, by_threads, by_processes;
    int64_t lead_ns;     /* how long before a set's start its first reading was taken */
    bool may_be_earlier; /* so some of `by_threads` may be from that time */
} pk_left_out;

typedef struct pk_thread_work {
    int64_t own, others;
} pk_thread_work;

/* The calling thread's work so far, and that of all the process's other threads. */
PK_INTERNAL pk_thread_work pk_work_of_threads(bool simulated);

PK_INTERNAL int64_t pk_online_cpus(void);

/* Begins watching, for a measurement on the calling thread. NULL, which the other functions accept,
 * if the target leaves nothing out. */
PK_INTERNAL pk_out_of_scope *pk_out_of_scope_watch(const struct pk_target *target);
PK_INTERNAL void pk_out_of_scope_free(pk_out_of_scope *self);

/* Work that threads and waited-for children do between these two calls is ignored. */
PK_INTERNAL void pk_out_of_scope_pause(pk_out_of_scope *self);
PK_INTERNAL void pk_out_of_scope_resume(pk_out_of_scope *self);

/* Brings their work up to date. Whoever can should call it now and then while a descendant lives,
 * since a process takes its time with it when it ends. */
PK_INTERNAL void pk_out_of_scope_poll(pk_out_of_scope *self);
PK_INTERNAL __attribute__((unused)) bool pk_out_of_scope_has_children(const pk_out_of_scope *self);

PK_INTERNAL pk_left_out pk_out_of_scope_work(const pk_out_of_scope *self); /* as of the last poll */

/* For a measurement that many threads share. Joining puts the calling thread in scope, and it
 * leaves as it exits. */
PK_INTERNAL void pk_join_measurement(pk_out_of_scope *self);
PK_INTERNAL void pk_leave_measurement(pk_out_of_scope *self);

/* Forgets the work so far, and keeps the threads that have joined. */
PK_INTERNAL void pk_out_of_scope_restart(pk_out_of_scope *self);

/* How a note says when the work was done, and which options count it. */
typedef struct pk_out_of_scope_words {
    const char *threads, *when, *scope_option, *descendants_option;
} pk_out_of_scope_words;

/* Adds a note for threads and one for processes, if they did real work up to the latest look.
 * `measured_ns` is the wall time for which the measurement was running. */
PK_INTERNAL void pk_out_of_scope_note(pk_node *whole, const pk_out_of_scope *self,
                                      int64_t measured_ns, const pk_out_of_scope_words *words);
PK_INTERNAL void pk_note_left_out(pk_node *whole, const pk_left_out *work, int64_t measured_ns,
                                  const pk_out_of_scope_words *words);

/* ---- out_of_scope_regions.c: the one watch that all threads' regions share ---- */

/* Call it once on each thread, and again after the options change, before its first region. */
PK_INTERNAL PK_COLD void pk_regions_gain_thread(const papikit_options *options);

/* For a result of regions that has its elapsed time. With `reset`, the watch begins again.
 * Processes that the scope has, but the counters could not follow, become a gap. */
PK_INTERNAL void pk_out_of_scope_note_regions(pk_node *whole, bool reset);

/* Call it when the options change, or after a fork. */
PK_INTERNAL void pk_out_of_scope_forget_regions(void);
PK_INTERNAL void pk_regions_lose_thread(void); /* as any thread exits */

#endif
