/* Regions: each thread's stack and tree of them, and the registry of all threads' trees. */
#ifndef PK_REGIONS_H
#define PK_REGIONS_H

#include "leader.h"
#include "tree.h"

#include <pthread.h>

/* What regions count. */
typedef struct pk_region_setup {
    unsigned version; /* 0 until it is chosen */
    char *events;
    size_t width;
    papikit_options options;
    const char *note;
    const char *natures; /* see pk_add_nature_line(); or NULL */
} pk_region_setup;

/* A thread's part. `lock` guards the tree and `in_use`; the rest is the thread's alone. */
typedef struct pk_region_thread {
    pthread_mutex_t lock;
    pk_tree tree;
    pk_tree taken; /* guarded by PK_LOCK_REGIONS: what a reset took, until its result is whole */
    size_t in_use; /* open regions and running calipers */
    unsigned version;
    struct pk_region_thread *previous, *next;
    papikit_set handle;
    pk_set *set;      /* while it runs */
    bool call_waited; /* of the call that is being ended */
    size_t depth;
    struct pk_frame {
        pk_region *region;
        int64_t began_ns;
    } frames[PK_MAX_DEPTH];
    pk_reading *marks; /* for each frame: the readings at its start, and its inner regions' sums */
    pk_accumulator *call; /* room for one call's accumulators */
} pk_region_thread;

/* The calling thread's state, brought up to the present setup and marked in use. */
PK_INTERNAL int32_t pk_region_thread_acquire(pk_region_thread **thread);
PK_INTERNAL void pk_region_thread_release(pk_region_thread *thread);
PK_INTERNAL pk_region_thread *pk_region_thread_here(void); /* or NULL */

/* Frees an exiting thread's state, which has no open region, and keeps its tree. */
PK_INTERNAL void pk_region_thread_retire(pk_region_thread *thread);
PK_INTERNAL void pk_region_threads_forked(void);

/* A new set of the regions' events. The caller has acquired its thread's state, so they cannot
 * change. */
PK_INTERNAL PK_COLD int32_t pk_regions_open_set(papikit_set *set);

/* Records calls of this thread that got no region, as pk_tree_refuse() does. */
PK_INTERNAL PK_COLD void pk_regions_refuse(pk_region *parent, uint64_t hash, pk_loss loss);

/* Tells the journal whether an outermost call that got no region is in progress on this thread. */
PK_INTERNAL PK_COLD void pk_regions_mark_refused(bool open);

/* Keeps the thread's error message for the notes of the next result, and returns `status`. */
PK_INTERNAL PK_COLD int32_t pk_regions_complain(int32_t status);

/* ---- For making a result. The caller holds PK_LOCK_REGIONS across all of these. ---- */

PK_INTERNAL const pk_region_setup *pk_regions_setup(void);
PK_INTERNAL const char *pk_region_note(size_t index); /* NULL past the last */
PK_INTERNAL void pk_forget_region_notes(void);
PK_INTERNAL void pk_journal_notes(void);

/* Visits each thread's tree that is not empty, until a visit gives false or memory runs out. With
 * `take`, the counts leave the threads, but they are visited again unless they are forgotten. */
typedef bool (*pk_tree_visitor)(const pk_tree *tree, void *context);
PK_INTERNAL bool pk_visit_trees(bool take, pk_tree_visitor visit, void *context);
PK_INTERNAL void pk_forget_taken(void);

/* Gives the journal the notes on threads and children that worked outside the regions' scope. */
PK_INTERNAL void pk_journal_work_left_out(void);

/* A tree with no regions: the losses of threads that could not be registered. */
PK_INTERNAL const pk_tree *pk_stray_losses(void);

/* ---- stack.c ---- */

/* Pause and begin again a call whose task waits. With `switches_show`, its clocks are estimates. */
PK_INTERNAL void pk_park_call(const char *name, int32_t switches_show);
PK_INTERNAL void pk_resume_call(const char *name);

/* Ends a call during which other tasks may have run unseen, so that its counts are estimates. */
PK_INTERNAL int32_t pk_end_waited_call(const char *name);

/* ---- result.c ---- */

/* For another copy of the core. A reset clears nothing unless `receive` succeeds. */
PK_INTERNAL int32_t pk_regions_as_json(int32_t reset, pk_json_receiver receive, void *context);

/* The regions, with a gap for each call that is still open. */
PK_INTERNAL int32_t pk_regions_at_exit(papikit_result **result);

/* ---- calipers.c ---- */

/* Stops the calling thread's running calipers, and adds their passes. */
PK_INTERNAL void pk_calipers_thread_exits(void);

#endif
