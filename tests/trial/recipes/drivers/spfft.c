#include <mpi.h>
#include <spfft/spfft.h>

#define N 24
static int indices[3 * N * N * N];
static double waves[2 * N * N * N];

int main(int argc, char **argv) {
    int rank, ranks, count = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int x = -8; x <= 8; x++) for (int y = -8; y <= 8; y++) for (int z = -8; z <= 8; z++)
        if (x * x + y * y + z * z <= 64 && (x + y + 16) % ranks == rank)
            indices[3 * count] = x, indices[3 * count + 1] = y, indices[3 * count++ + 2] = z;
    SpfftGrid grid;
    SpfftTransform fft;
    if (spfft_grid_create_distributed(&grid, N, N, N, N * N, N / ranks, SPFFT_PU_HOST, 1, MPI_COMM_WORLD, SPFFT_EXCH_DEFAULT) ||
        spfft_transform_create(&fft, grid, SPFFT_PU_HOST, SPFFT_TRANS_C2C, N, N, N, N / ranks, count, SPFFT_INDEX_TRIPLETS, indices))
        return 1;
    for (int step = 0; step < 40; step++) {
        spfft_transform_backward(fft, waves, SPFFT_PU_HOST);
        spfft_transform_forward(fft, SPFFT_PU_HOST, waves, SPFFT_FULL_SCALING);
    }
    spfft_transform_destroy(fft);
    spfft_grid_destroy(grid);
    return MPI_Finalize();
}
