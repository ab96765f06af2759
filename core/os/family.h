/* A process's threads and descendants. Unless they say otherwise, these functions return 0 or an
 * errno, and a process of 0 is the caller's. */
#ifndef PK_FAMILY_H
#define PK_FAMILY_H

#include "proc.h"

/* A growing list of thread or process ids. Zero is empty, and its owner frees `ids`. */
typedef struct pk_ids {
    pid_t *ids;
    size_t count, capacity;
} pk_ids;

PK_INTERNAL int pk_append_id(pk_ids *list, pid_t id);
PK_INTERNAL void pk_sort_ids(pk_ids *list);
PK_INTERNAL bool pk_has_id(const pk_ids *sorted, pid_t id);

PK_INTERNAL int pk_append_threads(pk_ids *list, pid_t process);

/* Fills an empty list, in order of id. It leaves out the caller's own process. */
PK_INTERNAL int pk_list_descendants(pk_ids *list, pid_t process);

/* The processor time of all the threads that a process has had. -1 if it is gone. */
PK_INTERNAL int64_t pk_cpu_ns_of(pid_t process);

#endif
