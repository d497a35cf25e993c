/* kind=load-imbalance ranks=4
 * One rank has more cells in the second of two phases.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 100; step++) {
        work(6);
        swap_with_neighbours(); /* HERE */
        work(FIXED ? 11 : rank == 2 ? 20 : 8);
        total(1); /* HERE */
    }
    return MPI_Finalize();
}
