/* Calls that move no message between ranks. */
#include <dlfcn.h>
#include <string.h>

#include "rank/mpi/handlers.h"
#include "rank/tables/stacks.h"

int open_sessions;

void timed(struct call *call) { forward(call); }

/* Fortran bindings ask for a communicator's size or rank in order to convert the arrays of other calls. */
static bool asked_by_mpi_itself(void *caller) {
    Dl_info place;
    if (!dladdr(caller, &place) || !place.dli_sname || !is_mpi_library(place.dli_fname)) return false;
    return !strcasestr(place.dli_sname, "comm_size") && !strcasestr(place.dli_sname, "comm_rank");
}

void on_question(struct call *call) {
    static struct { void *caller; bool by_mpi; } seen[1021]; /* dladdr is slow */
    __auto_type slot = &seen[(word)call->caller % COUNT_OF(seen)];
    if (slot->caller != call->caller) {
        unlock();
        bool by_mpi = asked_by_mpi_itself(call->caller);
        lock();
        slot->caller = call->caller;
        slot->by_mpi = by_mpi;
    }
    call->uncounted = slot->by_mpi;
    if (!call->uncounted) {
        forward(call);
        return;
    }
    unlock();
    call->result = pass_on(call->next, call->argument);
    lock();
}

/* Its id follows from the order in which the members made it, so it cannot wait for the first use. */
void on_new_comm(struct call *call) {
    if (forward(call) && *ARGUMENT(MPI_Comm *, LAST) != MPI_COMM_NULL) peers_of(*ARGUMENT(MPI_Comm *, LAST));
}

void on_comm_of_session(struct call *call) {
    on_new_comm(call);
    if (!open_sessions) open_sessions = 1; /* it began before MPI_Init */
}

void on_session_init(struct call *call) { open_sessions += forward(call); }

void on_session_finalize(struct call *call) {
    if (forward(call) && open_sessions) open_sessions--;
}

void on_file(struct call *call) {
    enum { HANDLE, BUFFER, COUNT, TYPE };
    if (forward(call)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_file_at(struct call *call) {
    enum { HANDLE, OFFSET, BUFFER, COUNT, TYPE };
    if (forward(call)) call->item.bytes = bytes_at(call, COUNT, TYPE);
}

void on_flag_last(struct call *call) { call->fruitless = forward(call) && !*ARGUMENT(int *, LAST); }
void on_flag_before_status(struct call *call) { call->fruitless = forward(call) && !*ARGUMENT(int *, LAST - 1); }
void on_get_status_some(struct call *call) { call->fruitless = forward(call) && !*ARGUMENT(int *, LAST - 2); }
