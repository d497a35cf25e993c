/* One-sided calls. The call's own row holds the origin's buffer; data that come back as well are a row of their own. */
#include "rank/mpi/handlers.h"

/* Forwards the call and notes its target. False if nothing moved. */
static bool targeted(struct call *call, int target, int window) {
    if (forward(call)) call->item.peer = world_rank(peers_of_window(ARGUMENT(MPI_Win, window)), ARGUMENT(int, target));
    return call->item.peer != NO_PEER;
}

void on_put_or_get(struct call *call) {
    enum { ORIGIN, COUNT, TYPE, TARGET, PLACE, TARGET_COUNT, TARGET_TYPE, WINDOW };
    /* The receiving side's buffer may be larger than the data. */
    bool get = call->name == NAME_MPI_Get || call->name == NAME_MPI_Rget;
    if (targeted(call, TARGET, WINDOW))
        call->item.bytes = get ? bytes_at(call, TARGET_COUNT, TARGET_TYPE) : bytes_at(call, COUNT, TYPE);
}

void on_accumulate(struct call *call) {
    enum { ORIGIN, COUNT, TYPE, TARGET, PLACE, TARGET_COUNT, TARGET_TYPE, OP, WINDOW };
    if (targeted(call, TARGET, WINDOW)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

/* With MPI_NO_OP these calls only read: nothing goes to the target, and the origin's arguments may hold anything. */
void on_get_accumulate(struct call *call) {
    enum { ORIGIN, COUNT, TYPE, RESULT, RESULT_COUNT, RESULT_TYPE,
           TARGET, PLACE, TARGET_COUNT, TARGET_TYPE, OP, WINDOW };
    if (!targeted(call, TARGET, WINDOW)) return;
    transfer(call, FETCHED, call->item.peer, bytes_at(call, TARGET_COUNT, TARGET_TYPE));
    if (ARGUMENT(MPI_Op, OP) == MPI_NO_OP)
        call->item.peer = NO_PEER;
    else
        call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_fetch_and_op(struct call *call) {
    enum { ORIGIN, RESULT, TYPE, TARGET, PLACE, OP, WINDOW };
    if (!targeted(call, TARGET, WINDOW)) return;
    int64_t bytes = bytes_in(1, ARGUMENT(MPI_Datatype, TYPE));
    transfer(call, FETCHED, call->item.peer, bytes);
    if (ARGUMENT(MPI_Op, OP) == MPI_NO_OP)
        call->item.peer = NO_PEER;
    else
        call->item.bytes = bytes;
}

void on_compare_and_swap(struct call *call) {
    enum { ORIGIN, COMPARE, RESULT, TYPE, TARGET, PLACE, WINDOW };
    if (!targeted(call, TARGET, WINDOW)) return;
    int64_t bytes = bytes_in(1, ARGUMENT(MPI_Datatype, TYPE));
    transfer(call, FETCHED, call->item.peer, bytes);
    call->item.bytes = 2 * bytes; /* the new value, and the one to compare with */
}
