/* A transposition in each step, as in a parallel FFT. */
#include <mpi.h>
#include <stdlib.h>

enum { STEPS = 50, BLOCK = 64 };

int main(int argc, char **argv) {
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    char *out = calloc(ranks, BLOCK), *in = calloc(ranks, BLOCK);
    for (int step = 0; step < STEPS; step++) MPI_Alltoall(out, BLOCK, MPI_CHAR, in, BLOCK, MPI_CHAR, MPI_COMM_WORLD);
    return MPI_Finalize();
}
