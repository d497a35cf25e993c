/* The recorder's life from MPI_Init to MPI_Finalize, and the way of one call through it.
 *
 * A handler names its call's arguments in an enum, in the order of the MPI standard. It looks at handles only after
 * MPI has accepted the call, so a faulty call fails exactly as it would without the recorder.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "recorder.h"

static const struct {
    const char *name;
    handler *handle;
    enum call_id counts_as;
    int arguments;
    bool large, persistent;
} calls[] = {
#define ENTRY(name, suffix, arguments, handler, persistent) \
    {"MPI_" #name, handler, ID_##name, arguments, sizeof #suffix > 1, persistent},
#include "calls.h"
};

static bool recording;

const char *call_name(int id) { return calls[id].name; }
bool is_collective(int id) { return id >= ID_Barrier && id < ID_Put; } /* by their place in calls.h */

bool forward(struct call *call) {
    int64_t entered = enter_mpi();
    call->result = pass_on(call->next, call->argument);
    call->event.time = leave_mpi(entered);
    return call->result == MPI_SUCCESS;
}

void transfer(struct call *call, enum row_kind kind, int peer, int64_t bytes) {
    if (peer == NO_PEER) return;
    struct event part = {kind, call->event.call, peer, call->event.region, bytes, 0};
    if (call->plan)
        pending_add_part(call->plan, &part);
    else
        tally(&part);
}

int64_t bytes_in(int64_t count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL) PMPI_Type_size_x(type, &size);
    return size > 0 ? count * size : 0;
}

int64_t count_at(const struct call *call, int counts, int index) {
    return call->large ? ARGUMENT(MPI_Count *, counts)[index] : ARGUMENT(int *, counts)[index];
}

int64_t bytes_at(const struct call *call, int count, int type) {
    return bytes_in(call->large ? ARGUMENT(MPI_Count, count) : ARGUMENT(int, count), ARGUMENT(MPI_Datatype, type));
}

void timed(struct call *call) { forward(call); }

/* Fortran bindings ask for a communicator's size or rank in order to convert the arrays of other calls. */
static bool asked_by_mpi_itself(void *caller) {
    Dl_info place;
    if (!dladdr(caller, &place) || !place.dli_sname || !strstr(basename(place.dli_fname), "libmpi")) return false;
    return !strcasestr(place.dli_sname, "comm_size") && !strcasestr(place.dli_sname, "comm_rank");
}

void on_question(struct call *call) {
    enum { REMEMBERED = 251 }; /* dladdr is slow */
    static __thread struct { void *caller; bool by_mpi; } seen[REMEMBERED];
    word slot = (word)call->caller % REMEMBERED;
    if (seen[slot].caller != call->caller) {
        seen[slot].caller = call->caller;
        seen[slot].by_mpi = asked_by_mpi_itself(call->caller);
    }
    call->uncounted = seen[slot].by_mpi;
    if (call->uncounted)
        call->result = pass_on(call->next, call->argument);
    else
        forward(call);
}

void on_file(struct call *call) {
    enum { HANDLE, BUFFER, COUNT, TYPE };
    if (forward(call)) call->event.bytes = bytes_at(call, COUNT, TYPE);
}

void on_file_at(struct call *call) {
    enum { HANDLE, OFFSET, BUFFER, COUNT, TYPE };
    if (forward(call)) call->event.bytes = bytes_at(call, COUNT, TYPE);
}

static int record(enum call_id id, mpi_function next, word *arguments, void *caller) {
    if (!recording) return pass_on(next, arguments);
    struct call call = {
        .event = {CALLED, calls[id].counts_as, NO_PEER, current_region(), 0, 0},
        .next = next,
        .argument = arguments,
        .arguments = calls[id].arguments,
        .large = calls[id].large,
        .plan = calls[id].persistent ? pending_new() : NULL,
        .caller = caller,
    };
    calls[id].handle(&call);
    if (call.plan && call.result == MPI_SUCCESS && (call.plan->parts || call.plan->sources)) {
        call.plan->persistent = true;
        pending_insert(call.plan, (word)*(MPI_Request *)arguments[call.arguments - 1]);
    } else if (call.plan) {
        pending_free(call.plan);
    }
    if (!call.uncounted) tally(&call.event);
    return call.result;
}

static void control(int level, const char *first, const char *second, word length) {
    if (recording) regions_control(level, first, second, length);
}

static int finish(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    recording = false;
    pending_flush();
    size_t length;
    char *text = report_text(&length);
    logfile_write(text, length);
    free(text);
    peers_finish();
    return MPI_SUCCESS;
}

static void start(void) {
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) return; /* spawned processes are not the job's ranks */

    /* MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, the oldest last. So this runs after any
     * communication in the program's own callbacks, and while MPI still works. */
    int key, level;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finish, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);

    peers_start();
    regions_start();
    logfile_start();
    PMPI_Query_thread(&level);
    clock_start(level == MPI_THREAD_MULTIPLE);
    report_start();
    recording = true;
}

EXPORTED const struct recorder ipmviz_recorder = {start, record, control};
