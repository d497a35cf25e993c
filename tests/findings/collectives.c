/* Usage: collectives CASE [library]
 *
 * Each case writes a collective by hand, or with `library` calls the one that does the same. Rank 0 prints the seconds
 * and a checksum of all ranks' results. The last cases only look like collectives, and have no other form.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define N 256
#define MOST 64
#define D MPI_DOUBLE

static int rank, ranks, library;
static MPI_Comm comm;
static double mine[N * MOST], all[N * MOST], part[N];

#define SEND(data, count, to) MPI_Send(data, count, D, to, 0, comm)
#define RECEIVE(data, count, from) MPI_Recv(data, count, D, from, 0, comm, MPI_STATUS_IGNORE)
#define SWAP(out, to, in, from, count) MPI_Sendrecv(out, count, D, to, 0, in, count, D, from, 0, comm, MPI_STATUS_IGNORE)

static void add(double *sum, int count) {
    for (int i = 0; i < count; i++) sum[i] += part[i];
}

static void broadcast_loop(void) {
    if (rank == 1) memcpy(all, mine, sizeof part);
    if (library) MPI_Bcast(all, N, D, 1, comm);
    else if (rank != 1) RECEIVE(all, N, 1);
    else for (int to = 0; to < ranks; to++) if (to != 1) SEND(all, N, to);
}

static void broadcast_chain(void) {
    if (!rank) memcpy(all, mine, sizeof part);
    if (library) MPI_Bcast(all, N, D, 0, comm);
    if (!library && rank) RECEIVE(all, N, rank - 1);
    if (!library && rank + 1 < ranks) SEND(all, N, rank + 1);
}

static void broadcast_tree(void) {
    if (!rank) memcpy(all, mine, sizeof part);
    if (library) MPI_Bcast(all, N, D, 0, comm);
    if (!library && rank) RECEIVE(all, N, (rank - 1) / 2);
    if (!library && 2 * rank + 1 < ranks) SEND(all, N, 2 * rank + 1);
    if (!library && 2 * rank + 2 < ranks) SEND(all, N, 2 * rank + 2);
}

static void scatter_loop(void) {
    MPI_Request requests[MOST];
    if (library) MPI_Scatter(mine, N, D, all, N, D, 0, comm);
    else if (rank) RECEIVE(all, N, 0);
    else {
        for (int to = 1; to < ranks; to++) MPI_Isend(mine + to * N, N, D, to, 0, comm, requests + to);
        memcpy(all, mine, sizeof part);
        MPI_Waitall(ranks - 1, requests + 1, MPI_STATUSES_IGNORE);
    }
}

static void gather_loop(void) {
    if (!rank) memcpy(all, mine, sizeof part);
    if (library) MPI_Gather(mine, N, D, all, N, D, 0, comm);
    else if (rank) SEND(mine, N, 0);
    else for (int from = 1; from < ranks; from++) RECEIVE(all + from * N, N, from);
}

static void reduce_tree(void) {
    if (library) {
        MPI_Reduce(mine, all, N, D, MPI_SUM, 0, comm);
        return;
    }
    for (int bit = 1; bit < ranks; bit *= 2) {
        if (rank & bit) {
            SEND(mine, N, rank - bit);
            return;
        }
        if (rank + bit < ranks) RECEIVE(part, N, rank + bit), add(mine, N);
    }
    memcpy(all, mine, sizeof part);
}

static void allgather_ring(void) {
    memcpy(all + rank * N, mine, sizeof part);
    if (library) MPI_Allgather(mine, N, D, all, N, D, comm);
    else for (int step = 0; step + 1 < ranks; step++) {
        int out = (rank - step + ranks) % ranks, in = (out + ranks - 1) % ranks;
        SWAP(all + out * N, (rank + 1) % ranks, all + in * N, (rank + ranks - 1) % ranks, N);
    }
}

static void allreduce_ring(void) {
    if (library) MPI_Allreduce(mine, all, 1, D, MPI_SUM, comm);
    else for (int step = all[0] = 0; step < ranks; step++) {
        SWAP(mine, (rank + 1) % ranks, part, (rank + ranks - 1) % ranks, 1);
        mine[0] = part[0], add(all, 1);
    }
}

static void allreduce_butterfly(void) {
    all[0] = mine[0];
    if (library) MPI_Allreduce(mine, all, 1, D, MPI_SUM, comm);
    else for (int bit = 1; bit < ranks; bit *= 2) SWAP(all, rank ^ bit, part, rank ^ bit, 1), add(all, 1);
}

static void alltoall_pairs(void) {
    if (library) MPI_Alltoall(mine, N, D, all, N, D, comm);
    else for (int step = 0; step < ranks; step++) {
        int to = (rank + step) % ranks, from = (rank - step + ranks) % ranks;
        SWAP(mine + to * N, to, all + from * N, from, N);
    }
}

static void reduce_then_broadcast(void) {
    if (library) MPI_Allreduce(mine, all, N, D, MPI_SUM, comm);
    if (!library) MPI_Reduce(mine, all, N, D, MPI_SUM, 0, comm);
    if (!library) MPI_Bcast(all, N, D, 0, comm);
}

static void gather_then_broadcast(void) {
    if (library) MPI_Allgather(mine, N, D, all, N, D, comm);
    if (!library) MPI_Gather(mine, N, D, all, N, D, 0, comm);
    if (!library) MPI_Bcast(all, N * ranks, D, 0, comm);
}

static void broadcasts_in_turn(void) {
    int counts[MOST], starts[MOST];
    for (int one = 0; one < ranks; one++) counts[one] = N, starts[one] = one * N;
    memcpy(all + rank * N, mine, sizeof part);
    if (library) MPI_Allgatherv(mine, N, D, all, counts, starts, D, comm);
    else for (int root = 0; root < ranks; root++) MPI_Bcast(all + root * N, N, D, root, comm);
}

static void halo(void) {
    SWAP(mine, (rank + 1) % ranks, all, (rank + ranks - 1) % ranks, N);
    SWAP(mine, (rank + ranks - 1) % ranks, all, (rank + 1) % ranks, N);
}

static void halo_in_turn(void) {
    if (rank) RECEIVE(all, N, rank - 1);
    if (rank + 1 < ranks) SEND(mine, N, rank + 1);
    if (rank + 1 < ranks) RECEIVE(all, N, rank + 1);
    if (rank) SEND(mine, N, rank - 1);
}

static void chain_and_halo(void) {
    if (!rank) memcpy(all, mine, 5 * sizeof *all);
    if (library) MPI_Bcast(all, 5, D, 0, comm);
    if (!library && rank) RECEIVE(all, 5, rank - 1);
    if (!library && rank + 1 < ranks) SEND(all, 5, rank + 1);
    SWAP(mine, (rank + 1) % ranks, part, (rank + ranks - 1) % ranks, N);
    SWAP(mine, (rank + ranks - 1) % ranks, part, (rank + 1) % ranks, N);
}

static void small_cube(void) {
    MPI_Request requests[MOST], *next = requests;
    for (int axis = 1; axis < ranks; axis *= 2) {
        MPI_Irecv(all + axis * N, 4, D, rank ^ axis, 0, comm, next++);
        MPI_Isend(mine, 4, D, rank ^ axis, 0, comm, next++);
    }
    MPI_Waitall(next - requests, requests, MPI_STATUSES_IGNORE);
}

static void small_cube_with_edges(void) {
    for (int axis = 1; axis < ranks; axis *= 2) {
        int sides[] = {rank & axis ? rank - axis : MPI_PROC_NULL, rank & axis ? MPI_PROC_NULL : rank + axis};
        for (int side = 0; side < 2; side++) SWAP(mine, sides[side], all, sides[!side], 4);
    }
}

static void small_torus(void) {
    for (int axis = 1; axis < ranks; axis *= 2) {
        SWAP(mine, rank ^ axis, all, rank ^ axis, 4);
        SWAP(mine + 4, rank ^ axis, all + 4, rank ^ axis, 4);
    }
}

static void quick_upwind(void) {
    SWAP(mine, (rank + 1) % ranks, all, (rank + ranks - 1) % ranks, 1);
}

static void upwind_with_checks(void) {
    for (int step = 1; step < ranks; step++) {
        SWAP(mine, (rank + 1) % ranks, all, (rank + ranks - 1) % ranks, N);
        usleep(300);
    }
    MPI_Barrier(comm);
}

static void merge_sort(void) {
    for (int bit = 1; bit < ranks && !(rank & (bit - 1)); bit *= 2)
        if (rank & bit) SEND(mine, bit * N, rank - bit);
        else RECEIVE(all, bit * N, rank + bit), usleep(300);
}

static void dealt_tasks(void) {
    if (rank) RECEIVE(all, N, 0);
    else for (int to = 1; to < ranks; to++) usleep(300), SEND(mine, N, to);
}

static void collected_results(void) {
    if (rank) usleep(300 * rank), SEND(mine, N, 0);
    else for (int result = 1; result < ranks; result++) RECEIVE(all, N, MPI_ANY_SOURCE);
}

static void upwind(void) {
    SWAP(mine, (rank + 1) % ranks, all, (rank + ranks - 1) % ranks, N);
    usleep(300);
}

static void pipeline(void) {
    if (rank) RECEIVE(all, N, rank - 1);
    usleep(300);
    if (rank + 1 < ranks) SEND(mine, N, rank + 1);
}

static void token(void) {
    if (!rank) SEND(mine, 1, 1);
    RECEIVE(all, 1, (rank + ranks - 1) % ranks);
    usleep(300);
    if (rank) SEND(all, 1, (rank + 1) % ranks);
}

static void farm(void) {
    if (rank) SEND(mine, N, 0), RECEIVE(all, 1, 0);
    else for (int task = 1; task < ranks; task++) RECEIVE(all, N, task), SEND(mine, 1, task);
}

static void sum_then_other_news(void) {
    MPI_Reduce(mine, all, N, D, MPI_SUM, 0, comm);
    MPI_Bcast(all, 1, D, 0, comm);
}

#define CASE(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} CASES[] = {
    CASE(broadcast_loop), CASE(broadcast_chain), CASE(broadcast_tree), CASE(scatter_loop), CASE(gather_loop),
    CASE(reduce_tree), CASE(allgather_ring), CASE(allreduce_butterfly), CASE(alltoall_pairs),
    CASE(reduce_then_broadcast), CASE(gather_then_broadcast), CASE(broadcasts_in_turn), CASE(allreduce_ring),
    CASE(chain_and_halo), CASE(small_cube), CASE(small_cube_with_edges), CASE(small_torus), CASE(quick_upwind),
    CASE(upwind_with_checks), CASE(merge_sort), CASE(dealt_tasks), CASE(collected_results),
    CASE(halo), CASE(halo_in_turn), CASE(upwind), CASE(pipeline), CASE(token), CASE(farm), CASE(sum_then_other_news),
};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int world = rank, groups = getenv("GROUPS_OF") ? atoi(getenv("GROUPS_OF")) : MOST, which = 0;
    int rounds = getenv("ROUNDS") ? atoi(getenv("ROUNDS")) : 42;
    MPI_Comm_split(MPI_COMM_WORLD, rank / groups, rank, &comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    library = argc > 2;
    while (strcmp(CASES[which].name, argv[1])) which++;
    double sum = 0, began = MPI_Wtime();
    for (int round = 0; round < rounds; round++) {
        for (int i = 0; i < N * ranks; i++) mine[i] = (world * 31 + i * 7 + round) % 101;
        CASES[which].run();
        for (int i = 0; i < N * ranks; i++) sum += all[i] * (i % 13 + world + 1);
    }
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, D, MPI_SUM, MPI_COMM_WORLD);
    if (!world) printf("%f %.0f\n", MPI_Wtime() - began, sum);
    return MPI_Finalize();
}
