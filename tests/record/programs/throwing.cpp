// An error handler throws through MPI and the recorder. Then rank 0 sends three doubles.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <stdexcept>
#include <vector>

static void raise_error(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI failed"); }

namespace ranks {
void receive(std::vector<double> &data) {
    MPI_Recv(data.data(), 3, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
}

int main(int argc, char **argv) {
    int me;
    MPI_Errhandler handler;
    std::vector<double> data(3);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    try {
        MPI_Send(data.data(), 3, MPI_DOUBLE, 99, 0, MPI_COMM_WORLD);
        return 1;
    } catch (const std::runtime_error &) {
    }
    if (me == 0) MPI_Send(data.data(), 3, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (me == 1) ranks::receive(data);
    return MPI_Finalize();
}
