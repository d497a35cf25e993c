/* A healthy loop, and then the fault that the first argument names. A comment marks each line that a test expects. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(name) (strcmp(fault, name) == 0)
#define WORLD MPI_COMM_WORLD

static int rank, ranks, silent, unfenced;
static MPI_Comm copy;
static MPI_Win window = MPI_WIN_NULL;
static double data[1 << 17], other[1 << 17];

static void step(void) {
    MPI_Request requests[2];
    MPI_Irecv(other, 8, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, WORLD, &requests[0]);
    MPI_Isend(data, 8, MPI_DOUBLE, silent ? MPI_PROC_NULL : (rank + 1) % ranks, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* silent */
    if (window != MPI_WIN_NULL && !unfenced) MPI_Win_fence(0, window); /* fence */
    usleep(2000);
    MPI_Allreduce(data, other, 1, MPI_DOUBLE, MPI_SUM, WORLD); /* step */
}

static void go_wrong(const char *fault) {
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (IS("receives")) MPI_Recv(other, 1, MPI_DOUBLE, previous, 5, WORLD, MPI_STATUS_IGNORE); /* receives */
    if (IS("sends")) MPI_Send(data, 1 << 17, MPI_DOUBLE, next, 5, WORLD); /* sends */
    if (IS("pair") && rank % 2) MPI_Recv(other, 1, MPI_DOUBLE, 4 - rank, 5, WORLD, MPI_STATUS_IGNORE); /* pair */
    if (IS("stray") && rank == 2) MPI_Recv(other, 1, MPI_DOUBLE, 0, 9, WORLD, MPI_STATUS_IGNORE); /* stray */
    if (IS("anybody") && rank == 2) MPI_Recv(other, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 9, WORLD, MPI_STATUS_IGNORE); /* anybody */
    if (IS("tags") && rank == 0) MPI_Send(data, 1, MPI_DOUBLE, 2, 7, WORLD);
    if (IS("tags") && rank == 2) MPI_Recv(other, 1, MPI_DOUBLE, 0, 8, WORLD, MPI_STATUS_IGNORE); /* tags */
    if (IS("collectives") && rank == 3) MPI_Barrier(WORLD); /* collectives */
    if (IS("collectives") && rank != 3) MPI_Allreduce(data, other, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    if (IS("roots")) MPI_Bcast(data, 1 << 17, MPI_DOUBLE, rank == 1 ? 2 : 0, WORLD); /* roots */
    if (IS("sums")) MPI_Reduce(data, other, 1 << 17, MPI_DOUBLE, MPI_SUM, rank == 1 ? 1 : 0, WORLD); /* sums */
    if (IS("absent") && rank != 2) MPI_Barrier(copy); /* absent */
    if (IS("itself") && rank == 3) MPI_Recv(other, 1, MPI_DOUBLE, 3, 5, WORLD, MPI_STATUS_IGNORE); /* itself */
    silent = IS("silent") && rank == 1;
    unfenced = IS("fence") && rank == 2;
    while (IS("endless") && rank == 1) sleep(1);
    if (IS("leaves") && rank == 1) exit(MPI_Finalize()); /* leaves */
    if (IS("crash") && rank == 2) *(volatile int *)0 = 1; /* crash */
    if (IS("abort") && rank == 2) MPI_Abort(WORLD, 7); /* abort */
    if (IS("exit") && rank == 2) exit(3);
    if (IS("killed") && rank == 2) raise(SIGKILL);
    if (IS("serial")) {
        while (rank == 0) sleep(1);
        MPI_Barrier(WORLD);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Comm_dup(WORLD, &copy);
    if (strcmp(argv[1], "fence") == 0) MPI_Win_create(data, 8, 8, MPI_INFO_NULL, WORLD, &window);
    for (int number = 0; number < 100000; number++) {
        step();
        if (number == 20) go_wrong(argv[1]);
    }
    return MPI_Finalize();
}
