/* kind=io ranks=2
 * Rank 0 opens, appends to and closes its file for each probe's value. The fix keeps the file open and buffered.
 */
#include "../work.h"

enum { PROBES = 1500 };

static void write_probes(FILE *kept, const int *values) {
    for (int probe = 0; probe < PROBES; probe++) {
        FILE *file = FIXED ? kept : fopen("probes.bin", "a"); /* HERE */
        fwrite(values + probe, sizeof(int), 1, file); /* HERE */
        if (!FIXED) fclose(file); /* HERE */
    }
}

int main(int argc, char **argv) {
    static int own[PROBES], values[PROBES];
    begin(&argc, &argv);
    FILE *kept = rank == 0 ? fopen("probes.bin", "w") : NULL;
    for (int step = 0; step < 50; step++) {
        work(15);
        MPI_Reduce(own, values, PROBES, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD); /* HERE */
        if (rank == 0) write_probes(kept, values); /* HERE */
        swap_with_neighbours();
    }
    if (rank == 0) {
        fclose(kept);
        unlink("probes.bin");
    }
    return MPI_Finalize();
}
