/* kind=load-imbalance ranks=5
 * In every fifth step, rank 0 gathers the field and analyses it alone. In the fix, each rank analyses its own part.
 */
#include "../work.h"

static double part[2048], whole[5 * 2048];

static void analyse(void) {
    double spectrum[64] = {0};
#if FIXED
    work(60.0 / ranks);
    MPI_Allreduce(MPI_IN_PLACE, spectrum, 64, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#else
    MPI_Gather(part, 2048, MPI_DOUBLE, whole, 2048, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* HERE */
    if (rank == 0) work(60); /* HERE */
    MPI_Bcast(spectrum, 64, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* HERE */
#endif
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 1; step <= 60; step++) {
        work(12);
        swap_with_neighbours();
        if (step % 5 == 0) analyse();
    }
    return MPI_Finalize();
}
