/* Starting and completing requests: where persistent traffic and the outcome of an MPI_Irecv become known. */
#include <stdlib.h>

#include "rank/mpi/handlers.h"
#include "rank/tables/channels.h"

static void started(struct call *call, MPI_Request request) {
    struct pending *pending = pending_take((word)request, false);
    if (!pending) return;
    struct link *link = &pending->link;
    *link = pending->planned;
    for (int i = 0; i < pending->parts; i++) {
        struct item part = pending->part[i];
        if (link->kind != COLLECTIVE) part.site = call->item.site; /* a collective's parts keep its name */
        part.region = call->item.region;
        tally(&part);
    }
    if (link->kind == COLLECTIVE) link->number = next_collective(pending->peers, call->item.site).number;
    if (link->kind == SEND || link->kind == RECEIVE) number_message(link);
    if ((pending->active = link->kind != NO_LINK)) report(call, link, BEGIN);
    pending->arrival = (struct item){RECEIVED, call->item.site, NO_PEER, call->item.region, 0, 0};
    pending_insert(pending, (word)request);
}

void on_start(struct call *call) {
    if (forward(call)) started(call, *ARGUMENT(MPI_Request *, 0));
}

void on_startall(struct call *call) {
    enum { COUNT, REQUESTS };
    if (!forward(call)) return;
    for (int i = 0; i < ARGUMENT(int, COUNT); i++) started(call, ARGUMENT(MPI_Request *, REQUESTS)[i]);
}

/* False if it was cancelled. */
static bool received(struct pending *pending, const MPI_Status *status) {
    int cancelled;
    PMPI_Test_cancelled(status, &cancelled);
    if (cancelled) {
        message_cancelled(&pending->link);
    } else {
        read_status(&pending->link, pending->peers, status);
        pending->arrival.peer = pending->link.peer;
        pending->arrival.bytes = pending->link.bytes;
    }
    if (!cancelled || !pending->persistent) tally(&pending->arrival);
    pending->active = false;
    return !cancelled;
}

static void completed(struct call *call, struct pending *pending, const MPI_Status *status) {
    if (!pending || !pending->active) return;
    const struct link *link = &pending->link;
    pending->active = false;
    if (link->kind == RECEIVE && !received(pending, status)) return;
    report(call, link, END);
    if (link->kind == COLLECTIVE || link->peer < 0) return;
    enum row_kind kind = link->kind == SEND ? AWAITED_SEND : AWAITED_RECEIVE;
    tally(&(struct item){kind, call->item.site, link->peer, call->item.region, link->bytes, 0});
}

static void let_go(struct pending *pending, MPI_Request request) {
    if (request == MPI_REQUEST_NULL)
        pending_free(pending);
    else
        pending_insert(pending, pending->handle);
}

void on_request_free(struct call *call) {
    MPI_Request *request = ARGUMENT(MPI_Request *, 0);
    struct pending *pending = request ? pending_take((word)*request, false) : NULL;
    if (pending && pending->active && pending->link.kind == RECEIVE) {
        int done = 0;
        MPI_Status status;
        unlock(); /* this makes progress, which may take any time */
        int result = PMPI_Request_get_status(*request, &done, &status);
        lock();
        if (result == MPI_SUCCESS && done) received(pending, &status);
    }
    forward(call);
    if (pending) let_go(pending, *request);
}

/* Where a wait or test reports what completed. With none of the pointers, everything did. */
struct outcome {
    const int *flag;    /* whether any did */
    const int *number;  /* how many did, if not one */
    const int *indexes; /* which did */
};

