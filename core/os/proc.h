/* The one reader of each of /proc/PID/stat, status and maps. A process of 0 is the caller's, and a
 * thread of 0 means the whole process. Reading fails if the task is gone or hidden. */
#ifndef PK_PROC_H
#define PK_PROC_H

#include "../base/base.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct pk_proc_path {
    char text[80];
} pk_proc_path;
PK_INTERNAL pk_proc_path pk_path_in_proc(pid_t process, pid_t thread, const char *name);

/* Reads a file of one line or so, such as `comm`, as a string. */
PK_INTERNAL bool pk_read_proc_file(pid_t process, pid_t thread, const char *name, char *buffer,
                                   size_t capacity);

/* ---- stat ---- */

typedef struct pk_usage {
    int64_t user_ns, system_ns, minor_faults, major_faults; /* The times are whole ticks. */
} pk_usage;

typedef struct pk_proc_stat {
    char state;
    bool is_fork; /* it has not called exec since it was forked */
    pid_t parent;
    int64_t threads;
    int64_t started; /* in ticks since boot, which tells a reused id from the earlier task */
    pk_usage own;
    pk_usage reaped; /* of the children that it has waited for */
    int exit_status; /* of a zombie, as waitpid() gives it; 0 for another user's */
} pk_proc_stat;

PK_INTERNAL bool pk_read_proc_stat(pid_t process, pid_t thread, pk_proc_stat *stat);
PK_INTERNAL pid_t pk_parent_of(pid_t process); /* 0 if it has none, or is hidden */

/* ---- The machine's /proc/stat ---- */

typedef struct pk_machine_time {
    int64_t busy_ns, stolen_ns; /* The first includes the second. Both are 0 if it is hidden. */
} pk_machine_time;

PK_INTERNAL pk_machine_time pk_read_machine_time(void);

/* ---- status ---- */

/* Sizes are in KiB, and are 0 for a zombie. */
typedef struct pk_proc_status {
    uint64_t vm_peak, vm_hwm, vm_exe, vm_lib, vm_data, vm_stack, vm_locked, rss_file, rss_shmem;
    uint64_t voluntary_switches, involuntary_switches;
    uint64_t ignored_signals; /* bit n - 1 for signal n */
} pk_proc_status;

PK_INTERNAL bool pk_read_proc_status(pid_t process, pid_t thread, pk_proc_status *status);
PK_INTERNAL bool pk_ignores_signal(pid_t process, int signal);

/* ---- maps ---- */

typedef struct pk_proc_mapping {
    uint64_t start, end, offset, inode;
    uint32_t major, minor; /* of the file's device */
    char access[5];        /* such as "r-xp" */
    const char *path;      /* "" if it has none. Valid until the next mapping is read */
} pk_proc_mapping;

typedef struct pk_proc_maps {
    FILE *file; /* NULL if it cannot be read, and then there are no mappings */
    char *line;
    size_t capacity;
} pk_proc_maps;

PK_INTERNAL pk_proc_maps pk_open_maps(pid_t process);
PK_INTERNAL bool pk_next_mapping(pk_proc_maps *maps, pk_proc_mapping *mapping);
PK_INTERNAL void pk_close_maps(pk_proc_maps *maps);

#endif
