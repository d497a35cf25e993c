/* Point-to-point calls. */
#include "recorder.h"

/* The real source and size. Nothing arrived from MPI_PROC_NULL, or if the receive was cancelled. */
void read_status(struct event *event, struct peers *sources, const MPI_Status *status) {
    int count = 0;
    event->peer = world_rank(sources, status->MPI_SOURCE);
    if (event->peer != NO_PEER) PMPI_Get_count(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (count == MPI_UNDEFINED) PMPI_Get_elements_x(status, MPI_BYTE, &bytes); /* slower, but not limited to 2 GiB */
    event->bytes = bytes > 0 ? bytes : 0;
}

/* Forwards a call whose last argument is a status, lending it `spare` if the program ignores that. */
static const MPI_Status *forward_for_status(struct call *call, MPI_Status *spare) {
    if (ARGUMENT(MPI_Status *, LAST) == MPI_STATUS_IGNORE) call->argument[LAST] = (word)spare;
    return forward(call) ? ARGUMENT(MPI_Status *, LAST) : NULL;
}

enum { BUFFER, COUNT, TYPE, PEER, TAG, COMM, REQUEST };

static void read_destination(struct call *call, int comm) {
    call->event.peer = world_rank(peers_of(ARGUMENT(MPI_Comm, comm)), ARGUMENT(int, PEER));
    if (call->event.peer != NO_PEER) call->event.bytes = bytes_at(call, COUNT, TYPE);
}

void on_send(struct call *call) {
    if (forward(call)) read_destination(call, COMM);
}

void on_send_init(struct call *call) {
    on_send(call);
    transfer(call, SENT, call->event.peer, call->event.bytes);
    call->event.bytes = 0;
}

void on_recv(struct call *call) {
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    if (status) read_status(&call->event, peers_of(ARGUMENT(MPI_Comm, COMM)), status);
}

void on_irecv(struct call *call) {
    if (!forward(call) || ARGUMENT(int, PEER) == MPI_PROC_NULL) return;
    struct pending *pending = pending_new();
    if (!pending) return;
    pending->sources = peers_keep(peers_of(ARGUMENT(MPI_Comm, COMM)));
    pending->arrival = call->event;
    pending->receiving = call->uncounted = true;
    pending_insert(pending, (word)*ARGUMENT(MPI_Request *, REQUEST));
}

void on_recv_init(struct call *call) {
    if (!forward(call) || ARGUMENT(int, PEER) == MPI_PROC_NULL || !call->plan) return;
    call->plan->sources = peers_keep(peers_of(ARGUMENT(MPI_Comm, COMM)));
    call->event.peer = world_rank(call->plan->sources, ARGUMENT(int, PEER));
}

/* All forms of MPI_Sendrecv begin like a send, and end with the communicator and a status or request. */
void on_sendrecv(struct call *call) {
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    if (!status) return;
    read_destination(call, LAST - 1);
    struct event arrival;
    read_status(&arrival, peers_of(ARGUMENT(MPI_Comm, LAST - 1)), status);
    transfer(call, RECEIVED, arrival.peer, arrival.bytes);
}

/* Only the send half: MPICH 4.0 does not fill in the status of this request. */
void on_isendrecv(struct call *call) {
    if (forward(call)) read_destination(call, LAST - 1);
}

static void partitioned(struct call *call, enum row_kind kind) {
    enum { DATA, PARTITIONS, EACH, DATATYPE, PARTNER, MESSAGE_TAG, COMMUNICATOR };
    if (!forward(call)) return;
    int64_t count = ARGUMENT(int, PARTITIONS) * ARGUMENT(MPI_Count, EACH);
    call->event.peer = world_rank(peers_of(ARGUMENT(MPI_Comm, COMMUNICATOR)), ARGUMENT(int, PARTNER));
    transfer(call, kind, call->event.peer, bytes_in(count, ARGUMENT(MPI_Datatype, DATATYPE)));
}

void on_psend_init(struct call *call) { partitioned(call, SENT); }
void on_precv_init(struct call *call) { partitioned(call, RECEIVED); }

/* MPI_Mrecv names no communicator, so the probe leaves the source and size under the message's handle. */
static void matching_probe(struct call *call, const int *found) {
    enum { SOURCE, MESSAGE_TAG, COMMUNICATOR };
    MPI_Status spare;
    const MPI_Status *status = forward_for_status(call, &spare);
    if (!status || (found && !*found) || ARGUMENT(int, SOURCE) == MPI_PROC_NULL) return;
    struct pending *pending = pending_new();
    if (!pending) return;
    pending->message = true;
    read_status(&pending->arrival, peers_of(ARGUMENT(MPI_Comm, COMMUNICATOR)), status);
    pending_insert(pending, (word)*ARGUMENT(MPI_Message *, LAST - 1));
}

void on_mprobe(struct call *call) { matching_probe(call, NULL); }
void on_improbe(struct call *call) { matching_probe(call, ARGUMENT(int *, LAST - 2)); }

void on_mrecv(struct call *call) {
    const MPI_Message *message = ARGUMENT(MPI_Message *, LAST - 1);
    struct pending *pending = message ? pending_claim((word)*message, true) : NULL;
    if (forward(call) && pending) {
        call->event.peer = pending->arrival.peer;
        call->event.bytes = pending->arrival.bytes;
    }
    if (pending) pending_remove(pending);
}
