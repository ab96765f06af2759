/* A threaded MPI program whose last rank is the slowest, or dies, or whose ranks all hang. */
#include "workload.h"

#include <mpi.h>
#include <papikit.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static void hang(void) {
    papikit_region_begin("hang");
    puts("hanging");
    fflush(stdout);
    for (;;)
        pause();
}

int main(int argc, char **argv) {
    int provided, rank, size;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    touch_pages_on_a_thread(1000 * (rank + 1));
    papikit_region_begin("work");
    usleep(rank == size - 1 ? 400000 : 10000);
    papikit_region_end("work");
    if (argc > 1 && strcmp(argv[1], "hang") == 0)
        hang();
    if (argc > 1 && rank == size - 1)
        raise(SIGKILL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
