/* What /proc says of a process: its threads, its descendants, and its accounts. Unless they say
 * otherwise, these functions return 0 or an errno, and a process of 0 is the caller's. */
#ifndef PK_FAMILY_H
#define PK_FAMILY_H

#include "../source/source.h"

/* A growing list of thread or process ids. Zero is empty, and its owner frees `ids`. */
typedef struct pk_ids {
    pid_t *ids;
    size_t count, capacity;
} pk_ids;

PK_INTERNAL int pk_append_id(pk_ids *list, pid_t id);
PK_INTERNAL void pk_sort_ids(pk_ids *list);
PK_INTERNAL bool pk_has_id(const pk_ids *sorted, pid_t id);

PK_INTERNAL int pk_append_threads(pk_ids *list, pid_t process);

/* Fills an empty list, in order of id. An observer is never among its subject's descendants. */
PK_INTERNAL int pk_list_descendants(pk_ids *list, pid_t process);

typedef struct pk_spending {
    int64_t user_ns, system_ns, minor_faults, major_faults;
} pk_spending;

/* /proc/PID/stat. Its times are whole ticks. */
typedef struct pk_account {
    char state;
    pid_t parent;
    int64_t threads;
    int64_t started; /* in ticks since boot, which tells a reused id from the earlier task */
    pk_spending own;
    pk_spending reaped; /* by the children that it has waited for */
} pk_account;

/* Of one thread, or with a `thread` of 0 the whole process. False if it is gone or hidden. */
PK_INTERNAL bool pk_read_account(pid_t process, pid_t thread, pk_account *account);

/* The processor time of all the threads that a process has had. -1 if it is gone. */
PK_INTERNAL int64_t pk_cpu_ns_of(pid_t process);

#endif
