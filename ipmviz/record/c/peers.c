/* World ranks for the ranks of any communicator or window.
 *
 * What is known hangs on the handle as an attribute, so MPI drops it when the handle is freed. Ranks are translated
 * one by one, on first use: translating a whole group can take time in the square of its size.
 */
#include <pthread.h>
#include <stdlib.h>

#include "recorder.h"

enum { STORED_ABOVE = 3 }; /* so that calloc's 0 means not yet translated */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct peers world, *self, nobody; /* `nobody` stands in when memory runs out */
static int comm_key, window_key;

struct peers *peers_keep(struct peers *peers) {
    __atomic_add_fetch(&peers->references, 1, __ATOMIC_RELAXED);
    return peers;
}

void peers_release(struct peers *peers) {
    if (__atomic_sub_fetch(&peers->references, 1, __ATOMIC_ACQ_REL) || peers == &world || peers == &nobody) return;
    PMPI_Group_free(&peers->group);
    free(peers->neighbour);
    free(peers);
}

static int comm_freed(MPI_Comm comm, int key, void *peers, void *state) {
    (void)comm, (void)key, (void)state;
    peers_release(peers);
    return MPI_SUCCESS;
}

static int window_freed(MPI_Win window, int key, void *peers, void *state) {
    (void)window, (void)key, (void)state;
    peers_release(peers);
    return MPI_SUCCESS;
}

static struct peers *of_group(MPI_Group group) {
    int size;
    PMPI_Group_size(group, &size);
    struct peers *peers = calloc(1, sizeof *peers + size * sizeof(int));
    if (!peers) {
        tally_give_up();
        PMPI_Group_free(&group);
        return &nobody;
    }
    *peers = (struct peers){.references = 1, .size = size, .group = group, .world = (int *)(peers + 1)};
    return peers;
}

/* In the order of a neighbourhood collective's send buffer. */
static void find_neighbours(struct peers *peers, MPI_Comm comm) {
    int topology, in = 0, out = 0, weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) PMPI_Cartdim_get(comm, &out), out *= 2;
    if (topology == MPI_GRAPH) PMPI_Graph_neighbors_count(comm, peers->rank, &out);
    if (topology == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(comm, &in, &out, &weighted);
    if (!out) return;
    int *list = peers->neighbour = calloc(2 * ((size_t)out + in) + 1, sizeof(int));
    if (!list) {
        tally_give_up();
        return;
    }
    peers->neighbours = out;
    if (topology == MPI_CART)
        for (int i = 0; i < out; i += 2) PMPI_Cart_shift(comm, i / 2, 1, &list[i], &list[i + 1]);
    if (topology == MPI_GRAPH) PMPI_Graph_neighbors(comm, peers->rank, out, list);
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors(comm, in, list + 2 * out, list + 2 * out + in, out, list, list + out);
}

static struct peers *describe(MPI_Comm comm) {
    int inter;
    MPI_Group group;
    PMPI_Comm_test_inter(comm, &inter);
    if (inter)
        PMPI_Comm_remote_group(comm, &group);
    else
        PMPI_Comm_group(comm, &group);
    struct peers *peers = of_group(group);
    if (peers == &nobody) return peers;
    PMPI_Comm_size(comm, &peers->local_size);
    PMPI_Comm_rank(comm, &peers->rank);
    if (!inter) find_neighbours(peers, comm);
    return peers;
}

void peers_start(void) {
    PMPI_Comm_size(MPI_COMM_WORLD, &world.size);
    PMPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    PMPI_Comm_group(MPI_COMM_WORLD, &world.group);
    world.local_size = world.size;
    self = describe(MPI_COMM_SELF);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, comm_freed, &comm_key, NULL);
    PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, window_freed, &window_key, NULL);
}

void peers_finish(void) {
    peers_release(self);
    PMPI_Group_free(&world.group);
    PMPI_Comm_free_keyval(&comm_key);
    PMPI_Win_free_keyval(&window_key);
}

struct peers *peers_of(MPI_Comm comm) {
    if (comm == MPI_COMM_WORLD) return &world;
    if (comm == MPI_COMM_SELF) return self; /* whose attributes may be in the middle of their deletion */
    struct peers *peers;
    int found;
    PMPI_Comm_get_attr(comm, comm_key, &peers, &found);
    if (found) return peers;
    pthread_mutex_lock(&lock);
    PMPI_Comm_get_attr(comm, comm_key, &peers, &found); /* another thread may have been quicker */
    if (!found) PMPI_Comm_set_attr(comm, comm_key, peers = describe(comm));
    pthread_mutex_unlock(&lock);
    return peers;
}

struct peers *peers_of_window(MPI_Win window) {
    struct peers *peers;
    int found;
    PMPI_Win_get_attr(window, window_key, &peers, &found);
    if (found) return peers;
    pthread_mutex_lock(&lock);
    PMPI_Win_get_attr(window, window_key, &peers, &found);
    if (!found) {
        MPI_Group group;
        PMPI_Win_get_group(window, &group);
        PMPI_Win_set_attr(window, window_key, peers = of_group(group));
    }
    pthread_mutex_unlock(&lock);
    return peers;
}

int own_world_rank(void) { return world.rank; }

/* NO_PEER for MPI_PROC_NULL and MPI_ANY_SOURCE, which are negative in every MPI. */
int world_rank(struct peers *peers, int rank) {
    if (rank < 0 || rank >= peers->size) return NO_PEER;
    if (peers == &world) return rank;
    int stored = __atomic_load_n(&peers->world[rank], __ATOMIC_RELAXED);
    if (!stored) {
        int translated;
        PMPI_Group_translate_ranks(peers->group, 1, &rank, world.group, &translated);
        stored = (translated == MPI_UNDEFINED ? OUTSIDE_THE_JOB : translated) + STORED_ABOVE;
        __atomic_store_n(&peers->world[rank], stored, __ATOMIC_RELAXED);
    }
    return stored - STORED_ABOVE;
}
