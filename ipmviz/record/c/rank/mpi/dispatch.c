/* What is the same for all calls: the site, the number of a collective, the request that results, and the count. */
#include "rank/mpi/dispatch.h"

#include "rank/mpi/handlers.h"
#include "rank/tables/events.h"
#include "rank/tables/regions.h"
#include "rank/tables/stacks.h"

static const struct kind {
    handler *handle;
    enum name name;
    int8_t arguments, traits, comm;
} kinds[] = {
#define ENTRY(symbol, name, since, arguments, handler, traits, comm) \
    {handler, NAME_MPI_##name, arguments, traits, comm},
#include "common/calls.h"
};

/* It is numbered before it begins, since a rank may never come out of it. */
static void handle_collective(struct call *call, const struct kind *kind) {
    MPI_Comm comm = ARGUMENT(MPI_Comm, kind->comm);
    struct peers *peers = known_peers(comm);
    struct link link = {0};
    if (peers) {
        link = next_collective(peers, call->item.site);
        await(call, &link);
    }
    kind->handle(call);
    if (call->result != MPI_SUCCESS) return;
    if (!peers) link = next_collective(peers = peers_of(comm), call->item.site);
    link.peer = call->item.peer;
    link.bytes = call->item.bytes;
    if (call->traits & PERSISTENT) report(call, &link, WHOLE);
    carry_out(call, &link, peers);
}

static void keep_plan(struct call *call) {
    struct pending *plan = call->plan;
    plan->persistent = call->traits & PERSISTENT;
    if (call->result == MPI_SUCCESS && (plan->peers || plan->parts))
        pending_insert(plan, (word)*ARGUMENT(MPI_Request *, LAST));
    else
        pending_free(plan);
}

int record_call(enum symbol symbol, mpi_function next, word *arguments, struct origin origin) {
    const struct kind *kind = &kinds[symbol];
    struct thread *thread = this_thread();
    lock();
    struct call call; /* an initialiser would clear it first, which is slow */
    call.item = (struct item){CALLED, site_of(kind->name, origin), NO_PEER, current_region, 0, 0};
    call.name = kind->name;
    call.thread = thread;
    call.next = next;
    call.argument = arguments;
    call.arguments = kind->arguments;
    call.traits = kind->traits;
    call.uncounted = call.fruitless = false;
    call.plan = kind->traits & (IMMEDIATE | PERSISTENT) ? pending_new() : NULL;
    call.caller = origin.caller;
    if (!(kind->traits & LOCAL)) thread->awaited_count = 0;
    if (kind->comm >= 0)
        handle_collective(&call, kind);
    else if (kind->handle == on_send) /* where branch prediction is restricted, a call by pointer is dear */
        on_send(&call);
    else if (kind->handle == on_recv)
        on_recv(&call);
    else
        kind->handle(&call);
    if (call.plan) keep_plan(&call);
    if (!call.uncounted) tally(&call.item);
    if (!(kind->traits & LOCAL)) {
        thread->polling_since = !call.fruitless ? 0 : thread->polling_since ? thread->polling_since : thread->entered;
        if (is_main(thread) && is_on()) event_end(call.fruitless);
    }
    unlock();
    return call.result;
}
