/* Point-to-point calls. */
#include "rank/mpi/handlers.h"
#include "rank/tables/channels.h"

enum { BUFFER, COUNT, TYPE, PEER, TAG, COMM };

/* The message as the arguments name it. The tag follows the peer in every call. */
static inline struct link named(const struct call *call, enum link_kind kind, int peer, struct peers *peers) {
    int rank = ARGUMENT(int, peer), tag = ARGUMENT(int, peer + 1);
    int partner = rank == MPI_ANY_SOURCE ? ANY_PEER : world_rank(peers, rank);
    return (struct link){peers->id, 0, partner, tag < 0 ? NO_TAG : tag, NO_NUMBER, kind, WHOLE};
}

static inline void expect(struct call *call, enum link_kind kind, int peer, int comm) {
    struct peers *peers = known_peers(ARGUMENT(MPI_Comm, comm));
    if (!peers) return;
    struct link link = named(call, kind, peer, peers);
    if (link.peer != NO_PEER) await(call, &link);
}

/* Forwards a call whose last argument is a status, lending it `spare` if the program ignores that. */
static const MPI_Status *forward_for_status(struct call *call, MPI_Status *spare) {
    if (ARGUMENT(MPI_Status *, LAST) == MPI_STATUS_IGNORE) call->argument[LAST] = (word)spare;
    return forward(call) ? ARGUMENT(MPI_Status *, LAST) : NULL;
}

static void sent(struct call *call, int comm) {
    struct peers *peers = peers_of(ARGUMENT(MPI_Comm, comm));
    struct link link = named(call, SEND, PEER, peers);
    if ((call->item.peer = link.peer) == NO_PEER) return;
    call->item.bytes = link.bytes = bytes_at(call, COUNT, TYPE);
    carry_out(call, &link, peers);
}

static struct link arrived(struct call *call, enum link_kind kind, int comm, const MPI_Status *status) {
    struct link link = {.number = NO_NUMBER, .kind = kind};
    read_status(&link, peers_of(ARGUMENT(MPI_Comm, comm)), status);
    if (link.peer != NO_PEER) report(call, &link, WHOLE);
    return link;
}

void on_send(struct call *call) {
    expect(call, SEND, PEER, COMM);
    if (forward(call)) sent(call, COMM);
}

void on_send_init(struct call *call) {
    if (forward(call)) sent(call, COMM);
    transfer(call, SENT, call->item.peer, call->item.bytes);
    call->item.bytes = 0;
}

void on_recv(struct call *call) {
    expect(call, RECEIVE, PEER, COMM);
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    if (!status) return;
    struct link link = arrived(call, RECEIVE, COMM, status);
    call->item.peer = link.peer;
    call->item.bytes = link.bytes;
}

static bool posted(struct call *call) {
    if (!forward(call) || ARGUMENT(int, PEER) == MPI_PROC_NULL || !call->plan) return false;
    struct peers *peers = peers_of(ARGUMENT(MPI_Comm, COMM));
    struct link link = named(call, RECEIVE, PEER, peers);
    carry_out(call, &link, peers);
    return true;
}

void on_irecv(struct call *call) {
    if ((call->uncounted = posted(call))) call->plan->arrival = call->item;
}

void on_recv_init(struct call *call) {
    if (posted(call)) call->item.peer = world_rank(call->plan->peers, ARGUMENT(int, PEER));
}

/* All forms of MPI_Sendrecv begin like a send, and end with a source, a tag, a communicator, and a status or
 * request. */
void on_sendrecv(struct call *call) {
    expect(call, RECEIVE, LAST - 3, LAST - 1);
    expect(call, SEND, PEER, LAST - 1);
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    if (!status) return;
    sent(call, LAST - 1);
    struct link link = arrived(call, RECEIVE, LAST - 1, status);
    transfer(call, RECEIVED, link.peer, link.bytes);
}

/* MPICH 4.0 does not fill in the status of this request, so the receive only keeps its channel's count right. */
void on_isendrecv(struct call *call) {
    if (!forward(call)) return;
    sent(call, LAST - 1);
    struct link link = named(call, RECEIVE, LAST - 3, peers_of(ARGUMENT(MPI_Comm, LAST - 1)));
    message_arrived(&link);
}

static void partitioned(struct call *call, enum row_kind kind) {
    enum { DATA, PARTITIONS, EACH, DATATYPE, PARTNER, MESSAGE_TAG, COMMUNICATOR };
    if (!forward(call)) return;
    int64_t count = ARGUMENT(int, PARTITIONS) * ARGUMENT(MPI_Count, EACH);
    call->item.peer = world_rank(peers_of(ARGUMENT(MPI_Comm, COMMUNICATOR)), ARGUMENT(int, PARTNER));
    transfer(call, kind, call->item.peer, bytes_in(count, ARGUMENT(MPI_Datatype, DATATYPE)));
}

void on_psend_init(struct call *call) { partitioned(call, SENT); }
void on_precv_init(struct call *call) { partitioned(call, RECEIVED); }

/* A matching probe takes the message. MPI_Mrecv names no communicator, so the source and size are left under the
 * message's handle. */
static void probe(struct call *call, enum link_kind kind, const int *found) {
    enum { SOURCE, MESSAGE_TAG, COMMUNICATOR };
    expect(call, kind, SOURCE, COMMUNICATOR);
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    call->fruitless = status && found && !*found;
    if (!status || call->fruitless || ARGUMENT(int, SOURCE) == MPI_PROC_NULL) return;
    struct link link = arrived(call, kind, COMMUNICATOR, status);
    struct pending *pending = kind == RECEIVE ? pending_new() : NULL;
    if (!pending) return;
    pending->message = true;
    pending->link = link;
    pending_insert(pending, (word)*ARGUMENT(MPI_Message *, LAST - 1));
}

void on_probe(struct call *call) { probe(call, PROBE, NULL); }
void on_iprobe(struct call *call) { probe(call, PROBE, ARGUMENT(int *, LAST - 1)); }
void on_mprobe(struct call *call) { probe(call, RECEIVE, NULL); }
void on_improbe(struct call *call) { probe(call, RECEIVE, ARGUMENT(int *, LAST - 2)); }

void on_mrecv(struct call *call) {
    const MPI_Message *message = ARGUMENT(MPI_Message *, LAST - 1);
    struct pending *pending = message ? pending_take((word)*message, true) : NULL;
    if (forward(call) && pending) {
        call->item.peer = pending->link.peer;
        call->item.bytes = pending->link.bytes;
    }
    if (pending) pending_free(pending);
}
