/* kind=load-imbalance ranks=2
 * Halfway through, the work moves to one rank.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 300; step++) {
        swap_with_neighbours(); /* HERE */
        work(FIXED || step < 150 ? 6 : rank ? 10 : 2);
        total(1); /* HERE */
    }
    return MPI_Finalize();
}
