/* kind=load-imbalance ranks=2
 * The rank with less to do polls for its message.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    double out = 1, in;
    for (int step = 0; step < 200; step++) {
        MPI_Request request;
        MPI_Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request); /* HERE */
        work(FIXED ? 6 : rank ? 9 : 3);
        MPI_Send(&out, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD); /* HERE */
        for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    return MPI_Finalize();
}
