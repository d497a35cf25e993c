/* kind=binding ranks=1
 * Both threads are bound to one core.
 */
#include "../work.h"
#include <sched.h>

int main(int argc, char **argv) {
    begin(&argc, &argv);
    cpu_set_t first;
    CPU_ZERO(&first);
    CPU_SET(sched_getcpu(), &first);
    if (!FIXED) sched_setaffinity(0, sizeof first, &first);
    for (int step = 0; step < 50; step++) {
#pragma omp parallel num_threads(2)
        work(20);
        total(1);
    }
    return MPI_Finalize();
}
