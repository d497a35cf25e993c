/* kind=serialisation ranks=4
 * Each rank builds its block only when its turn to broadcast has come. In the fix, all build theirs first.
 */
#include "../work.h"

static void share_blocks(void) {
    static double block[4096];
    if (FIXED) work(7);
    for (int root = 0; root < ranks; root++) {
        if (!FIXED && rank == root) work(7); /* HERE */
        MPI_Bcast(block, 4096, MPI_DOUBLE, root, MPI_COMM_WORLD); /* HERE */
    }
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    for (int cycle = 0; cycle < 30; cycle++) {
        share_blocks(); /* HERE */
        work(20);
        total(1);
    }
    return MPI_Finalize();
}
