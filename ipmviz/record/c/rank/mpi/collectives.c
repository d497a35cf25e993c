/* Collectives. The size is the rank's own block, as in IPM; where a rank has a block of its own size for each peer,
 * it is their sum.
 *
 * MPI ignores some arguments under MPI_IN_PLACE, away from the root and on intercommunicators. They may hold
 * anything then, so each handler reads only those that count.
 */
#include "rank/mpi/handlers.h"

#define IN_PLACE(buffer) (ARGUMENT(void *, buffer) == MPI_IN_PLACE)
#define PEERS(comm) peers_of(ARGUMENT(MPI_Comm, comm))

/* Forwards the call and notes its root. False if this rank takes no part. */
static bool rooted(struct call *call, int root, int comm) {
    int rank = ARGUMENT(int, root);
    /* Ranks that name different roots may never return. The communicator is known if the call is awaited. */
    if (call->thread->awaited_count) call->thread->awaited[0].peer = world_rank(PEERS(comm), rank);
    if (!forward(call)) return false;
    call->item.peer = rank == MPI_ROOT ? state->rank : world_rank(PEERS(comm), rank);
    return call->item.peer != NO_PEER;
}

/* The same for gathers and scatters, in which the root of an intercommunicator has no block of its own. */
static bool rooted_with_block(struct call *call, int root, int comm) {
    return rooted(call, root, comm) && ARGUMENT(int, root) != MPI_ROOT;
}

static int64_t own_block(const struct call *call, int counts, int type, int comm) {
    return bytes_in(count_at(call, counts, PEERS(comm)->rank), ARGUMENT(MPI_Datatype, type));
}

