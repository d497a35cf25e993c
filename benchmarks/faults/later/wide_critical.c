/* kind=idle-threads ranks=1
 * A critical section holds the whole assembly of an element. In the fix, it holds only the sum.
 */
#include "../work.h"

static double assemble(void) {
    double sum = 0;
#pragma omp parallel for num_threads(2) /* HERE */
    for (int element = 0; element < 12; element++) {
        work(FIXED ? 2.2 : 0.2);
#pragma omp critical /* HERE */
        {
            if (!FIXED) work(2); /* HERE */
            sum += element;
        }
    }
    return sum;
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 45; step++) {
        MPI_Barrier(MPI_COMM_WORLD); /* HERE */
        total(assemble()); /* HERE */
#pragma omp parallel num_threads(2)
        work(4);
    }
    return MPI_Finalize();
}
