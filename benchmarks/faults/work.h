/* What the programs with planted faults share. Each is built twice, with FIXED as 0 and as 1.
 *
 * A program's first comment has the kind of its fault and its number of ranks. HERE marks the lines that a finding may name.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static int rank, ranks;

static void begin(int *argc, char ***argv) {
    int level;
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

static double cpu_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* More than two ranks sleep in place of computing, so that they fit on two cores. */
static void work(double milliseconds) {
    if (ranks > 2 || getenv("SLEEP")) {
        usleep(milliseconds * 1000);
        return;
    }
    for (double end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
        for (volatile int i = 0; i < 1000; i++) continue;
}

static double total(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static void swap_with_neighbours(void) {
    static double out[1024], in[1024];
    int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;
    MPI_Sendrecv(out, 1024, MPI_DOUBLE, right, 0, in, 1024, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 1024, MPI_DOUBLE, left, 1, in, 1024, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
