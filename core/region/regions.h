/* Regions: each thread's tree of them, and the register of all threads' trees. */
#ifndef PK_REGIONS_H
#define PK_REGIONS_H

#include "../count/count.h"

#include <pthread.h>

enum { PK_MAX_REGIONS = 4096, PK_MAX_REGION_NAME = 1024, PK_MAX_REGION_NOTES = 16 };

/* One event's sum over a region's calls. */
typedef struct pk_tally {
    pk_counter counter; /* its event is NULL until something is added */
    pk_reading total, self;
} pk_tally;

typedef struct pk_region {
    struct pk_region *parent, *same_hash;
    size_t index;
    uint64_t hash;
    bool open;
    int64_t calls, discarded, elapsed_ns;
    const char *name;
    pk_tally tallies[];
} pk_region;

/* Zero, with `width` set, is an empty tree. Parents come before their children. */
typedef struct pk_tree {
    size_t width; /* the number of events */
    size_t count, capacity;
    pk_region **regions, **buckets;
    pid_t thread;
    char thread_name[16];
} pk_tree;

/* Finds or adds a region. NULL if the tree has `limit` already, or memory has run out. */
PK_INTERNAL pk_region *pk_tree_region(pk_tree *tree, pk_region *parent, const char *name,
                                      size_t limit);
PK_INTERNAL void pk_tally_add(pk_tally *tally, const pk_counter *counter, pk_reading total,
                              pk_reading self);

/* Adds one tree's counts to another's. False if some did not fit. */
PK_INTERNAL bool pk_tree_add(pk_tree *sum, const pk_tree *part, size_t limit);

/* Drops all regions but the open ones, whose counts go back to zero. */
PK_INTERNAL void pk_tree_reset(pk_tree *tree);
PK_INTERNAL void pk_tree_free(pk_tree *tree);

/* What regions count. */
typedef struct pk_region_setup {
    unsigned version; /* 0 until it is chosen */
    char *events;
    size_t width;
    papikit_options options;
    const char *note;
} pk_region_setup;

/* A thread's part. `lock` guards the tree and `in_use`; the rest is the thread's alone. */
typedef struct pk_recorder {
    pthread_mutex_t lock;
    pk_tree tree;
    size_t in_use; /* open regions and running calipers */
    unsigned version;
    struct pk_recorder *previous, *next;
    papikit_set handle;
    pk_set *set; /* while it runs */
    size_t depth;
    struct pk_frame {
        pk_region *region;
        int64_t began_ns;
    } frames[PK_MAX_DEPTH];
    pk_reading *marks; /* for each frame: the readings at its start, and its inner regions' sums */
} pk_recorder;

/* The calling thread's recorder, brought up to the present setup and marked in use. */
PK_INTERNAL int32_t pk_recorder_acquire(pk_recorder **recorder);
PK_INTERNAL void pk_recorder_release(pk_recorder *recorder);
PK_INTERNAL pk_recorder *pk_recorder_here(void); /* or NULL */

/* Frees an exiting thread's recorder, which has no open region, and keeps its tree. */
PK_INTERNAL void pk_recorder_retire(pk_recorder *recorder);
PK_INTERNAL void pk_recorders_forked(void);

/* A new set of the regions' events. The caller holds a recorder, so they cannot change. */
PK_INTERNAL PK_COLD int32_t pk_regions_open_set(papikit_set *set);

/* Keeps the thread's error message for the notes of the next result, and returns `status`. */
PK_INTERNAL PK_COLD int32_t pk_regions_complain(int32_t status);

typedef struct pk_region_snapshot {
    pk_tree sum, *threads;
    size_t thread_count;
    char *events;  /* as pk_region_setup has them */
    pk_text notes; /* each ends in a newline */
} pk_region_snapshot;

PK_INTERNAL int32_t pk_regions_snapshot(bool reset, pk_region_snapshot *snapshot);
PK_INTERNAL void pk_snapshot_free(pk_region_snapshot *snapshot);

/* Where this process's regions are to be saved at exit; NULL where they are not. */
typedef struct pk_region_outputs {
    char *requested, *spool;
} pk_region_outputs;
PK_INTERNAL pk_region_outputs pk_regions_outputs(void);
PK_INTERNAL void pk_choose_outputs(void); /* at the first use of regions, under PK_LOCK_REGIONS */
PK_INTERNAL void pk_outputs_forked(void);

/* Stops the calling thread's running calipers, and adds their passes. */
PK_INTERNAL void pk_calipers_thread_exits(void);

#endif
