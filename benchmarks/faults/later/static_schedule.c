/* kind=idle-threads ranks=1
 * The later cells cost far more, and a static schedule gives them all to one thread. The fix has a dynamic schedule.
 */
#include "../work.h"

#if FIXED
#define SCHEDULE schedule(dynamic)
#else
#define SCHEDULE schedule(static)
#endif

static void chemistry(void) {
#pragma omp parallel for num_threads(2) SCHEDULE /* HERE */
    for (int cell = 0; cell < 64; cell++) work(cell < 32 ? 0.08 : 0.7); /* HERE */
}

static void transport(void) {
#pragma omp parallel for num_threads(2)
    for (int cell = 0; cell < 64; cell++) work(0.12);
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 45; step++) {
        transport();
        MPI_Barrier(MPI_COMM_WORLD); /* HERE */
        chemistry(); /* HERE */
        total(1); /* HERE */
    }
    return MPI_Finalize();
}
