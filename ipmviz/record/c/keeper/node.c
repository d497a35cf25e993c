#include "keeper/node.h"

#include <stdlib.h>
#include <string.h>

struct node node = {.tick_length = 1};
static int64_t origin_monotonic;

void *resize(void *memory, size_t bytes) {
    if (!(memory = realloc(memory, bytes + 1))) exit(1);
    return memory;
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes + 1);
    if (!memory) exit(1);
    return memory;
}

/* The best of a few tries, since the keeper may lose its core between two readings. */
static void read_both(clockid_t clock, int64_t *tick, int64_t *time) {
    int64_t best = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t before = ticks(), reading = nanoseconds(clock), span = ticks() - before;
        if (span < best) best = span, *tick = before + span / 2, *time = reading;
    }
}

void start_clock(void) {
    char source[16];
    read_file(source, sizeof source, "/sys/devices/system/clocksource/clocksource0/current_clocksource");
    node.from_counter = !strcmp(source, "tsc\n");
    read_both(CLOCK_MONOTONIC, &node.origin, &origin_monotonic);
}

void calibrate_clock(void) {
    int64_t tick = 0, time = 0;
    read_both(CLOCK_MONOTONIC, &tick, &time);
    if (tick > node.origin) node.tick_length = (double)(time - origin_monotonic) / (tick - node.origin);
    read_both(CLOCK_REALTIME, &tick, &time);
    node.origin_unix = time - since_origin(tick);
}

static int by_rank(const void *a, const void *b) {
    return (*(struct rank **)a)->state->rank - (*(struct rank **)b)->state->rank;
}

void list_recording_ranks(void) {
    if (node.count == node.joined_count) return;
    node.rank = resize(node.rank, node.joined_count * sizeof *node.rank);
    node.count = 0;
    FOR_JOINED(rank) if (OBSERVE(rank->state->phase) != JOINING) node.rank[node.count++] = rank;
    qsort(node.rank, node.count, sizeof *node.rank, by_rank);
}

enum phase phase_of(const struct rank *rank) {
    const struct state *state = rank->state;
    enum phase phase = OBSERVE(state->phase);
    if (phase == RUNNING && rank->gone) return state->handled_signal ? CRASHED : KILLED;
    /* A scheduler signals the keeper along with the ranks, some of which then leave by themselves. */
    if (phase == ABORTED && node.told_to_stop && in_nanoseconds(node.told_to_stop - state->ended) < 100 * MILLISECOND)
        return KILLED;
    return phase;
}

int64_t end_of(const struct rank *rank, int64_t now) {
    int64_t end = OBSERVE(rank->state->phase) != RUNNING ? rank->state->ended : rank->gone ? rank->gone : now;
    return larger(end, rank->state->started);
}

struct thread thread_of(const struct rank *rank, int place) {
    const struct thread *thread = &rank->state->thread[place];
    struct thread copy;
    for (int tries = 0; tries < 5; tries++) {
        uint32_t version = OBSERVE(thread->version);
        copy = *thread;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (version % 2 == 0 && version == OBSERVE(thread->version)) break;
    }
    return copy;
}

int thread_count(const struct rank *rank) { return smaller(OBSERVE(rank->state->thread_count), MOST_THREADS); }