static void read_outcome(struct call *call, int count, struct pending **taken, struct outcome outcome) {
    bool each_has_its_error = false;
    if (call->result != MPI_SUCCESS) {
        int class;
        PMPI_Error_class(call->result, &class);
        each_has_its_error = class == MPI_ERR_IN_STATUS;
        if (!each_has_its_error) return;
    }
    const MPI_Status *statuses = ARGUMENT(MPI_Status *, LAST);
    int done = outcome.number ? *outcome.number : outcome.indexes ? 1 : count;
    for (int i = 0; i < done; i++) { /* MPI_UNDEFINED is negative */
        int index = outcome.indexes ? outcome.indexes[i] : i;
        if (index >= 0 && index < count && (!each_has_its_error || statuses[i].MPI_ERROR == MPI_SUCCESS))
            completed(call, taken[index], &statuses[i]);
    }
}

/* The last argument is the status or statuses, and `ignore` is its value if the program wants none. */
static void complete(struct call *call, int count, const MPI_Request *requests, const MPI_Status *ignore,
                     struct outcome outcome) {
    enum { FEW = 64 };
    MPI_Status few_statuses[FEW], *statuses = count > FEW ? malloc(count * sizeof *statuses) : few_statuses;
    struct pending *few[FEW], **taken = count > FEW ? malloc(count * sizeof *taken) : few;
    if (!statuses || !taken) give_up();

    /* Of the records that share a handle the newest comes out first, so the last request goes first. */
    bool any = false;
    for (int i = count - 1; requests && statuses && taken && i >= 0; i--)
        any |= (taken[i] = requests[i] == MPI_REQUEST_NULL ? NULL : pending_take((word)requests[i], false)) != NULL;
    for (int i = 0; any && i < count; i++)
        if (taken[i] && taken[i]->active) await(call, &taken[i]->link);
    if (any && ARGUMENT(MPI_Status *, LAST) == ignore) call->argument[LAST] = (word)statuses;
    call->fruitless = forward(call) && ((outcome.flag && !*outcome.flag) || (outcome.number && !*outcome.number));
    if (any && !call->fruitless) read_outcome(call, count, taken, outcome);
    for (int i = 0; any && i < count; i++)
        if (taken[i]) let_go(taken[i], requests[i]);

    if (count > FEW) {
        free(statuses);
        free(taken);
    }
}

void on_wait(struct call *call) {
    complete(call, 1, ARGUMENT(MPI_Request *, 0), MPI_STATUS_IGNORE, (struct outcome){0});
}

void on_test(struct call *call) {
    enum { REQUEST, FLAG };
    struct outcome outcome = {.flag = ARGUMENT(int *, FLAG)};
    complete(call, 1, ARGUMENT(MPI_Request *, REQUEST), MPI_STATUS_IGNORE, outcome);
}

static void complete_several(struct call *call, const MPI_Status *ignore, struct outcome outcome) {
    enum { COUNT, REQUESTS };
    complete(call, ARGUMENT(int, COUNT), ARGUMENT(MPI_Request *, REQUESTS), ignore, outcome);
}

void on_waitall(struct call *call) { complete_several(call, MPI_STATUSES_IGNORE, (struct outcome){0}); }

void on_testall(struct call *call) {
    enum { COUNT, REQUESTS, FLAG };
    complete_several(call, MPI_STATUSES_IGNORE, (struct outcome){.flag = ARGUMENT(int *, FLAG)});
}

void on_waitany(struct call *call) {
    enum { COUNT, REQUESTS, INDEX };
    complete_several(call, MPI_STATUS_IGNORE, (struct outcome){.indexes = ARGUMENT(int *, INDEX)});
}

void on_testany(struct call *call) {
    enum { COUNT, REQUESTS, INDEX, FLAG };
    struct outcome outcome = {.flag = ARGUMENT(int *, FLAG), .indexes = ARGUMENT(int *, INDEX)};
    complete_several(call, MPI_STATUS_IGNORE, outcome);
}

void on_some(struct call *call) {
    enum { COUNT, REQUESTS, NUMBER, INDEXES };
    struct outcome outcome = {.number = ARGUMENT(int *, NUMBER), .indexes = ARGUMENT(int *, INDEXES)};
    complete_several(call, MPI_STATUSES_IGNORE, outcome);
}
