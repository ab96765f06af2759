/* Which MPI or Slurm job this is, from what its launcher leaves behind. No MPI library is used. */
#include "cli.h"

#include <stdlib.h>
#include <unistd.h>

static pid_t parent_of(pid_t process) {
    char *path = text_of("/proc/%d/stat", process), *stat = file_contents(path, NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    pid_t parent = name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
    free(path);
    free(stat);
    return parent;
}

/* MPICH puts no job in the environment, but its proxies on every node share a control port. */
static char *hydra_job(void) {
    char *job = NULL;
    for (pid_t process = getppid(); !job && process > 1; process = parent_of(process)) {
        size_t length = 0;
        char *path = text_of("/proc/%d/cmdline", process), *words = file_contents(path, &length);
        if (words && strcmp(base_name(words), "hydra_pmi_proxy") == 0)
            for (char *word = words; !job && word < words + length; word += strlen(word) + 1)
                if (strcmp(word, "--control-port") == 0 && word + strlen(word) < words + length)
                    job = text_of("hydra-%s", word + strlen(word) + 1);
        free(path);
        free(words);
    }
    return job;
}

char *job_identity(void) {
    static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID"};
    char *job = getenv("PMI_RANK") ? hydra_job() : NULL;
    for (size_t i = 0; !job && i < COUNT(names); i++)
        if (getenv(names[i]))
            job = text_of("%s", getenv(names[i]));
    const char *slurm = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    if (!job && slurm)
        job = text_of("slurm-%s.%s", slurm, step ? step : "0");
    return job ? job : text_of("%s", "");
}
