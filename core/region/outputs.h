/* Where this process's regions go. The caller of all these holds PK_LOCK_REGIONS. */
#ifndef PK_REGION_OUTPUTS_H
#define PK_REGION_OUTPUTS_H

#include "journal/reader.h"

/* siblings.c: whether an earlier worker of this process's parent wrote the file. */
PK_INTERNAL bool pk_is_file_of_sibling(const char *given, int file);

/* ---- owner.c: which process of a run gets PAPIKIT_OUTPUT=FILE under that name ---- */

/* Leaves the name to the programs that this process starts. For the commands. */
PK_INTERNAL __attribute__((unused)) void pk_disown_output(void);

/* PAPIKIT_OUTPUT made absolute, the same for all of a run's processes. The caller frees it. */
PK_INTERNAL char *pk_output_path(const char *given);
PK_INTERNAL bool pk_names_folder(const char *path);
PK_INTERNAL void pk_owner_forked(void);

/* A process's hold on a name, from choosing it until its journal is there. */
typedef struct pk_claim {
    char *path;         /* the caller frees it; NULL if memory ran out */
    int old_file;       /* what the name leads to now, locked against other claims; or -1 */
    bool is_own;        /* that is the journal of this process, before an exec */
    bool is_free;       /* the name leads to nothing */
    bool is_descendant; /* of the owner, so the name has a pid in it */
} pk_claim;

/* `given` is the variable's value, and `path` the same made absolute. With `contested`, another
 * process has just taken the name. */
PK_INTERNAL pk_claim pk_claim_output(const char *given, const char *path, bool contested);

/* ---- outputs.c ---- */

/* At the first use of regions, opens the journal if they have somewhere to go. True that once. */
PK_INTERNAL bool pk_choose_outputs(void);
PK_INTERNAL void pk_outputs_forked(void);

/* Records the host, the environment, the rank, and the processes that the counters lost. Given the
 * regions' elapsed time, and not PK_ABSENT, it notes the threads and children that they left out.
 */
PK_INTERNAL void pk_journal_facts(int64_t measured_ns);

/* Records those facts again if the losses have changed. */
PK_INTERNAL void pk_journal_losses(void);

/* The notes of papikit_regions_add_note(), which last until the regions are reset. */
PK_INTERNAL int32_t pk_keep_bindings_note(const char *kind, const char *text);
PK_INTERNAL void pk_add_bindings_notes(pk_node *whole);
PK_INTERNAL void pk_forget_bindings_notes(void);

/* A note that finished calls were cleared, only for the journal and the result at exit. */
PK_INTERNAL void pk_outputs_cleared(void);
PK_INTERNAL void pk_add_notes_of_outputs(pk_node *whole);

/* What is to be saved as JSON at exit. Paths are NULL where nothing is. */
typedef struct pk_exit_plan {
    const char *file;        /* for PAPIKIT_OUTPUT=FILE */
    papikit_result *earlier; /* to add to that: this process's regions before an exec */
    const char *in_folder, *in_run_folder; /* in place of a journal that would not serve */
    const char *owned_name;                /* from which the names of descendants' files are made */
    pk_journal_header header;              /* only what makes gaps */
} pk_exit_plan;
PK_INTERNAL pk_exit_plan pk_plan_exit(void);

/* Gives a result this process's rank, if it is in a job. */
PK_INTERNAL void pk_add_own_rank(pk_node *whole);

#endif
