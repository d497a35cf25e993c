/* The recorder's parts, as they see each other. Times are ticks of clock.c until they are printed. */
#pragma once

#include <sched.h>
#include <stdio.h>

#include "interface.h"

enum { NO_PEER = -1, OUTSIDE_THE_JOB = -2 };
enum row_kind { CALLED, SENT, FETCHED, RECEIVED };

/* One call, or one message that is not a call of its own. */
struct event {
    enum row_kind kind;
    int call, peer, region;
    int64_t bytes, time;
};

/* A call in progress. Its handler forwards it, and fills in the event's peer and size. */
struct call {
    struct event event;
    mpi_function next;
    word *argument;
    int arguments, result;
    bool large;           /* its counts are MPI_Count */
    bool uncounted;       /* the event is counted later, or never */
    struct pending *plan; /* of a persistent request: what each start will move */
    void *caller;
};
#define ARGUMENT(type, place) ((type)call->argument[place])
#define LAST (call->arguments - 1)

/* A lock for the few instructions of a table's update, at half the cost of a mutex. */
static inline void take(bool *lock) {
    while (__atomic_exchange_n(lock, true, __ATOMIC_ACQUIRE)) sched_yield();
}
static inline void give(bool *lock) { __atomic_store_n(lock, false, __ATOMIC_RELEASE); }

/* dispatch.c */
bool forward(struct call *call);
void transfer(struct call *call, enum row_kind kind, int peer, int64_t bytes);
int64_t bytes_in(int64_t count, MPI_Datatype type);
int64_t count_at(const struct call *call, int counts, int index);
int64_t bytes_at(const struct call *call, int count, int type);
const char *call_name(int id);
bool is_collective(int id);

/* clock.c */
int64_t now(void); /* in nanoseconds */
int64_t ticks(void);
void clock_start(bool threads);
int64_t clock_stop(void);
int64_t in_nanoseconds(int64_t span);
int64_t enter_mpi(void);
int64_t leave_mpi(int64_t entered);
int64_t time_in_mpi(void);

/* tally.c */
void tally(const struct event *event);
void tally_give_up(void);
bool tally_is_whole(void);
int64_t tally_merged(void);
size_t tally_rows(void);
void tally_print(FILE *out);

/* regions.c */
void regions_start(void);
void regions_control(int level, const char *first, const char *second, word length);
int current_region(void);
int regions_close(void);
int64_t regions_dropped(void);
void regions_print(FILE *out);

/* peers.c: the processes that the ranks of a communicator or window stand for. */
struct peers {
    int references;
    int size;             /* of the remote group, on an intercommunicator */
    int local_size, rank; /* of this process's own group */
    int neighbours;       /* those it sends to, in a topology */
    int *neighbour;
    MPI_Group group;
    int *world; /* translations so far */
};
void peers_start(void);
void peers_finish(void);
struct peers *peers_of(MPI_Comm comm);
struct peers *peers_of_window(MPI_Win window);
struct peers *peers_keep(struct peers *peers);
void peers_release(struct peers *peers);
int world_rank(struct peers *peers, int rank);
int own_world_rank(void);

/* pending.c: requests and matched messages whose traffic is not yet counted, by handle. */
struct pending {
    struct pending *next;
    word handle;
    bool message, persistent, claimed;
    bool receiving;        /* `arrival` waits for its source and size */
    struct event arrival;
    struct peers *sources; /* NULL unless it is a receive */
    int parts, room;
    struct event *part;
};
struct pending *pending_new(void);
void pending_add_part(struct pending *pending, const struct event *part);
void pending_insert(struct pending *pending, word handle);
struct pending *pending_claim(word handle, bool message);
void pending_unclaim(struct pending *pending);
void pending_remove(struct pending *pending);
void pending_free(struct pending *pending);
void pending_flush(void);

/* masking.c, report.c and logfile.c */
enum { COMMAND_BYTES = 4096 };
void read_masked_command(char *command);
size_t read_file(const char *path, char *text, size_t room);
void report_start(void);
char *report_text(size_t *length);
void print_escaped(FILE *out, const char *key, const char *text);
void logfile_start(void);
void logfile_write(const char *text, size_t length);

typedef void handler(struct call *call);
/* dispatch.c */
handler timed, on_question, on_file, on_file_at;
/* messages.c */
void read_status(struct event *event, struct peers *sources, const MPI_Status *status);
handler on_send, on_send_init, on_recv, on_irecv, on_recv_init, on_sendrecv, on_isendrecv, on_psend_init,
    on_precv_init, on_mprobe, on_improbe, on_mrecv;
/* requests.c */
handler on_start, on_startall, on_request_free, on_wait, on_test, on_any, on_waitall, on_testall, on_some;
/* collectives.c */
handler on_bcast, on_reduce, on_gather, on_gatherv, on_scatter, on_scatterv, on_allreduce, on_reduce_scatter,
    on_reduce_scatter_block, on_allgather, on_allgatherv, on_alltoall, on_alltoallv, on_alltoallw, on_neighbor_blocks,
    on_neighbor_allgatherv, on_neighbor_alltoallv, on_neighbor_alltoallw;
/* onesided.c */
handler on_put_or_get, on_accumulate, on_get_accumulate, on_fetch_and_op, on_compare_and_swap;
