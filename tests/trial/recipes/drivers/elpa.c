#include <complex.h>
#include <elpa/elpa.h>
#include <mpi.h>

#define N 200
#define OWN 100
#define BLOCK 10
static double a[OWN * OWN], vectors[OWN * OWN], values[N];

static int global(int local, int place) { return (local / BLOCK * 2 + place) * BLOCK + local % BLOCK; }

int main(int argc, char **argv) {
    int rank, error;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < OWN; i++) for (int j = 0; j < OWN; j++)
        a[i + OWN * j] = (global(i, rank % 2) + 1) * (global(j, rank / 2) + 1) % 211;
    elpa_init(20171201);
    elpa_t solver = elpa_allocate(&error);
    const char *names[] = {"na", "nev", "local_nrows", "local_ncols", "nblk", "mpi_comm_parent", "process_row", "process_col"};
    int settings[] = {N, N, OWN, OWN, BLOCK, MPI_Comm_c2f(MPI_COMM_WORLD), rank % 2, rank / 2};
    for (int i = 0; i < 8; i++) elpa_set_integer(solver, names[i], settings[i], &error);
    elpa_setup(solver);
    elpa_eigenvectors(solver, a, values, vectors, &error);
    MPI_Finalize();
    return error;
}
