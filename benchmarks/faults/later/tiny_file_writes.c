/* kind=io ranks=2
 * Each value of a snapshot is written by an MPI-IO call of its own. The fix writes a rank's part in one call.
 */
#include "../work.h"

enum { VALUES = 60000 };

static void snapshot(MPI_File file, int number) {
    static float field[VALUES];
    MPI_Offset start = (MPI_Offset)(number * ranks + rank) * sizeof field;
    int piece = FIXED ? VALUES : 1;
    for (int i = 0; i < VALUES; i += piece)
        MPI_File_write_at(file, start + i * sizeof(float), field + i, piece, MPI_FLOAT, MPI_STATUS_IGNORE); /* HERE */
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_WORLD, "snapshots.bin", mode, MPI_INFO_NULL, &file);
    for (int step = 0; step < 60; step++) {
        work(12);
        swap_with_neighbours();
        if (step % 10 == 9) snapshot(file, step / 10); /* HERE */
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
