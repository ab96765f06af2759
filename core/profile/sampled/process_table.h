/* The live processes that are being sampled, and their code. */
#ifndef PK_PROCESS_TABLE_H
#define PK_PROCESS_TABLE_H

#include "call_tree.h"

typedef struct pk_followed_process {
    pk_sampled_process process;
    int64_t threads; /* it is forgotten when the last exits */
    int64_t losses;  /* the table's, when its mappings were last known to be whole */
    struct pk_followed_process *next;
} pk_followed_process;

enum { PK_PROCESS_BUCKETS = 1024 };

/* Zero is empty, once `symbols` is set. */
typedef struct pk_process_table {
    pk_symbols *symbols;
    int64_t losses; /* how often records have been dropped, which may have been of mappings */
    pk_followed_process *buckets[PK_PROCESS_BUCKETS];
} pk_process_table;

/* Finds a process, or adds it with the mappings that /proc has. NULL if out of memory. */
PK_INTERNAL pk_followed_process *pk_follow_process(pk_process_table *self, pid_t process);

/* After an unknown address: reads the mappings again, if their records may have been dropped. */
PK_INTERNAL void pk_refresh_process(pk_process_table *self, pk_followed_process *followed,
                                    pid_t thread);

/* A new thread, if the two are the same. */
PK_INTERNAL void pk_process_forked(pk_process_table *self, pid_t parent, pid_t child);
PK_INTERNAL void pk_process_execed(pk_process_table *self, pid_t process);
PK_INTERNAL void pk_process_lost_thread(pk_process_table *self, pid_t process);

PK_INTERNAL void pk_forget_processes(pk_process_table *self);

#endif
