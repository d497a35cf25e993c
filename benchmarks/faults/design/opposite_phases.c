/* kind=load-imbalance ranks=2
 * Each rank is the busier in one of two phases, so the totals are even.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 200; step++) {
        work(FIXED ? 4 : rank ? 6 : 2);
        total(1); /* HERE */
        work(FIXED ? 4 : rank ? 2 : 6);
        total(2); /* HERE */
    }
    return MPI_Finalize();
}
