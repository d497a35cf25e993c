/* What is known of a handle hangs on it as an attribute, so MPI tells us when the handle is freed. Ranks are
 * translated one by one, on first use: translating a whole group can take time in the square of its size.
 */
#include "rank/mpi/peers.h"

#include <stdlib.h>

#include "rank/tables/tally.h"

enum { STORED_ABOVE = 3 }; /* so that calloc's 0 means not yet translated */
enum { SAMPLED_MEMBERS = 32, MOST_GROUPS = 4096, ID_BITS = 40 };

static struct peers world, nobody = {.id = NO_COMM}; /* `nobody` stands in when memory runs out */
static struct peers *chains[1021], *freed;
static int comm_key, window_key;

static struct peers **chain_of(word handle) { return &chains[handle % COUNT_OF(chains)]; }

struct peers *peers_keep(struct peers *peers) {
    peers->references++;
    return peers;
}

void peers_release(struct peers *peers) {
    if (--peers->references || peers == &world || peers == &nobody) return;
    PMPI_Group_free(&peers->group);
    free(peers->neighbour);
    free(peers);
}

/* MPI may hold a lock of its own here, so this must not wait for ours. */
static int mark_freed(struct peers *peers) {
    if (peers == &nobody) return MPI_SUCCESS;
    if (peers->listed) PUBLISH(peers->listed->used, false);
    peers->listed = NULL;
    PUBLISH(peers->freed, true);
    peers->next_freed = OBSERVE(freed);
    while (!__atomic_compare_exchange_n(&freed, &peers->next_freed, peers, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
    return MPI_SUCCESS;
}

static int comm_freed(MPI_Comm comm, int key, void *peers, void *extra) {
    (void)comm, (void)key, (void)extra;
    return mark_freed(peers);
}

static int window_freed(MPI_Win window, int key, void *peers, void *extra) {
    (void)window, (void)key, (void)extra;
    return mark_freed(peers);
}

static void drop_freed(void) {
    for (struct peers *peers = __atomic_exchange_n(&freed, NULL, __ATOMIC_ACQUIRE), *next; peers; peers = next) {
        next = peers->next_freed;
        struct peers **link = chain_of(peers->handle);
        while (*link && *link != peers) link = &(*link)->next;
        if (*link) *link = peers->next;
        peers_release(peers);
    }
}

static struct peers *of_group(MPI_Group group) {
    drop_freed();
    int size;
    PMPI_Group_size(group, &size);
    struct peers *peers = calloc(1, sizeof *peers + size * sizeof(int));
    if (!peers) {
        give_up();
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
        give_up();
        return;
    }
    peers->neighbours = out;
    if (topology == MPI_CART)
        for (int i = 0; i < out; i += 2) PMPI_Cart_shift(comm, i / 2, 1, &list[i], &list[i + 1]);
    if (topology == MPI_GRAPH) PMPI_Graph_neighbors(comm, peers->rank, out, list);
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors(comm, in, list + 2 * out, list + 2 * out + in, out, list, list + out);
}

static uint64_t hash_of_members(MPI_Group group, int size) {
    int count = smaller(size, SAMPLED_MEMBERS), members[SAMPLED_MEMBERS] = {0}, translated[SAMPLED_MEMBERS];
    for (int i = 0; i < count; i++) members[i] = (int64_t)i * (size - 1) / larger(count - 1, 1);
    PMPI_Group_translate_ranks(group, count, members, world.group, translated);
    uint64_t hash = mix(HASH_START, size);
    for (int i = 0; i < count; i++) hash = mix(hash, translated[i]);
    return hash;
}

/* All members arrive at the same id without a message, since they make their communicators in the same order. */
static int64_t next_id(uint64_t members) {
    static struct { uint64_t members, made; } groups[2 * MOST_GROUPS];
    static int count;
    size_t slot = members % COUNT_OF(groups);
    while (groups[slot].made && groups[slot].members != members) slot = (slot + 1) % COUNT_OF(groups);
    if (!groups[slot].made && count++ >= MOST_GROUPS) return NO_COMM;
    groups[slot].members = members;
    return 1 + (mix(members, ++groups[slot].made) >> (64 - ID_BITS));
}

static void list(struct peers *peers, int members) {
    for (struct comm *comm = state->comm; !peers->listed && comm < state->comm + MOST_COMMS; comm++)
        if (!OBSERVE(comm->used)) {
            *(peers->listed = comm) = (struct comm){.id = peers->id, .size = members, .rank = peers->rank};
            PUBLISH(comm->used, true);
        }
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
    uint64_t members = hash_of_members(group, peers->size);
    if (inter) {
        PMPI_Comm_group(comm, &group);
        members += hash_of_members(group, peers->local_size);
        PMPI_Group_free(&group);
    } else {
        find_neighbours(peers, comm);
    }
    peers->id = next_id(members);
    if (peers->id != NO_COMM && comm != MPI_COMM_SELF) list(peers, peers->size + (inter ? peers->local_size : 0));
    peers->handle = (word)comm;
    peers->next = *chain_of(peers->handle);
    return *chain_of(peers->handle) = peers;
}

void peers_start(void) {
    world = (struct peers){.size = state->ranks, .local_size = state->ranks, .rank = state->rank};
    PMPI_Comm_group(MPI_COMM_WORLD, &world.group);
    list(&world, world.size);
    describe(MPI_COMM_SELF); /* without an attribute, since it is used while those are being deleted */
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, comm_freed, &comm_key, NULL);
    PMPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, window_freed, &window_key, NULL);
}

