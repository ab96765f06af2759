/* A launcher lets each rank join MPI once, so --repeat cannot run an MPI program again. */
#include "../../os/family.h"
#include "supervise.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char mpi_repeat_advice[] =
    "a rank can join MPI only once, so --repeat cannot go inside the launcher: put it outside, as "
    "in `papikit stat --repeat 5 mpirun ...` on one node, or launch the job several times";

bool repeats_a_rank(const session *self) {
    return self->job.rank >= 0 && self->options->repeat > 1;
}

bool file_calls_mpi(const char *path) {
    static const char *const calls[] = {"MPI_Init", "MPI_Init_thread", "mpi_init_",
                                        "mpi_init_thread_", "mpi_init_f08_"};
    struct stat about;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = file >= 0 && fstat(file, &about) == 0
                      ? mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    if (file >= 0)
        close(file);
    if (bytes == MAP_FAILED)
        return false;
    bool found = false;
    for (size_t i = 0; !found && i < COUNT(calls); i++)
        found = memmem(bytes, (size_t)about.st_size, calls[i], strlen(calls[i]) + 1);
    munmap(bytes, (size_t)about.st_size);
    return found;
}

static bool has_loaded_mpi(pid_t process) {
    pk_proc_maps maps = pk_open_maps(process);
    bool found = false;
    for (pk_proc_mapping mapping; !found && pk_next_mapping(&maps, &mapping);)
        found = strstr(mapping.path, "/libmpi");
    pk_close_maps(&maps);
    return found;
}

bool descendant_has_loaded_mpi(void) {
    pk_ids processes = {0};
    pk_list_descendants(&processes, 0);
    bool found = false;
    for (size_t i = 0; !found && i < processes.count; i++)
        found = has_loaded_mpi(processes.ids[i]);
    free(processes.ids);
    return found;
}
