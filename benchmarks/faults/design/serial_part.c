/* kind=load-imbalance ranks=4
 * Rank 0 alone solves the coarse problem.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    double coarse[64] = {0};
    for (int step = 0; step < 100; step++) {
        work(10);
        MPI_Reduce(rank ? coarse : MPI_IN_PLACE, coarse, 64, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD); /* HERE */
        if (FIXED || rank == 0) work(FIXED ? 8.0 / ranks : 8);
        MPI_Bcast(coarse, 64, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* HERE */
    }
    return MPI_Finalize();
}
