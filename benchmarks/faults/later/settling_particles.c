/* kind=load-imbalance ranks=2
 * After an even first phase, the particles settle in rank 0's half of the box. The fix moves the border with them.
 */
#include "../work.h"

static void migrate(void) {
    static double out[512], in[512];
    MPI_Request requests[2];
    MPI_Irecv(in, 512, MPI_DOUBLE, 1 - rank, 3, MPI_COMM_WORLD, &requests[0]); /* HERE */
    MPI_Isend(out, 512, MPI_DOUBLE, 1 - rank, 3, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 40; step++) {
        work(8);
        swap_with_neighbours();
    }
    for (int step = 0; step < 90; step++) {
        double below = FIXED ? 0.5 : 0.5 + 0.45 * (step < 40 ? step / 40.0 : 1);
        work(2);
        total(1); /* HERE */
        work(12 * (rank == 0 ? below : 1 - below)); /* HERE */
        migrate(); /* HERE */
    }
    return MPI_Finalize();
}
