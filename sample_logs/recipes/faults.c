/* A halo exchange on a 2-D grid, with one planted fault: faults NAME. A sleep stands for computing, so that more
 * ranks than cores still give true times. */
#include <mpi.h>
#include <string.h>
#include <time.h>

enum { STEPS = 20, HALO = 4096, TASKS = 40, TINY_CALLS = 20000 };

static MPI_Comm grid;
static int rank, ranks, position[2];

static void compute(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static void exchange(int values) {
    static double out[HALO], in[HALO];
    for (int axis = 0; axis < 2; axis++)
        for (int step = -1; step <= 1; step += 2) {
            int from, to;
            MPI_Cart_shift(grid, axis, step, &from, &to);
            if (from != MPI_PROC_NULL || to != MPI_PROC_NULL)
                MPI_Sendrecv(out, values, MPI_DOUBLE, to, 0, in, values, MPI_DOUBLE, from, 0, grid, MPI_STATUS_IGNORE);
        }
}

static void sum(void) {
    double value = 1;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, grid);
}

/* Rank 0 needs 10 ms to prepare each task of 20 ms, which is too slow for more than two workers. */
static void serve(void) {
    double task[64] = {0};
    MPI_Status status;
    for (int n = 0; n < (rank ? TASKS : TASKS * (ranks - 1)); n++)
        if (rank) {
            MPI_Send(task, 1, MPI_DOUBLE, 0, 0, grid);
            MPI_Recv(task, 64, MPI_DOUBLE, 0, 0, grid, &status);
            compute(20);
        } else {
            MPI_Recv(task, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, grid, &status);
            compute(10);
            MPI_Send(task, 64, MPI_DOUBLE, status.MPI_SOURCE, 0, grid);
        }
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    const char *fault = count > 1 ? words[1] : "none";
    int shape[2] = {0, 0}, periodic[2] = {0, 0};
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    MPI_Cart_create(MPI_COMM_WORLD, 2, shape, periodic, 0, &grid);
    MPI_Comm_rank(grid, &rank);
    MPI_Cart_coords(grid, rank, 2, position);

    if (!strcmp(fault, "hot_rank")) {
        serve();
    } else {
        for (int step = 0; step < STEPS; step++) {
            MPI_Pcontrol(1, "compute");
            int last_row = !strcmp(fault, "heavy_row") && position[0] == shape[0] - 1;
            int corner = !strcmp(fault, "heavy_corner") && position[0] < 2 && position[1] < 2;
            compute(!strncmp(fault, "tiny", 4) ? 20 : last_row || corner ? 400 : 200);
            MPI_Pcontrol(-1, "compute");
            exchange(HALO);
            for (int n = 0; n < TINY_CALLS; n++) {
                if (!strcmp(fault, "tiny_sums")) sum();
                if (!strcmp(fault, "tiny_messages")) exchange(1);
            }
            sum();
        }
    }
    MPI_Finalize();
}
