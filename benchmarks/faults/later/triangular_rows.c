/* kind=load-imbalance ranks=4
 * The rows of a triangular matrix are dealt out in blocks, so the last rank has the longest. The fix deals them out in turn.
 */
#include "../work.h"

enum { ROWS = 400 };
static double own[ROWS], all[ROWS];

static int owner(int row) { return FIXED ? row % ranks : row / (ROWS / ranks); }

static void multiply(void) {
    long entries = 0;
    for (int row = 0; row < ROWS; row++)
        if (owner(row) == rank) entries += row + 1;
    work(entries * 0.0007);
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 45; step++) {
        MPI_Request request;
        MPI_Bcast(all, ROWS, MPI_DOUBLE, 0, MPI_COMM_WORLD); /* HERE */
        multiply(); /* HERE */
        MPI_Iallgather(own, ROWS / ranks, MPI_DOUBLE, all, ROWS / ranks, MPI_DOUBLE, MPI_COMM_WORLD, &request); /* HERE */
        work(2);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        work(4);
    }
    return MPI_Finalize();
}
