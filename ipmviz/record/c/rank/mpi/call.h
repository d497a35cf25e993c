/* One call on its way through the recorder.
 *
 * Its handler forwards it, and fills in the item's peer and size. A handler names the arguments in an enum, in the
 * order of the MPI standard. It asks MPI about handles only after MPI has accepted the call, so a faulty call fails
 * exactly as it would without the recorder. It holds the lock, except while it forwards.
 */
#pragma once

#include "rank/mpi/pending.h"

enum trait { LARGE = 1, IMMEDIATE = 2, PERSISTENT = 4, LOCAL = 8 };

struct call {
    struct item item;
    enum name name;
    struct thread *thread;
    mpi_function next;
    word *argument;
    int arguments, traits, result;
    bool uncounted;       /* the item is counted later, or never */
    bool fruitless;       /* a test that found nothing */
    struct pending *plan; /* what is to be kept under the request that the call makes */
    void *caller;
};
#define ARGUMENT(type, place) ((type)call->argument[place])
#define LAST (call->arguments - 1)

bool forward(struct call *call);

/* Before forwarding: the call will wait for this. */
static inline void await(struct call *call, const struct link *link) {
    struct thread *thread = call->thread;
    if (thread->awaited_count < MOST_AWAITED) thread->awaited[thread->awaited_count++] = *link;
}

/* Afterwards: it has done this part of a message or collective. */
void report(struct call *call, const struct link *link, enum link_stage stage);
/* The same for one that the call makes, whole or as a request or a plan. `peers` are those of its communicator. */
void carry_out(struct call *call, struct link *link, struct peers *peers);
void transfer(struct call *call, enum row_kind kind, int peer, int64_t bytes);

int64_t bytes_in(int64_t count, MPI_Datatype type);
int64_t count_at(const struct call *call, int counts, int index);
int64_t bytes_at(const struct call *call, int count, int type);
void read_status(struct link *link, struct peers *sources, const MPI_Status *status);
