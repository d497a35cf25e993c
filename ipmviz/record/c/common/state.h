/* All that is known of one rank. It lies in memory that the rank writes and its node's keeper reads, so it outlives
 * the rank. Pages that are never touched cost nothing.
 *
 * Tables only grow, and their length is published after their content. Times are ticks, unless a field says otherwise.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/names.h"
#include "common/usage.h"

#define PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define OBSERVE(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

enum {
    MOST_FRAMES = 16384, MOST_SITES = 8192, DEEPEST_STACK = 16, TEXT_BYTES = 1 << 18,
    MOST_ROWS = 1 << 20, MOST_EDGES = 16384, MOST_RUNS = 16384, MOST_CHANNELS = 16384, MOST_COMMS = 1024,
    MOST_REGIONS = 1024, LABEL_BYTES = 128, MOST_AWAITED = 32,
    RING_EVENTS = 1024, WINDOW_EVENTS = 512, WINDOWS = 20,
};
enum { NO_PEER = -1, OUTSIDE_THE_JOB = -2, ANY_PEER = -3, NO_TAG = -1, NO_NUMBER = -1, NO_COMM = -1 };

/* A place in native code, or a line of Python. `file` and `function` are places in `text`. */
struct frame {
    uint32_t file, function;
    int32_t line; /* 0 in native code */
    uint64_t address; /* as the file on disk counts it */
};

struct site {
    uint16_t name;
    bool helper; /* its calls are not the main thread's */
    uint8_t depth;
    uint16_t frame[DEEPEST_STACK]; /* innermost first */
};

enum row_kind { CALLED, SENT, FETCHED, RECEIVED, BLOCKS, AWAITED_SEND, AWAITED_RECEIVE, FILE_IO };

/* Events with the same kind, site, peer, region and size. The rows of one bucket of sizes form a list. */
struct row {
    uint16_t site, region;
    int32_t peer; /* for BLOCKS, the first run of the group that gets them */
    uint8_t kind, bucket;
    bool first, mixed; /* `bytes` is the total of a mixed row, and else the size */
    uint32_t chain, next_size;
    int64_t bytes, count, time, fastest, slowest;
};

/* Ranks at equal distances. A group is some runs in a row, of which the last says so. */
struct run {
    int32_t first, stride, count;
    bool last;
};

/* The step from one call to the next: the program's own time, the file I/O in that, and the time in the next call. */
struct edge {
    uint16_t from, to;
    int64_t count, work, io, mpi;
};

enum link_kind { NO_LINK, SEND, RECEIVE, COLLECTIVE, PROBE };
enum link_stage { WHOLE, BEGIN, END };

/* A call's part in a message or a collective. The other ranks give it the same communicator and number. */
struct link {
    int64_t comm, bytes;
    int32_t peer, tag, number;
    uint8_t kind, stage;
};

/* One call of the main thread. A call with several links takes several events. */
struct event {
    int64_t entered, left;
    struct link link;
    uint16_t site;
    bool continues, fruitless;
};

/* The calls from a moment on that all ranks agree on. They are in the ring until they have been copied. */
struct window {
    int64_t moment; /* nanoseconds of Unix time, or 0 for the start */
    int64_t first;
    bool used, copied;
    struct event event[WINDOW_EVENTS];
};

/* Messages to and from one peer, in one class of tags and communicators. */
struct channel {
    int32_t peer, class, tag; /* the tag and the communicator are those of the last message sent */
    int64_t comm, sent, posted, received;
};

struct comm {
    int64_t id, collectives;
    int32_t size, rank;
    uint16_t site; /* of the last collective */
    bool used;
};

struct region {
    char label[LABEL_BYTES];
    int32_t parent;
    bool open, real; /* regions.c says when a label is known to be one */
    int64_t wall, mpi, wall_at_entry, mpi_at_entry;
};

struct thread {
    int32_t tid;
    uint32_t version; /* odd while the next fields change */
    uint16_t site;    /* of the call that it is in, or last left */
    bool has_called, in_call, openmp;
    int32_t edge; /* that led to the call, or -1 */
    int64_t entered, left, mpi;
    int64_t polling_since; /* when a series of tests that found nothing began, or 0 */
    int64_t io, io_since, io_of_stretch, bytes_read, bytes_written;
    uint16_t io_site;
    int64_t idle, idle_since; /* in OpenMP's runtime */
    int32_t awaited_count;
    struct link awaited[MOST_AWAITED];
};

enum phase { JOINING, RUNNING, FINISHED, ABORTED, CRASHED, KILLED };

/* What a rank says to its keeper, as one byte each. The keeper answers with the same byte. */
enum request { ENDING = 'e', LEAVING = 'l' };

struct state {
    int32_t rank, ranks;
    uint64_t key; /* the same in all ranks of the job */
    char folder[PATH_MAX], log[PATH_MAX], libraries[1024], mpi_version[128];
    char message[PATH_MAX + 512]; /* from the keeper, for the user */
    bool message_is_failure;

    bool from_counter;
    int64_t started, started_monotonic, started_unix;
    int32_t phase, code; /* the signal of a crash, or the code of an abort */
    int64_t ended;
    int32_t last_site; /* where it aborted or crashed, or -1 */
    int32_t handled_signal; /* a fault that went to the program's handler, with no call since */
    bool incomplete, uses_openmp_tasks;
    int64_t mpi, off, off_since; /* `off` is the time for which MPI_Pcontrol has switched recording off */
    int64_t coarse_events, dropped_regions;
    struct usage unrecorded, usage_at_off, usage_at_end; /* the first is from before the start, and while off */
    int32_t mpi_thread_count, mpi_threads[64];            /* those that MPI_Init started */

    uint32_t text_bytes, frame_count, site_count, row_count, run_count, edge_count, channel_count, region_count;
    uint32_t thread_count;
    int64_t event_count;

    struct thread_list threads_at_start, threads_at_end;
    struct thread thread[MOST_THREADS]; /* the first is the main thread, which called MPI_Init */
    char text[TEXT_BYTES];
    struct frame frame[MOST_FRAMES];
    struct site site[MOST_SITES];
    struct edge edge[MOST_EDGES];
    struct run run[MOST_RUNS];
    struct channel channel[MOST_CHANNELS];
    struct comm comm[MOST_COMMS];
    struct region region[MOST_REGIONS + 1];
    struct event ring[RING_EVENTS];
    struct window window[WINDOWS];
    struct row row[MOST_ROWS]; /* the first is not used */
};

/* Windows begin at the multiples of this, so a job of any age has 8 to 16 of them. */
static inline int64_t window_spacing(int64_t age) {
    int64_t spacing = 1 << 23;
    while (16 * spacing < age) spacing *= 2;
    return spacing;
}
