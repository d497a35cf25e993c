/* kind=load-imbalance ranks=6
 * The ocean has twice the work of the atmosphere, but half of its ranks. The fix swaps the two counts.
 */
#include "../work.h"

static void ocean(MPI_Comm team, int size) {
    double residual = 1;
    for (int sweep = 0; sweep < 4; sweep++) {
        work(20.0 / size); /* HERE */
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, team); /* HERE */
    }
}

static void atmosphere(MPI_Comm team, int size) {
    work(40.0 / size);
    MPI_Barrier(team);
}

int main(int argc, char **argv) {
    static double out[6 * 256], in[6 * 256];
    begin(&argc, &argv);
    int wet = rank < (FIXED ? 4 : 2), size;
    MPI_Comm team;
    MPI_Comm_split(MPI_COMM_WORLD, wet, rank, &team);
    MPI_Comm_size(team, &size);
    for (int day = 0; day < 35; day++) {
        if (wet)
            ocean(team, size); /* HERE */
        else
            atmosphere(team, size);
        MPI_Alltoall(out, 256, MPI_DOUBLE, in, 256, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    MPI_Comm_free(&team);
    return MPI_Finalize();
}
