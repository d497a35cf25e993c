/* The course of a rank: its flow, its time axis, its windows of calls, and where it is now.
 *
 * The job as a whole has a budget of rows, so a rank's share of the axis and the windows shrinks with their number.
 */
#include <stdlib.h>
#include <string.h>

#include "keeper/axis.h"
#include "keeper/log/tables.h"

enum { JOB_CELLS = 2 << 20, MOST_SLICES = 64, FEWEST_SLICES = 8, CELLS_PER_SLICE = 10 };
enum { JOB_EVENTS = 1 << 20, MOST_WINDOWS = 9, FEWEST_EVENTS = 48, LOOPS = 4 };

static const char *const link_kinds[] = {"-", "send", "receive", "collective", "probe"};

static void put_cell(struct text *table, struct rank *rank, const struct cell *cell) {
    put(table, " %d %d" D D D D "\n", node_site(rank, cell->from), node_site(rank, cell->to),
        (int64_t)(cell->count + 0.5),
        in_nanoseconds(cell->work), in_nanoseconds(cell->io), in_nanoseconds(cell->mpi));
}

void put_flow(struct block *block, struct rank *rank) {
    struct text *table = &block->table[FLOW];
    int64_t end = end_of(rank, block->now);
    struct thread main = thread_of(rank, 0);
    for (int i = 0, count = smaller(OBSERVE(rank->state->edge_count), MOST_EDGES); i < count; i++) {
        struct edge edge = rank->state->edge[i];
        if (main.in_call && main.edge == i) edge.mpi += larger(end - main.entered, 0);
        put(table, "%d", rank->state->rank);
        put_cell(table, rank, &(struct cell){edge.from, edge.to, edge.count, edge.work, edge.io, edge.mpi});
    }
    struct cell open = open_stretch(rank, &main, end);
    if (!open.work) return;
    put(table, "%d", rank->state->rank);
    put_cell(table, rank, &open);
}

int slices_for(int ranks) {
    int slices = MOST_SLICES;
    while (slices > FEWEST_SLICES && JOB_CELLS / ranks < 2 * slices) slices /= 2;
    return slices;
}

void put_axis(struct block *block, struct rank *rank) {
    struct text *table = &block->table[AXIS];
    int named = smaller(JOB_CELLS / rank->state->ranks / block->slices - 1, CELLS_PER_SLICE);
    double width = (double)(block->end - block->start) / block->slices;
    for (int i = 0; i < block->slices; i++) {
        struct slice slice = slice_of(rank, block->start + i * width, block->start + (i + 1) * width);
        for (int place = 0; place <= slice.count; place++) {
            const struct cell *cell = place < slice.count ? &slice.cell[place] : &slice.rest;
            if (place < slice.count && (place >= named || time_of(cell) < width / 100)) {
                add_cell(&slice.rest, cell, 1);
            } else if (time_of(cell) > 0) {
                put(table, "%d %d", rank->state->rank, i);
                put_cell(table, rank, cell);
            }
        }
    }
}

static void put_link(struct text *table, const struct link *link) {
    if (link->kind == NO_LINK)
        put(table, " - -1 -1 -1 -1");
    else
        put(table, " %s %d %d" D " %d", link_kinds[link->kind % COUNT_OF(link_kinds)], link->peer, link->tag,
            link->comm,
            link->number);
}

/* The events from `first` on, from the window's copy or else from the ring. 0 if the rank has overwritten them. */
static int read_events(const struct state *state, const struct window *window, int64_t first, struct event *events) {
    int count = smaller(OBSERVE(state->event_count) - first, WINDOW_EVENTS);
    for (int i = 0; i < count; i++) events[i] = state->ring[(uint64_t)(first + i) % RING_EVENTS];
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!window) return OBSERVE(state->event_count) - first <= WINDOW_EVENTS ? count : 0;
    if (OBSERVE(window->copied)) memcpy(events, window->event, (count = WINDOW_EVENTS) * sizeof *events);
    return OBSERVE(window->used) && window->first == first ? count : 0;
}

static int most_frequent_first(const void *a, const void *b) {
    int64_t first = ((const struct edge *)a)->count, second = ((const struct edge *)b)->count;
    return (first < second) - (first > second);
}

/* The program's loop is taken to run as often as the most frequent stretches that do a quarter of the work. */
static int events_of_a_few_loops(const struct state *state) {
    static struct edge edges[MOST_EDGES];
    int count = 0;
    int64_t work = 0, loops = 1;
    for (int i = 0, all = smaller(OBSERVE(state->edge_count), MOST_EDGES); i < all; i++)
        if (!state->site[state->edge[i].to % MOST_SITES].helper) work += (edges[count++] = state->edge[i]).work;
    qsort(edges, count, sizeof *edges, most_frequent_first);
    work /= 4;
    for (int i = 0; i < count && work >= 0; work -= edges[i++].work) loops = larger(edges[i].count, 1);
    return smaller(larger(LOOPS * OBSERVE(state->event_count) / loops, FEWEST_EVENTS), WINDOW_EVENTS);
}

/* At the start, the program's set-up and its first loop are taken to end with the last site that was new. */
static int events_of_the_start(const struct event *events, int count) {
    bool seen[MOST_SITES] = {false};
    int wanted = FEWEST_EVENTS, taken = 0;
    for (; taken < count && taken < wanted; taken++) {
        if (!seen[events[taken].site % MOST_SITES]) wanted = larger(wanted, LOOPS * (taken + 1));
        seen[events[taken].site % MOST_SITES] = true;
    }
    return taken;
}

