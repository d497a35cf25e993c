/* Steps with uneven work, large messages and a chain, so that waiting and transfer are both sizeable.
 *
 * The calls are blocking, since EZTrace 2.0 leaves out the messages of MPI_Sendrecv and MPI_Waitall.
 */
#include "faults/work.h"

enum { LARGE = 1 << 18 };
static double out[LARGE], in[LARGE];

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 400; step++) {
        work(rank ? 1.5 : 0.8 + 0.1 * (step % 5));
        if (rank == 0) MPI_Send(out, LARGE, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(in, LARGE, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        work(0.6);
        if (rank == 1) MPI_Send(out, LARGE, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        total(1);
    }
    return MPI_Finalize();
}
