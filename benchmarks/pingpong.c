/* Prints pairs of round-trip times of 8 bytes: unrecorded, then recorded.
 *
 * The time between two cores changes severalfold with their placement, from one second to the next. So the two kinds
 * take turns within one run, and the unrecorded calls go straight to the MPI library.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

enum { ROUNDS = 200, TRIPS = 500 };

static double round_trip(int rank, __typeof__(MPI_Send) *send, __typeof__(MPI_Recv) *receive) {
    double ball = 0, start = MPI_Wtime();
    for (int trip = 0; trip < TRIPS; trip++) {
        if (rank == 0) send(&ball, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        receive(&ball, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1) send(&ball, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - start) / TRIPS;
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    Dl_info place;
    dladdr(dlsym(RTLD_NEXT, "MPI_Initialized"), &place); /* which the recorder does not define */
    void *mpi = dlopen(place.dli_fname, RTLD_NOW);
    double seconds[ROUNDS][2];
    for (int round = 0; round < ROUNDS; round++) {
        seconds[round][0] = round_trip(rank, dlsym(mpi, "MPI_Send"), dlsym(mpi, "MPI_Recv"));
        seconds[round][1] = round_trip(rank, MPI_Send, MPI_Recv);
    }
    for (int round = 0; rank == 0 && round < ROUNDS; round++) printf("%g %g\n", seconds[round][0], seconds[round][1]);
    MPI_Finalize();
    return 0;
}
