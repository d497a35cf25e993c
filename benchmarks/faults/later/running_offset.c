/* kind=serialisation ranks=4
 * Each rank waits for the last number of the rank before it, and only then numbers its cells. The fix adds the offset afterwards.
 */
#include "../work.h"

static long number_cells(void) {
    long first = 0, count = 1000;
#if FIXED
    work(6);
    MPI_Exscan(&count, &first, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
#else
    if (rank > 0) MPI_Recv(&first, 1, MPI_LONG, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* HERE */
    work(6); /* HERE */
    long next = first + count;
    if (rank + 1 < ranks) MPI_Send(&next, 1, MPI_LONG, rank + 1, 0, MPI_COMM_WORLD); /* HERE */
#endif
    return first;
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int refinement = 0; refinement < 35; refinement++) {
        work(10);
        total(number_cells());
        work(8);
        swap_with_neighbours();
    }
    return MPI_Finalize();
}