void peers_finish(void) {
    drop_freed();
    if (known_peers(MPI_COMM_SELF)) PMPI_Group_free(&known_peers(MPI_COMM_SELF)->group);
    PMPI_Group_free(&world.group);
    PMPI_Comm_free_keyval(&comm_key);
    PMPI_Win_free_keyval(&window_key);
}

struct peers *known_peers(MPI_Comm comm) {
    if (comm == MPI_COMM_WORLD) return &world;
    struct peers *peers = *chain_of((word)comm);
    while (peers && (peers->handle != (word)comm || OBSERVE(peers->freed))) peers = peers->next;
    return peers;
}

struct peers *peers_of(MPI_Comm comm) {
    struct peers *peers = known_peers(comm);
    if (!peers) PMPI_Comm_set_attr(comm, comm_key, peers = describe(comm));
    return peers;
}

struct peers *peers_of_window(MPI_Win window) {
    struct peers *peers;
    int found;
    PMPI_Win_get_attr(window, window_key, &peers, &found);
    if (!found) {
        MPI_Group group;
        PMPI_Win_get_group(window, &group);
        PMPI_Win_set_attr(window, window_key, peers = of_group(group));
    }
    return peers;
}

/* NO_PEER for MPI_PROC_NULL and MPI_ANY_SOURCE, which are negative in every MPI. */
int world_rank(struct peers *peers, int rank) {
    if (rank < 0 || rank >= peers->size) return NO_PEER;
    if (peers == &world) return rank;
    if (!peers->world[rank]) {
        int translated;
        PMPI_Group_translate_ranks(peers->group, 1, &rank, world.group, &translated);
        peers->world[rank] = (translated == MPI_UNDEFINED ? OUTSIDE_THE_JOB : translated) + STORED_ABOVE;
    }
    return peers->world[rank] - STORED_ABOVE;
}

int group_in_log(struct peers *peers) {
    if (!peers->in_log) {
        int *ranks = peers->size ? malloc(peers->size * sizeof *ranks) : NULL, count = 0;
        while (ranks && count < peers->size && (ranks[count] = world_rank(peers, count)) >= 0) count++;
        int number = ranks && count == peers->size ? group_number(ranks, count) : -1;
        peers->in_log = number < 0 ? -1 : number + 1;
        free(ranks);
    }
    return peers->in_log < 0 ? -1 : peers->in_log - 1;
}

struct link next_collective(struct peers *peers, int site) {
    struct link link = {peers->id, 0, NO_PEER, NO_TAG, peers->collectives++ & INT32_MAX, COLLECTIVE, WHOLE};
    if (peers->listed) peers->listed->collectives = peers->collectives, peers->listed->site = site;
    return link;
}
