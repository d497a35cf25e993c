/* Known traffic on four ranks, one region per scenario. test_traffic.py holds the answers.
 *
 * Most of it runs on a communicator that reverses the ranks, so a peer that is not translated shows. Every rank
 * sends to the next world rank, `right`.
 */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>

enum { RANKS = 4, ROOM = 4096 };
static int me, local, right, left;
static MPI_Comm reversed;
static char out[ROOM], in[70][ROOM], attached[4 * ROOM];

static void sends(void) {
    MPI_Request requests[12];
    for (int i = 0; i < 8; i++) MPI_Irecv(in[i], 999, MPI_INT, MPI_ANY_SOURCE, i, reversed, &requests[i]);
    MPI_Barrier(reversed);
    MPI_Send(out, 1, MPI_INT, right, 0, reversed);
    MPI_Ssend(out, 2, MPI_INT, right, 1, reversed);
    MPI_Rsend(out, 3, MPI_INT, right, 2, reversed);
    MPI_Bsend(out, 4, MPI_INT, right, 3, reversed);
    MPI_Isend(out, 5, MPI_INT, right, 4, reversed, &requests[8]);
    MPI_Issend(out, 6, MPI_INT, right, 5, reversed, &requests[9]);
    MPI_Irsend(out, 7, MPI_INT, right, 6, reversed, &requests[10]);
    MPI_Ibsend(out, 0, MPI_INT, right, 7, reversed, &requests[11]);
    MPI_Status statuses[12];
    MPI_Waitall(12, requests, statuses);
    assert(statuses[3].MPI_SOURCE == left && statuses[3].MPI_TAG == 3);
}

