/* kind=serialisation ranks=2
 * Each rank works only while it has the token, and there is no collective.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    int token = 0;
    for (int step = 0; step < 200; step++) {
        if (FIXED) {
            work(4);
            swap_with_neighbours();
            continue;
        }
        if (rank || step) MPI_Recv(&token, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* HERE */
        work(4);
        if (!rank || step < 199) MPI_Send(&token, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD); /* HERE */
    }
    return MPI_Finalize();
}
