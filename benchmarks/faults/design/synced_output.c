/* kind=io ranks=2
 * All ranks write through MPI-IO and force each step to the disk.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    static char data[8 << 20];
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "output.bin", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int step = 0; step < 40; step++) {
        work(25);
        if (!FIXED) {
            MPI_File_write_at_all(file, rank * sizeof data, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE); /* HERE */
            MPI_File_sync(file); /* HERE */
        }
        total(1);
    }
    MPI_File_close(&file);
    return MPI_Finalize();
}
