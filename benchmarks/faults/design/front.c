/* kind=load-imbalance ranks=4
 * A front crosses the domain, so that each rank is the busiest for a while.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 160; step++) {
        work(3);
        total(1); /* HERE */
        work(FIXED ? 7 : step * ranks / 160 == rank ? 16 : 4);
        swap_with_neighbours(); /* HERE */
    }
    return MPI_Finalize();
}