void on_bcast(struct call *call) {
    enum { BUFFER, COUNT, TYPE, ROOT, COMM };
    if (rooted(call, ROOT, COMM)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_reduce(struct call *call) {
    enum { SEND, RECV, COUNT, TYPE, OP, ROOT, COMM };
    if (rooted(call, ROOT, COMM)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_gather(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNT, RECV_TYPE, ROOT, COMM };
    if (!rooted_with_block(call, ROOT, COMM)) return;
    call->item.bytes = IN_PLACE(SEND) ? bytes_at(call, RECV_COUNT, RECV_TYPE) : bytes_at(call, COUNT, TYPE);
}

void on_gatherv(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNTS, PLACES, RECV_TYPE, ROOT, COMM };
    if (!rooted_with_block(call, ROOT, COMM)) return;
    call->item.bytes = IN_PLACE(SEND) ? own_block(call, RECV_COUNTS, RECV_TYPE, COMM) : bytes_at(call, COUNT, TYPE);
}

void on_scatter(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNT, RECV_TYPE, ROOT, COMM };
    if (!rooted_with_block(call, ROOT, COMM)) return;
    call->item.bytes = IN_PLACE(RECV) ? bytes_at(call, COUNT, TYPE) : bytes_at(call, RECV_COUNT, RECV_TYPE);
}

void on_scatterv(struct call *call) {
    enum { SEND, COUNTS, PLACES, TYPE, RECV, RECV_COUNT, RECV_TYPE, ROOT, COMM };
    if (!rooted_with_block(call, ROOT, COMM)) return;
    call->item.bytes = IN_PLACE(RECV) ? own_block(call, COUNTS, TYPE, COMM) : bytes_at(call, RECV_COUNT, RECV_TYPE);
}

void on_allreduce(struct call *call) {
    enum { SEND, RECV, COUNT, TYPE };
    if (forward(call)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_reduce_scatter(struct call *call) {
    enum { SEND, RECV, COUNTS, TYPE, OP, COMM };
    if (!forward(call)) return;
    int64_t count = 0;
    for (int i = 0, blocks = PEERS(COMM)->local_size; i < blocks; i++) count += count_at(call, COUNTS, i);
    call->item.bytes = bytes_in(count, ARGUMENT(MPI_Datatype, TYPE));
}

void on_allgather(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNT, RECV_TYPE };
    if (!forward(call)) return;
    call->item.bytes = IN_PLACE(SEND) ? bytes_at(call, RECV_COUNT, RECV_TYPE) : bytes_at(call, COUNT, TYPE);
}

void on_allgatherv(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNTS, PLACES, RECV_TYPE, COMM };
    if (!forward(call)) return;
    call->item.bytes = IN_PLACE(SEND) ? own_block(call, RECV_COUNTS, RECV_TYPE, COMM) : bytes_at(call, COUNT, TYPE);
}

/* The ranks that the blocks of a send buffer go to: those of `list`, or else all. */
struct receivers {
    struct peers *peers;
    int count;
    const int *list;
};

static struct receivers everyone(struct peers *peers) { return (struct receivers){peers, peers->size, NULL}; }

static struct receivers neighbours(struct peers *peers) {
    return (struct receivers){peers, peers->neighbours, peers->neighbour};
}

static int receiver(struct receivers to, int i) { return world_rank(to.peers, to.list ? to.list[i] : i); }

/* The same block for every member is one row, however many members there are. */
static bool to_whole_group(struct call *call, struct receivers to, int64_t bytes) {
    int group = to.list || !to.count ? -1 : group_in_log(to.peers);
    if (group >= 0 && bytes) transfer(call, BLOCKS, group, bytes);
    return group >= 0;
}

static void equal_blocks(struct call *call, struct receivers to, int64_t bytes) {
    call->item.bytes = bytes;
    if (to_whole_group(call, to, bytes)) return;
    for (int i = 0; bytes && i < to.count; i++) transfer(call, SENT, receiver(to, i), bytes);
}

static int64_t block_size(const struct call *call, int counts, int type, bool type_per_block, int i) {
    int64_t count = count_at(call, counts, i);
    if (count <= 0) return 0;
    return bytes_in(count, type_per_block ? ARGUMENT(MPI_Datatype *, type)[i] : ARGUMENT(MPI_Datatype, type));
}

/* An empty block is no message. */
static void varying_blocks(struct call *call, struct receivers to, int counts, int type, bool type_per_block) {
    int64_t first = to.list || !to.count ? 0 : block_size(call, counts, type, type_per_block, 0);
    int equal = 1;
    while (first && equal < to.count && block_size(call, counts, type, type_per_block, equal) == first) equal++;
    if (first && equal == to.count && to_whole_group(call, to, first)) {
        call->item.bytes = first * to.count;
        return;
    }
    for (int i = 0; i < to.count; i++) {
        int peer = count_at(call, counts, i) > 0 ? receiver(to, i) : NO_PEER;
        int64_t bytes = peer == NO_PEER ? 0 : block_size(call, counts, type, type_per_block, i);
        if (bytes) transfer(call, SENT, peer, bytes);
        call->item.bytes += bytes;
    }
}

void on_alltoall(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNT, RECV_TYPE, COMM };
    if (!forward(call)) return;
    int64_t bytes = IN_PLACE(SEND) ? bytes_at(call, RECV_COUNT, RECV_TYPE) : bytes_at(call, COUNT, TYPE);
    equal_blocks(call, everyone(PEERS(COMM)), bytes);
}

void on_neighbor_blocks(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNT, RECV_TYPE, COMM };
    if (forward(call)) equal_blocks(call, neighbours(PEERS(COMM)), bytes_at(call, COUNT, TYPE));
}

void on_neighbor_allgatherv(struct call *call) {
    enum { SEND, COUNT, TYPE, RECV, RECV_COUNTS, PLACES, RECV_TYPE, COMM };
    if (forward(call)) equal_blocks(call, neighbours(PEERS(COMM)), bytes_at(call, COUNT, TYPE));
}

static void varying(struct call *call, struct receivers (*to)(struct peers *), bool type_per_block) {
    enum { SEND, COUNTS, PLACES, TYPE, RECV, RECV_COUNTS, RECV_PLACES, RECV_TYPE, COMM };
    if (!forward(call)) return;
    if (IN_PLACE(SEND))
        varying_blocks(call, to(PEERS(COMM)), RECV_COUNTS, RECV_TYPE, type_per_block);
    else
        varying_blocks(call, to(PEERS(COMM)), COUNTS, TYPE, type_per_block);
}

void on_alltoallv(struct call *call) { varying(call, everyone, false); }
void on_alltoallw(struct call *call) { varying(call, everyone, true); }
void on_neighbor_alltoallv(struct call *call) { varying(call, neighbours, false); }
void on_neighbor_alltoallw(struct call *call) { varying(call, neighbours, true); }
