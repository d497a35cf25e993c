/* Starting and completing requests: where persistent traffic and the outcome of an MPI_Irecv become known. */
#include <stdlib.h>

#include "recorder.h"

static void started(struct call *call, MPI_Request request) {
    struct pending *pending = pending_claim((word)request, false);
    if (!pending) return;
    for (int i = 0; i < pending->parts; i++) {
        struct event part = pending->part[i];
        /* A collective's parts keep its name, which keeps them out of the default matrix. */
        if (!is_collective(part.call)) part.call = call->event.call;
        part.region = call->event.region;
        tally(&part);
    }
    if (pending->persistent && pending->sources) {
        pending->arrival = (struct event){RECEIVED, call->event.call, NO_PEER, call->event.region, 0, 0};
        pending->receiving = true;
    }
    pending_unclaim(pending);
}

void on_start(struct call *call) {
    if (forward(call)) started(call, *ARGUMENT(MPI_Request *, 0));
}

void on_startall(struct call *call) {
    enum { COUNT, REQUESTS };
    if (!forward(call)) return;
    for (int i = 0; i < ARGUMENT(int, COUNT); i++) started(call, ARGUMENT(MPI_Request *, REQUESTS)[i]);
}

static void arrived(struct pending *pending, const MPI_Status *status) {
    if (!pending || !pending->receiving) return;
    int cancelled;
    PMPI_Test_cancelled(status, &cancelled);
    if (!cancelled) read_status(&pending->arrival, pending->sources, status);
    if (!cancelled || !pending->persistent) tally(&pending->arrival);
    pending->receiving = false;
}

static void let_go(struct pending *pending, MPI_Request request) {
    if (request == MPI_REQUEST_NULL)
        pending_remove(pending);
    else
        pending_unclaim(pending);
}

void on_request_free(struct call *call) {
    MPI_Request *request = ARGUMENT(MPI_Request *, 0);
    struct pending *pending = request ? pending_claim((word)*request, false) : NULL;
    if (pending && pending->receiving) {
        int done = 0;
        MPI_Status status;
        if (PMPI_Request_get_status(*request, &done, &status) == MPI_SUCCESS && done) arrived(pending, &status);
    }
    forward(call);
    if (pending) let_go(pending, *request);
}

/* Where a wait or test reports what completed. With none of the pointers, everything did. */
struct outcome {
    const int *flag;    /* whether all did */
    const int *number;  /* how many did, if not one */
    const int *indexes; /* which did */
};

static void read_outcome(const struct call *call, int count, struct pending **claimed, struct outcome outcome) {
    bool each_has_its_error = false;
    if (call->result != MPI_SUCCESS) {
        int class;
        PMPI_Error_class(call->result, &class);
        each_has_its_error = class == MPI_ERR_IN_STATUS;
        if (!each_has_its_error) return;
    } else if (outcome.flag && !*outcome.flag) {
        return;
    }
    const MPI_Status *statuses = ARGUMENT(MPI_Status *, LAST);
    int completed = outcome.number ? *outcome.number : outcome.indexes ? 1 : count;
    for (int i = 0; i < completed; i++) { /* MPI_UNDEFINED is negative */
        int index = outcome.indexes ? outcome.indexes[i] : i;
        if (index >= 0 && index < count && (!each_has_its_error || statuses[i].MPI_ERROR == MPI_SUCCESS))
            arrived(claimed[index], &statuses[i]);
    }
}

/* The last argument is the status or statuses, and `ignore` is its value if the program wants none. */
static void complete(struct call *call, int count, const MPI_Request *requests, const MPI_Status *ignore,
                     struct outcome outcome) {
    enum { FEW = 64 };
    MPI_Status few_statuses[FEW], *statuses = count > FEW ? malloc(count * sizeof *statuses) : few_statuses;
    struct pending *few[FEW], **claimed = count > FEW ? malloc(count * sizeof *claimed) : few;
    if (!statuses || !claimed) tally_give_up();

    bool any = false;
    for (int i = 0; requests && statuses && claimed && i < count; i++) {
        claimed[i] = requests[i] == MPI_REQUEST_NULL ? NULL : pending_claim((word)requests[i], false);
        if (claimed[i]) any = true;
    }
    if (any && ARGUMENT(MPI_Status *, LAST) == ignore) call->argument[LAST] = (word)statuses;
    forward(call);
    if (any) read_outcome(call, count, claimed, outcome);
    for (int i = 0; any && i < count; i++)
        if (claimed[i]) let_go(claimed[i], requests[i]);

    if (count > FEW) {
        free(statuses);
        free(claimed);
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

void on_any(struct call *call) {
    enum { COUNT, REQUESTS, INDEX };
    complete_several(call, MPI_STATUS_IGNORE, (struct outcome){.indexes = ARGUMENT(int *, INDEX)});
}

void on_some(struct call *call) {
    enum { COUNT, REQUESTS, NUMBER, INDEXES };
    struct outcome outcome = {.number = ARGUMENT(int *, NUMBER), .indexes = ARGUMENT(int *, INDEXES)};
    complete_several(call, MPI_STATUSES_IGNORE, outcome);
}
