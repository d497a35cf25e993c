/* kind=load-imbalance ranks=2
 * Another rank is the busiest in each step.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 300; step++) {
        swap_with_neighbours(); /* HERE */
        work(FIXED ? 3 : step % ranks == rank ? 5 : 1);
        total(1); /* HERE */
        work(2);
    }
    return MPI_Finalize();
}
