/* kind=serialisation ranks=6
 * Each rank receives before it packs and sends.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    double edge[512] = {0}, next[512];
    for (int step = 0; step < 60; step++) {
        if (!FIXED && rank > 0) MPI_Recv(next, 512, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* HERE */
        work(4);
        if (rank < ranks - 1) MPI_Send(edge, 512, MPI_DOUBLE, rank + 1, 0, MPI_COMM_WORLD); /* HERE */
        if (FIXED && rank > 0) MPI_Recv(next, 512, MPI_DOUBLE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        total(1);
        work(5);
    }
    return MPI_Finalize();
}
