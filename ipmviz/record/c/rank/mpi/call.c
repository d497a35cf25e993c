#include "rank/mpi/call.h"

#include "rank/tables/channels.h"
#include "rank/tables/events.h"
#include "rank/tables/flow.h"

/* A question such as MPI_Comm_rank does not end a stretch of the program. */
static void forward_locally(struct call *call) {
    unlock();
    int64_t entered = ticks();
    call->result = pass_on(call->next, call->argument);
    call->item.time = ticks() - entered;
    lock();
    call->thread->left += call->item.time;
    call->thread->mpi += call->item.time;
    if (is_main(call->thread) && is_on()) state->mpi += call->item.time;
}

bool forward(struct call *call) {
    struct thread *thread = call->thread;
    if (call->traits & LOCAL) {
        forward_locally(call);
        return call->result == MPI_SUCCESS;
    }
    enter_call(thread, call->item.site);
    int64_t entered = thread->entered;
    unlock();
    call->result = pass_on(call->next, call->argument);
    int64_t left = ticks();
    lock();
    call->item.time = left - entered;
    leave_call(thread, left);
    if (is_main(thread) && is_on()) event_begin(call->item.site, entered, left);
    return call->result == MPI_SUCCESS;
}

void report(struct call *call, const struct link *link, enum link_stage stage) {
    if (!is_main(call->thread) || !is_on()) return;
    struct link staged = *link;
    staged.stage = stage;
    event_link(&staged);
}

void carry_out(struct call *call, struct link *link, struct peers *peers) {
    if (call->plan && !call->plan->peers) call->plan->peers = peers_keep(peers);
    if (call->traits & PERSISTENT) {
        if (call->plan) call->plan->planned = *link;
        return;
    }
    if (link->kind != COLLECTIVE) number_message(link);
    report(call, link, call->traits & IMMEDIATE ? BEGIN : WHOLE);
    if (call->plan) call->plan->link = *link, call->plan->active = true;
}

void transfer(struct call *call, enum row_kind kind, int peer, int64_t bytes) {
    if (peer == NO_PEER) return;
    struct item part = {kind, call->item.site, peer, call->item.region, bytes, 0};
    if (!(call->traits & PERSISTENT))
        tally(&part);
    else if (call->plan)
        pending_add_part(call->plan, &part);
}

int64_t bytes_in(int64_t count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count <= 0 || type == MPI_DATATYPE_NULL) return 0;
    if (type == MPI_DOUBLE) return count * sizeof(double); /* asking costs a tenth of a short message's time */
    if (type == MPI_INT) return count * sizeof(int);
    if (type == MPI_BYTE || type == MPI_CHAR) return count;
    PMPI_Type_size_x(type, &size);
    return size > 0 ? count * size : 0;
}

int64_t count_at(const struct call *call, int counts, int index) {
    return call->traits & LARGE ? ARGUMENT(MPI_Count *, counts)[index] : ARGUMENT(int *, counts)[index];
}

int64_t bytes_at(const struct call *call, int count, int type) {
    return bytes_in(call->traits & LARGE ? ARGUMENT(MPI_Count, count) : ARGUMENT(int, count),
                    ARGUMENT(MPI_Datatype, type));
}

/* The real source, tag and size. Nothing arrived from MPI_PROC_NULL. */
void read_status(struct link *link, struct peers *sources, const MPI_Status *status) {
    int count = 0;
    link->peer = world_rank(sources, status->MPI_SOURCE);
    link->tag = status->MPI_TAG;
    link->comm = sources->id;
    if (link->peer != NO_PEER) PMPI_Get_count(status, MPI_BYTE, &count);
    MPI_Count bytes = count;
    if (count == MPI_UNDEFINED) PMPI_Get_elements_x(status, MPI_BYTE, &bytes); /* slower, but not limited to 2 GiB */
    link->bytes = bytes > 0 ? bytes : 0;
    message_arrived(link);
}
