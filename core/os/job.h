/* This process's place in an MPI job, or any other of many ranks. No MPI library is used. */
#ifndef PK_JOB_H
#define PK_JOB_H

#include "../base/base.h"

/* Names a job whose launcher does not. */
#define PK_JOB_VARIABLE "PAPIKIT_JOB"

typedef struct pk_job {
    long rank;      /* -1 outside a job */
    long size;      /* -1 if it is unknown */
    char name[200]; /* the same for all ranks, and no other job's; "" if it is unknown */
} pk_job;

PK_INTERNAL pk_job pk_current_job(void);

static inline bool pk_has_other_ranks(const pk_job *job) {
    return job->rank >= 0 && job->size != 1;
}

#endif