static void derived(void) {
    MPI_Datatype column;
    MPI_Request request;
    MPI_Type_vector(3, 2, 7, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Isend(out, 5, column, right, 0, reversed, &request);
    MPI_Type_free(&column);
    MPI_Recv(in[0], 500, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, reversed, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Each of the eight ways to complete a request receives one message of each size from 1 to 70 bytes. */
static void completion(void) {
    enum { N = 70 };
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* or gcc takes it for an array that is too short */
    for (int way = 0; way < 8; way++) {
        MPI_Request requests[N];
        int flag, index, number, indexes[N];
        for (int i = 0; i < N; i++) MPI_Irecv(in[i], ROOM, MPI_BYTE, MPI_ANY_SOURCE, i, reversed, &requests[i]);
        MPI_Testall(N, requests, &flag, ignored); /* before anything can have come */
        MPI_Barrier(reversed);
        for (int i = N; i--;) MPI_Send(out, i + 1, MPI_BYTE, right, i, reversed);
        for (int done = 0; done < N;) {
            if (way == 0) MPI_Wait(&requests[done++], MPI_STATUS_IGNORE);
            if (way == 1) MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE), done += flag;
            if (way == 2) MPI_Waitany(N, requests, &index, MPI_STATUS_IGNORE), done++;
            if (way == 3) MPI_Testany(N, requests, &index, &flag, MPI_STATUS_IGNORE), done += flag;
            if (way == 4) MPI_Waitall(N, requests, ignored), done = N;
            if (way == 5) MPI_Testall(N, requests, &flag, ignored), done = flag * N;
            if (way == 6) MPI_Waitsome(N, requests, &number, indexes, ignored), done += number;
            if (way == 7) MPI_Testsome(N, requests, &number, indexes, ignored), done += number;
        }
    }
}

static void endings(void) {
    MPI_Request request;
    MPI_Irecv(in[0], 10, MPI_BYTE, left, 99, reversed, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm brief;
    MPI_Comm_dup(reversed, &brief);
    MPI_Irecv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, brief, &request);
    MPI_Send(out, 11, MPI_BYTE, right, 0, brief);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Comm_free(&brief);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm_dup(MPI_COMM_WORLD, &brief); /* may get the handle of the freed one */
    MPI_Irecv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, brief, &request);
    MPI_Send(out, 12, MPI_BYTE, (me + 1) % RANKS, 0, brief);
    for (int done = 0; !done;) MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Comm_set_errhandler(brief, MPI_ERRORS_RETURN);
    assert(MPI_Send(out, 13, MPI_DATATYPE_NULL, 0, 0, brief) != MPI_SUCCESS);
    MPI_Comm_free(&brief);
}

static void nobody(void) {
    MPI_Request request;
    MPI_Message message;
    MPI_Send(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, reversed);
    MPI_Recv(in[0], 8, MPI_BYTE, MPI_PROC_NULL, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Irecv(in[0], 8, MPI_BYTE, MPI_PROC_NULL, 0, reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, in[0], 8, MPI_BYTE, MPI_PROC_NULL, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, reversed, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], 8, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    MPI_Send_init(out, 8, MPI_BYTE, MPI_PROC_NULL, 0, reversed, &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

static void exchanges(void) {
    MPI_Sendrecv(out, 10 + me, MPI_INT, right, 0, in[0], 99, MPI_INT, MPI_ANY_SOURCE, 0, reversed, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(in[0], 3, MPI_DOUBLE, right, 1, left, 1, reversed, MPI_STATUS_IGNORE);
}

static void matched(void) {
    MPI_Message first, second;
    MPI_Request request;
    MPI_Bsend(out, 21, MPI_BYTE, right, 1, reversed);
    MPI_Bsend(out, 22, MPI_BYTE, right, 2, reversed);
    MPI_Mprobe(MPI_ANY_SOURCE, 1, reversed, &first, MPI_STATUS_IGNORE);
    for (int found = 0; !found;) MPI_Improbe(MPI_ANY_SOURCE, 2, reversed, &found, &second, MPI_STATUS_IGNORE);
    MPI_Imrecv(in[1], ROOM, MPI_BYTE, &second, &request);
    MPI_Mrecv(in[0], ROOM, MPI_BYTE, &first, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void persistent(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Recv_init(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, reversed, &requests[0]);
    MPI_Send_init(out, 25, MPI_INT, right, 0, reversed, &requests[1]);
    for (int i = 0; i < 5; i++) {
        if (i < 3) MPI_Startall(2, requests);
        for (int j = 0; i >= 3 && j < 2; j++) MPI_Start(&requests[j]);
        MPI_Waitall(2, requests, statuses);
        MPI_Waitall(2, requests, statuses); /* on inactive requests */
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Rank 0 is one group, and ranks 3, 2 and 1, in that order, are the other. */
static void between_groups(void) {
    MPI_Comm group, bridge;
    MPI_Comm_split(MPI_COMM_WORLD, me > 0, -me, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, me ? 0 : 3, 7, &bridge);
    if (me == 0) MPI_Send(out, 31, MPI_BYTE, 0, 0, bridge);
    if (me == 3) MPI_Recv(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, bridge, MPI_STATUS_IGNORE);
    MPI_Bcast(in[0], 32, MPI_BYTE, me == 0 ? 1 : me == 2 ? MPI_ROOT : MPI_PROC_NULL, bridge);
    if (me == 0) MPI_Gather(NULL, 5, MPI_DATATYPE_NULL, in[0], 33, MPI_BYTE, MPI_ROOT, bridge);
    if (me != 0) MPI_Gather(out, 33, MPI_BYTE, NULL, 0, MPI_BYTE, 0, bridge);
    MPI_Alltoall(out, 34, MPI_BYTE, in[0], 34, MPI_BYTE, bridge);
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&group);
}

static void one_sided(void) {
    MPI_Win window;
    MPI_Request request;
    int *base, one = 1, result[9];
    MPI_Win_allocate(ROOM, sizeof(int), MPI_INFO_NULL, reversed, &base, &window);
    MPI_Win_lock_all(0, window);
    MPI_Put(out, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Put(out, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Get(in[0], 2, MPI_INT, right, 10, 2, MPI_INT, window);
    MPI_Accumulate(out, 3, MPI_INT, right, 20, 3, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(out, 4, MPI_INT, in[1], 4, MPI_INT, right, 30, 4, MPI_INT, MPI_SUM, window);
    MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in[2], 5, MPI_INT, right, 40, 5, MPI_INT, MPI_NO_OP, window);
    MPI_Fetch_and_op(&one, &result[0], MPI_INT, right, 50, MPI_SUM, window);
    MPI_Compare_and_swap(&one, &one, &result[1], MPI_INT, right, 60, window);
    MPI_Rput(out, 6, MPI_INT, right, 70, 6, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Rget(in[3], 7, MPI_INT, right, 80, 7, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Raccumulate(out, 8, MPI_INT, right, 90, 8, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Rget_accumulate(out, 9, MPI_INT, in[4], 9, MPI_INT, right, 100, 9, MPI_INT, MPI_SUM, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

/* The blocking form, and the non-blocking one with the same arguments. */
#define BOTH(blocking, immediate, ...) \
    do { \
        MPI_Request request; \
        MPI_##blocking(__VA_ARGS__); \
        MPI_##immediate(__VA_ARGS__, &request); \
        MPI_Wait(&request, MPI_STATUS_IGNORE); \
    } while (0)

static const int places[] = {0, 256, 512, 768};
static const int growing[] = {1, 2, 3, 4};

/* The root is world rank 1. */
static void collectives(void) {
    int root = 2, mine = growing[local], own[RANKS] = {mine, mine, mine, mine};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
    MPI_Datatype own_types[] = {types[local], types[local], types[local], types[local]};
    BOTH(Barrier, Ibarrier, reversed);
    BOTH(Bcast, Ibcast, in[0], 1, MPI_INT, root, reversed);
    BOTH(Reduce, Ireduce, out, in[0], 2, MPI_INT, MPI_SUM, root, reversed);
    BOTH(Gather, Igather, out, 3, MPI_INT, in[0], 3, MPI_INT, root, reversed);
    BOTH(Scatter, Iscatter, out, 4, MPI_INT, in[0], 4, MPI_INT, root, reversed);
    BOTH(Gatherv, Igatherv, out, mine, MPI_INT, in[0], growing, places, MPI_INT, root, reversed);
    BOTH(Scatterv, Iscatterv, out, growing, places, MPI_INT, in[0], mine, MPI_INT, root, reversed);
    BOTH(Allreduce, Iallreduce, out, in[0], 5, MPI_INT, MPI_SUM, reversed);
    BOTH(Scan, Iscan, out, in[0], 6, MPI_INT, MPI_SUM, reversed);
    BOTH(Exscan, Iexscan, out, in[0], 7, MPI_INT, MPI_SUM, reversed);
    BOTH(Reduce_scatter, Ireduce_scatter, out, in[0], growing, MPI_INT, MPI_SUM, reversed);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, out, in[0], 8, MPI_INT, MPI_SUM, reversed);
    BOTH(Allgather, Iallgather, out, 9, MPI_INT, in[0], 9, MPI_INT, reversed);
    BOTH(Allgatherv, Iallgatherv, out, mine, MPI_INT, in[0], growing, places, MPI_INT, reversed);
    BOTH(Alltoall, Ialltoall, out, 11, MPI_INT, in[0], 11, MPI_INT, reversed);
    BOTH(Alltoallw, Ialltoallw, out, growing, places, types, in[0], own, places, own_types, reversed);
    int from_none[RANKS] = {local, local, local, local};
    BOTH(Alltoallv, Ialltoallv, out, (int[]){0, 1, 2, 3}, places, MPI_INT, in[0], from_none, places, MPI_INT, reversed);
}

/* What MPI ignores holds a null type, a null array or a wrong count. */
static void in_place(void) {
    int root = 2, mine = growing[local], twos[] = {2, 2, 2, 2};
    MPI_Datatype none = MPI_DATATYPE_NULL, ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    if (local == root) {
        MPI_Gather(MPI_IN_PLACE, 99, none, in[0], 3, MPI_INT, root, reversed);
        MPI_Gatherv(MPI_IN_PLACE, 99, none, in[0], growing, places, MPI_INT, root, reversed);
        MPI_Scatter(out, 4, MPI_INT, MPI_IN_PLACE, 99, none, root, reversed);
        MPI_Scatterv(out, growing, places, MPI_INT, MPI_IN_PLACE, 99, none, root, reversed);
    } else {
        MPI_Gather(out, 3, MPI_INT, NULL, 99, none, root, reversed);
        MPI_Gatherv(out, mine, MPI_INT, NULL, NULL, NULL, none, root, reversed);
        MPI_Scatter(NULL, 99, none, in[0], 4, MPI_INT, root, reversed);
        MPI_Scatterv(NULL, NULL, NULL, none, in[0], mine, MPI_INT, root, reversed);
    }
    MPI_Allgather(MPI_IN_PLACE, 99, none, in[0], 9, MPI_INT, reversed);
    MPI_Allgatherv(MPI_IN_PLACE, 99, none, in[0], growing, places, MPI_INT, reversed);
    MPI_Alltoall(MPI_IN_PLACE, 99, none, in[0], 11, MPI_INT, reversed);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, none, in[0], twos, places, MPI_INT, reversed);
    MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in[0], twos, places, ints, reversed);
}

/* A line with open ends: one integer goes to the next world rank, and two go to the one before. */
static void line(void) {
    MPI_Comm grid;
    MPI_Cart_create(reversed, 1, (int[]){RANKS}, (int[]){0}, 0, &grid);
    int sent[] = {1, 2}, received[] = {2, 1}, fives[] = {5, 5};
    MPI_Aint bytes[] = {0, 256};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 3, MPI_INT, in[0], 3, MPI_INT, grid);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 4, MPI_INT, in[0], 4, MPI_INT, grid);
    BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, out, 5, MPI_INT, in[0], fives, places, MPI_INT, grid);
    BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, out, sent, places, MPI_INT, in[0], received, places, MPI_INT, grid);
    BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, out, sent, bytes, types, in[0], received, bytes, types, grid);
    MPI_Comm_free(&grid);
}

static void graphs(void) {
    MPI_Comm graph;
    int weight = 1;
    MPI_Dist_graph_create_adjacent(reversed, 1, &left, &weight, 1, &right, &weight, MPI_INFO_NULL, 0, &graph);
    MPI_Neighbor_alltoall(out, 41, MPI_BYTE, in[0], 41, MPI_BYTE, graph);
    MPI_Comm_free(&graph);
    MPI_Graph_create(reversed, RANKS, growing, (int[]){2, 3, 0, 1}, 0, &graph); /* opposite ranks */
    MPI_Neighbor_allgather(out, 42, MPI_BYTE, in[0], 42, MPI_BYTE, graph);
    MPI_Comm_free(&graph);
}

/* MPI-IO exchanges messages of its own. */
static void files(void) {
    MPI_File file;
    MPI_Datatype strided;
    MPI_Type_vector(16, 1, RANKS, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    MPI_File_open(reversed, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, me * sizeof(int), MPI_INT, strided, "native", MPI_INFO_NULL);
    MPI_File_write_all(file, out, 16, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 2, in[0], 8, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Type_free(&strided);
}

static void newer(void) {
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv_c(in[0], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 0, reversed, &requests[0]);
    MPI_Send_c(out, 51, MPI_BYTE, right, 0, reversed);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, 52, MPI_BYTE, right, 1, in[0], ROOM, MPI_BYTE, left, 1, reversed, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);

    MPI_Count counts[] = {0, 1, 2, 3}, own[] = {local, local, local, local};
    MPI_Aint starts[] = {0, 256, 512, 768};
    MPI_Alltoallv_init_c(out, counts, starts, MPI_INT, in[0], own, starts, MPI_INT, reversed, MPI_INFO_NULL, requests);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&requests[0]);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);

    MPI_Psend_init(out, 2, 7, MPI_INT, right, 2, reversed, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in[0], 2, 7, MPI_INT, left, 2, reversed, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(2, requests, statuses);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

static void mark(int bytes) {
    MPI_Sendrecv_replace(in[0], bytes, MPI_BYTE, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void regions(void) {
    MPI_Pcontrol(1, "a <b> & 100% é");
    mark(1);
    MPI_Pcontrol(0, "enter", "inner");
    mark(2);
    MPI_Pcontrol(0, "exit", "inner");
    MPI_Pcontrol(-1, "a <b> & 100% é");
    MPI_Pcontrol(1, (char *)8); /* what a call without a label may look like */
    MPI_Pcontrol(1, "\xa0\x92UUUU");
    MPI_Pcontrol(0, NULL);
    MPI_Pcontrol(1, NULL);
    mark(3);
}

static int farewell(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    int next = (me + 1) % RANKS;
    return MPI_Sendrecv_replace(in[0], 61, MPI_BYTE, next, 0, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

#define SCENARIO(name) MPI_Pcontrol(1, #name), name(), MPI_Pcontrol(-1, #name), MPI_Barrier(MPI_COMM_WORLD)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
    local = RANKS - 1 - me;
    right = (local + RANKS - 1) % RANKS;
    left = (local + 1) % RANKS;
    MPI_Buffer_attach(attached, sizeof attached);
    SCENARIO(sends), SCENARIO(derived), SCENARIO(completion), SCENARIO(endings), SCENARIO(nobody);
    SCENARIO(exchanges), SCENARIO(matched), SCENARIO(persistent), SCENARIO(between_groups), SCENARIO(one_sided);
    SCENARIO(collectives), SCENARIO(in_place), SCENARIO(line), SCENARIO(graphs), SCENARIO(files), SCENARIO(newer);
    SCENARIO(regions);
    MPI_Comm_free(&reversed);

    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, farewell, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Pcontrol(1, "left open");
    MPI_Finalize();
    if (me == 0) printf("MPI %d\n", MPI_VERSION);
    return 0;
}
