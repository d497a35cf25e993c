/* kind=idle-threads ranks=1
 * A loop gives most of its work to the first thread.
 */
#include "../work.h"
#include <omp.h>

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 100; step++) {
#pragma omp parallel num_threads(2)
        work(FIXED ? 8 : omp_get_thread_num() ? 1 : 15);
        total(1); /* HERE */
    }
    return MPI_Finalize();
}
