/* kind=io ranks=2
 * Rank 0 writes a checkpoint as text, far more often than it needs to.
 */
#include "../work.h"

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int step = 0; step < 200; step++) {
        work(5);
        total(1); /* HERE */
        if (!FIXED && rank == 0 && step % 20 == 10) {
            FILE *file = fopen("checkpoint.txt", "w"); /* HERE */
            for (int i = 0; i < 200000; i++) fprintf(file, "%.17g\n", i / 7.0); /* HERE */
            fclose(file); /* HERE */
        }
        swap_with_neighbours();
    }
    return MPI_Finalize();
}
