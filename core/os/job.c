/* Reading the job from what its launcher leaves in the environment and among our ancestors. */
#include "job.h"
#include "../base/environment.h"
#include "proc.h"

#include <signal.h>
#include <unistd.h>

static bool is_hydra_proxy(pid_t process, pk_job *job) {
    char words[4096] = "";
    if (!pk_read_proc_file(process, 0, "cmdline", words, sizeof words - 1) ||
        strcmp(pk_last_part(words), "hydra_pmi_proxy") != 0)
        return false;
    for (const char *word = words; *word; word += strlen(word) + 1)
        if (strcmp(word, "--control-port") == 0)
            snprintf(job->name, sizeof job->name, "hydra-%s", word + strlen(word) + 1);
    return true;
}

/* MPICH puts no job in the environment, but its proxies on every node share a control port. */
static void name_after_hydra(pk_job *job) {
    pid_t process = getppid();
    while (process > 1 && !is_hydra_proxy(process, job))
        process = pk_parent_of(process);
}

/* An interactive shell ignores SIGTTOU, and one that runs a script does not. */
static bool has_job_control(pid_t process) {
    return process > 0 && pk_ignores_signal(process, SIGTTOU);
}

/* The shell of `srun --pty` is the first task of a step, but what is typed there runs only once. */
static bool was_typed_in_step(void) {
    pid_t task = (pid_t)pk_environment_number("SLURM_TASK_PID");
    if (!getenv("SLURM_PTY_PORT"))
        return false;
    for (pid_t process = getpid(); process > 1 && process != task;) {
        process = pk_parent_of(process);
        if (has_job_control(process))
            return true;
    }
    return task != getpid() && has_job_control(task); /* We may have been detached from it. */
}

/* An outer launcher's variables reach the ranks of an inner one, so those that can run inside
 * others come first, and a job is named only by the launcher that gave the rank. */
static const struct launcher {
    const char *sign, *rank, *size, *names[2];
    bool may_be_srun;
} launchers[] = {
    {.rank = "OMPI_COMM_WORLD_RANK",
     .size = "OMPI_COMM_WORLD_SIZE",
     .names = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    /* Hydra, of Intel MPI and MPICH. */
    {.sign = "MPI_LOCALRANKID",
     .rank = "PMI_RANK",
     .size = "PMI_SIZE",
     .names = {"I_MPI_HYDRA_UUID"}},
    {.rank = "FLUX_TASK_RANK",
     .size = "FLUX_JOB_SIZE",
     .names = {"FLUX_JOB_ID_PATH", "FLUX_JOB_ID"}},
    {.rank = "PALS_RANKID", .size = "PMI_SIZE", .names = {"PALS_APID"}, .may_be_srun = true},
    {.rank = "PMI_RANK",
     .size = "PMI_SIZE",
     .names = {"PMI_JOBID", "I_MPI_HYDRA_UUID"},
     .may_be_srun = true},
    /* A batch script has SLURM_PROCID too, but only a task of srun has a step's size. */
    {.rank = "SLURM_PROCID", .size = "SLURM_STEP_NUM_TASKS", .may_be_srun = true},
    {.rank = "SLURM_PROCID", .size = "SLURM_NTASKS", .may_be_srun = true},
    /* Not every PALS gives the size. */
    {.rank = "PALS_RANKID", .names = {"PALS_APID"}, .may_be_srun = true},
};

static bool has_launched(const struct launcher *launcher, pk_job *job) {
    job->rank = pk_environment_number(launcher->rank);
    job->size = launcher->size ? pk_environment_number(launcher->size) : -1;
    if (job->rank < 0 || (launcher->size && job->rank >= job->size))
        return false;
    bool is_batch_script = launcher->size && strcmp(launcher->size, "SLURM_NTASKS") == 0 &&
                           getenv("SLURM_JOB_NODELIST");
    return !is_batch_script && (!launcher->sign || getenv(launcher->sign)) &&
           !(launcher->may_be_srun && was_typed_in_step());
}

static void name_after_variable(pk_job *job, const char *variable) {
    const char *name = variable ? getenv(variable) : NULL;
    if (name && !*job->name)
        snprintf(job->name, sizeof job->name, "%s", name);
}

static void name_job(const struct launcher *launcher, pk_job *job) {
    const char *slurm = getenv("SLURM_JOB_ID"), *step = getenv("SLURM_STEP_ID");
    if (slurm && strcmp(launcher->rank, "SLURM_PROCID") == 0)
        snprintf(job->name, sizeof job->name, "slurm-%s.%s", slurm, step ? step : "0");
    if (launcher->sign)
        name_after_hydra(job);
    name_after_variable(job, launcher->names[0]);
    name_after_variable(job, launcher->names[1]);
    name_after_variable(job, PK_JOB_VARIABLE);
}

pk_job pk_current_job(void) {
    pk_job job = {0};
    for (size_t i = 0; i < PK_COUNT(launchers); i++) {
        if (has_launched(&launchers[i], &job)) {
            name_job(&launchers[i], &job);
            return job;
        }
    }
    return (pk_job){.rank = -1, .size = -1};
}
