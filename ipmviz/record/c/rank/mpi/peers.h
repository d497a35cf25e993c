/* The processes that the ranks of a communicator or window stand for. All of this needs the lock. */
#pragma once

#include <mpi.h>

#include "rank/tables/own.h"

struct peers {
    struct peers *next, *next_freed;
    word handle;
    bool freed;
    int references;
    int size;             /* of the remote group, on an intercommunicator */
    int local_size, rank; /* of this process's own group */
    int neighbours;       /* those it sends to, in a topology */
    int *neighbour;
    MPI_Group group;
    int *world;      /* translations so far */
    int in_log;      /* the number of the group in the log plus 1; 0 if not yet known, and -1 if it has none */
    int64_t id, collectives;
    struct comm *listed;
};

void peers_start(void);
void peers_finish(void);

/* NULL if the communicator is new. This asks nothing of MPI, so the handle may be a wrong one. */
struct peers *known_peers(MPI_Comm comm);
struct peers *peers_of(MPI_Comm comm);
struct peers *peers_of_window(MPI_Win window);
struct peers *peers_keep(struct peers *peers);
void peers_release(struct peers *peers);

int world_rank(struct peers *peers, int rank);
int group_in_log(struct peers *peers); /* -1 if it has none */
struct link next_collective(struct peers *peers, int site);
