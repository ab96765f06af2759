/* What comes from the original papiex: its result folders, -M, -s and papiex-config. */
#ifndef CLI_PAPIEX_H
#define CLI_PAPIEX_H

#include "../supervise/supervise.h"

/* ---- config.c ---- */

int print_build_flags(char *const *flags);

/* ---- mpip.c and shell.c ---- */

char *find_mpip(void);                                                            /* or dies */
void direct_mpip(run_environment *self, const char *options, const char *folder); /* or NULLs */
int print_shell_lines(const run_options *options);

/* ---- folders.c ---- */

typedef struct output_folder {
    char *path;
    char *rendezvous; /* for a job: the link by which its ranks found the folder */
} output_folder;

output_folder claim_folder(const session *self);
char *make_result_folder(const session *self); /* always a new one */

/* ---- summaries.c ---- */

bool write_files(const session *self, output_folder *folder, const pk_node *whole); /* or warns */

/* For the last rank of a job to finish, returns the whole job. Otherwise NULL. */
papikit_result *gather_job(const session *self, const output_folder *folder);

#endif
