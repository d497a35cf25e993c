/* kind=serialisation ranks=6
 * Along each row of a grid, a rank updates its tile before it passes the panel on. The fix passes it on first.
 */
#include "../work.h"

int main(int argc, char **argv) {
    static double panel[256];
    begin(&argc, &argv);
    int shape[2] = {2, 3}, periodic[2] = {0, 0}, along[2] = {0, 1}, left, right;
    MPI_Comm grid, row;
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &grid);
    MPI_Cart_sub(grid, along, &row);
    MPI_Cart_shift(row, 0, 1, &left, &right);
    for (int step = 0; step < 40; step++) {
        MPI_Request incoming, outgoing;
        MPI_Irecv(panel, 256, MPI_DOUBLE, left, step, row, &incoming);
        work(9);
        MPI_Wait(&incoming, MPI_STATUS_IGNORE); /* HERE */
        if (!FIXED) work(8); /* HERE */
        MPI_Isend(panel, 256, MPI_DOUBLE, right, step, row, &outgoing); /* HERE */
        if (FIXED) work(8);
        MPI_Wait(&outgoing, MPI_STATUS_IGNORE);
        MPI_Barrier(grid);
    }
    return MPI_Finalize();
}