/* `done` is how many of the rank's events earlier windows have covered. */
static void put_window(struct block *block, struct rank *rank, int64_t moment, const struct event *events,
                       int64_t first, int count, int64_t *done) {
    static const char *const stages[] = {"whole", "begin", "end"};
    struct text *table = &block->table[EVENTS];
    int start = smaller(larger(*done - first, 0), count);
    while (start < count && events[start].continues) start++;
    for (const struct event *event = events + start; event < events + count; event++) {
        put(table, "%d" D, rank->state->rank, moment);
        if (event->continues)
            put(table, " -1 0 0");
        else
            put(table, " %d" D D, node_site(rank, event->site), since_origin(event->entered),
                in_nanoseconds(event->left - event->entered));
        put_link(table, &event->link);
        put(table, " %s" D "\n", stages[event->link.stage % COUNT_OF(stages)], event->link.bytes);
    }
    *done = larger(*done, first + count);
}

static int roundest_first(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    int rounder = __builtin_ctzll(second) - __builtin_ctzll(first);
    return rounder ? rounder : (first > second) - (first < second);
}

static int rising(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The roundest moments, which other nodes choose too, and the start if there is room. */
static int choose_moments(const struct block *block, int wanted, int64_t *moments) {
    int64_t last = block->start;
    FOR_RANKS(rank) last = larger(last, rank->state->thread[0].left);
    int64_t from = node.origin_unix + since_origin(block->start), until = node.origin_unix + since_origin(last);
    int64_t spacing = window_spacing(until - from);
    int count = 0, with_start = wanted == MOST_WINDOWS;
    for (int64_t moment = (from / spacing + 1) * spacing; moment <= until; moment += spacing) moments[count++] = moment;
    qsort(moments, count, sizeof *moments, roundest_first);
    count = smaller(count, wanted - with_start);
    if (with_start) moments[count++] = 0;
    qsort(moments, count, sizeof *moments, rising);
    return count;
}

/* In the log a window has the number of its moment in the finest spacing. That of the last calls has -1. */
void put_events(struct block *block) {
    static struct event events[WINDOW_EVENTS];
    int budget = JOB_EVENTS / node.rank[0]->state->ranks;
    if (budget < FEWEST_EVENTS) return;
    int64_t moments[WINDOWS];
    int wanted = smaller(larger(2 * budget / WINDOW_EVENTS, 1), MOST_WINDOWS);
    int count = choose_moments(block, wanted, moments);
    FOR_RANKS(rank) {
        const struct state *state = rank->state;
        int64_t done = 0;
        int usual = events_of_a_few_loops(state);
        for (int i = 0; i < count; i++)
            for (const struct window *window = state->window; window < state->window + WINDOWS; window++) {
                int64_t first = window->first;
                if (!OBSERVE(window->used) || window->moment != moments[i]) continue;
                int present = read_events(state, window, first, events);
                int length = moments[i] ? smaller(usual, present) : events_of_the_start(events, present);
                while (length < present && events[length].continues) length++;
                length = smaller(length, budget / wanted);
                put_window(block, rank, moments[i] / window_spacing(0) % 1000000000, events, first, length, &done);
            }
        if (phase_of(rank) == FINISHED) continue;
        int64_t first = larger(OBSERVE(state->event_count) - FEWEST_EVENTS, 0);
        put_window(block, rank, -1, events, first, smaller(read_events(state, NULL, first, events), FEWEST_EVENTS),
            &done);
    }
}

static void put_thread_position(struct text *table, struct rank *rank, int place, int64_t end) {
    const struct state *state = rank->state;
    struct thread thread = thread_of(rank, place);
    bool polling = thread.polling_since && (thread.in_call || in_nanoseconds(end - thread.left) < 100 * MILLISECOND);
    const char *doing = polling ? "polling" : thread.in_call ? "call" : thread.io_since ? "io" : "computing";
    int64_t since = polling ? thread.polling_since : thread.in_call ? thread.entered :
        thread.io_since ? thread.io_since : thread.left;
    int site = !polling && !thread.in_call && thread.io_since ? thread.io_site : thread.site;
    int links = polling || thread.in_call ? smaller(thread.awaited_count, MOST_AWAITED) : 0;
    if (place && !polling && !thread.in_call) return;
    if (!place && state->last_site >= 0 && state->site[state->last_site % MOST_SITES].name == NAME_MPI_Abort &&
        !state->site[state->last_site % MOST_SITES].helper)
        doing = "call", site = state->last_site, since = state->ended, links = 0;
    for (int i = 0; i < larger(links, 1); i++) {
        put(table, "%d %d %s %d" D, state->rank, thread.tid, doing, node_site(rank, site), since_origin(since));
        put_link(table, links ? &thread.awaited[i] : &(struct link){0});
        put(table, "\n");
    }
}

void put_position(struct block *block, struct rank *rank) {
    const struct state *state = rank->state;
    for (int i = 0; i < thread_count(rank); i++)
        put_thread_position(&block->table[NOW], rank, i, end_of(rank, block->now));
    for (int i = 0, count = smaller(OBSERVE(state->channel_count), MOST_CHANNELS); i < count; i++) {
        const struct channel *channel = &state->channel[i];
        put(&block->table[CHANNELS], "%d %d %d %d" D D D "\n", state->rank, channel->peer, channel->class, channel->tag,
            channel->comm, channel->sent, channel->received);
    }
    for (const struct comm *comm = state->comm; comm < state->comm + MOST_COMMS; comm++)
        if (OBSERVE(comm->used))
            put(&block->table[COMMS], "%d" D " %d %d" D " %d\n", state->rank, comm->id, comm->size, comm->rank,
                comm->collectives, comm->collectives ? node_site(rank, comm->site) : -1);
}
