/* kind=load-imbalance ranks=2
 * The ranks wait for a sum by testing and sleeping.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 40; step++) {
        double value = 1;
        MPI_Request request;
        work(FIXED ? 14 : rank ? 20 : 8);
        MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request); /* HERE */
        for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) usleep(200);
    }
    return MPI_Finalize();
}
