#include <fftw3-mpi.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    ptrdiff_t n = 32, own, first, size = fftw_mpi_local_size_3d(n, n, n, MPI_COMM_WORLD, &own, &first);
    fftw_complex *data = fftw_alloc_complex(size);
    fftw_plan there = fftw_mpi_plan_dft_3d(n, n, n, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_plan back = fftw_mpi_plan_dft_3d(n, n, n, data, data, MPI_COMM_WORLD, FFTW_BACKWARD, FFTW_ESTIMATE);
    for (int step = 0; step < 30; step++) {
        for (int i = 0; i < size; i++) data[i][0] = i % 7, data[i][1] = step;
        fftw_execute(there);
        fftw_execute(back);
    }
    return MPI_Finalize();
}
