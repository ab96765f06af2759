/* A result's place in a job of many ranks. */
#include "notes.h"

void pk_set_job(pk_node *whole, const pk_job *job) {
    pk_facts *facts = pk_edit_facts(whole);
    whole->rank = job ? job->rank : PK_ABSENT;
    facts->job_size = job && job->size > 0 ? job->size : PK_ABSENT;
    facts->job = job ? pk_name(whole, job->name) : NULL;
    if (job && job->size < 0)
        pk_add_note(whole, PK_NOTE_JOB_SIZE_UNKNOWN,
                    "the launcher did not give the job's size, so its last ranks could be "
                    "missing unnoticed");
}
