/* The ranks of this node, as its keeper knows them. Times are ticks. */
#pragma once

#include "common/state.h"
#include "common/system.h"
#include "keeper/masking.h"

struct rank {
    struct state *state;
    int pid, line; /* the connection is -1 once it has closed */
    char request;  /* not yet answered */
    bool leaving;
    int64_t gone; /* when its process ended, or 0 */
    char command[COMMAND_BYTES];
    struct module *program;
    struct usage usage;
    struct thread_list threads;
    int64_t threads_read; /* when */
    int64_t delegated; /* the time for which only other threads than the main one waited in MPI */
    struct axis *axis;
    int site[MOST_SITES]; /* the node's number for each of its sites plus 1, or 0 */
};

extern struct node {
    struct rank **joined, **rank; /* all that have connected, and those that record, in rising order */
    int joined_count, count;
    bool from_counter;
    int64_t origin, origin_unix; /* when the keeper started */
    int64_t told_to_stop;
    double tick_length;
} node;

#define FOR_RANKS(name) for (struct rank **at = node.rank, *name; at < node.rank + node.count && (name = *at); at++)
#define FOR_JOINED(name) \
    for (struct rank **at = node.joined, *name; at < node.joined + node.joined_count && (name = *at); at++)

void *allocate(size_t bytes); /* zeroed; the keeper ends if there is no memory */
void *resize(void *memory, size_t bytes);

void start_clock(void);
void calibrate_clock(void);
static inline int64_t ticks(void) { return read_ticks(node.from_counter); }
static inline int64_t in_nanoseconds(double span) { return span > 0 ? span * node.tick_length : 0; }
static inline int64_t since_origin(int64_t tick) { return in_nanoseconds(tick - node.origin); }

void list_recording_ranks(void);
enum phase phase_of(const struct rank *rank);
int64_t end_of(const struct rank *rank, int64_t now);

/* A copy in which the times belong together, unless the thread is too busy for that to matter. */
struct thread thread_of(const struct rank *rank, int place);
int thread_count(const struct rank *rank);
