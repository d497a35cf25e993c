/* The keeper reads the ranks' running totals once per slice, so the axis costs a rank nothing. When the slices run
 * out, neighbours are merged. A slice keeps its largest cells.
 */
#include "keeper/axis.h"

#include <stdlib.h>
#include <string.h>

enum { SLICES = 256 };

struct axis {
    int64_t sampled; /* until when */
    struct cell open; /* what has been entered for the stretch that was open then */
    int64_t open_since;
    struct slice slice[SLICES];
    struct { int64_t count, work, io, mpi; } seen[MOST_EDGES];
};

static int64_t width = 1 << 24;

int64_t axis_resolution(void) { return width; }
double time_of(const struct cell *cell) { return cell->work + cell->mpi; }

void add_cell(struct cell *sum, const struct cell *part, double share) {
    sum->count += share * part->count;
    sum->work += share * part->work;
    sum->io += share * part->io;
    sum->mpi += share * part->mpi;
}

static void add_to_slice(struct slice *slice, const struct cell *part, double share) {
    struct cell *cell = slice->cell, *end = cell + slice->count, *smallest = cell;
    for (; cell < end && (cell->from != part->from || cell->to != part->to); cell++)
        if (time_of(cell) < time_of(smallest)) smallest = cell;
    if (cell == end && slice->count < MOST_CELLS) {
        slice->count++;
        *cell = (struct cell){.from = part->from, .to = part->to};
    } else if (cell == end && time_of(smallest) < share * time_of(part)) {
        add_cell(&slice->rest, smallest, 1);
        *(cell = smallest) = (struct cell){.from = part->from, .to = part->to};
    } else if (cell == end) {
        cell = &slice->rest;
    }
    add_cell(cell, part, share);
}

static void add_slice(struct slice *sum, const struct slice *part, double share) {
    add_cell(&sum->rest, &part->rest, share);
    for (int i = 0; i < part->count; i++) add_to_slice(sum, &part->cell[i], share);
}

static int slice_at(double tick) { return smaller(larger((tick - node.origin) / width, 0), SLICES - 1); }

static double overlap(int slice, double from, double until) {
    double start = node.origin + (double)slice * width, end = start + width;
    return (until < end ? until : end) - (from > start ? from : start);
}

static void spread(struct axis *axis, const struct cell *cell, int64_t until) {
    for (int i = slice_at(axis->sampled); i <= slice_at(until); i++) {
        double share = until > axis->sampled ? overlap(i, axis->sampled, until) / (until - axis->sampled) : 1;
        if (share > 0) add_to_slice(&axis->slice[i], cell, share);
    }
}

static void merge_neighbours(struct axis *axis) {
    for (int i = 0; i < SLICES / 2; i++) {
        axis->slice[i] = axis->slice[2 * i];
        add_slice(&axis->slice[i], &axis->slice[2 * i + 1], 1);
    }
    memset(axis->slice + SLICES / 2, 0, sizeof axis->slice / 2);
}

struct cell open_stretch(const struct rank *rank, const struct thread *thread, int64_t end) {
    struct cell open = {.from = thread->site, .to = NO_SITE};
    if (thread->in_call || !thread->has_called || rank->state->off_since) return open;
    open.work = larger(end - thread->left, 0);
    open.io = smaller(thread->io_of_stretch + (thread->io_since ? larger(end - thread->io_since, 0) : 0), open.work);
    return open;
}

/* The stretch that was open has become the step from its site that grew most. Its cells get that step's name. */
static void close_stretch(struct axis *axis, struct cell *steps, int count) {
    struct cell *ended = NULL;
    for (struct cell *step = steps; step < steps + count; step++)
        if (step->from == axis->open.from && (!ended || step->work > ended->work)) ended = step;
    if (ended) {
        ended->work = larger(ended->work - axis->open.work, 0);
        ended->io = smaller(larger(ended->io - axis->open.io, 0), ended->work);
    }
    for (int i = slice_at(axis->open_since); ended && i <= slice_at(axis->sampled); i++) {
        struct slice *slice = &axis->slice[i];
        for (struct cell *cell = slice->cell; cell < slice->cell + slice->count; cell++) {
            if (cell->to != NO_SITE) continue;
            struct cell named = *cell;
            named.to = ended->to;
            *cell = slice->cell[--slice->count];
            add_to_slice(slice, &named, 1);
            break;
        }
    }
    axis->open = (struct cell){0};
}

static double growth(int64_t total, int64_t *seen) {
    int64_t before = *seen;
    *seen = larger(total, before);
    return *seen - before;
}

static void sample_rank(struct rank *rank) {
    static struct edge edges[MOST_EDGES];
    static struct cell steps[MOST_EDGES];
    const struct state *state = rank->state;
    struct axis *axis = rank->axis;
    struct thread thread;
    int64_t until;
    int edge_count, count = 0;
    bool steady = false;
    for (int tries = 0; !steady && tries < 2; tries++) {
        thread = thread_of(rank, 0);
        until = end_of(rank, ticks());
        edge_count = smaller(OBSERVE(state->edge_count), MOST_EDGES);
        memcpy(edges, state->edge, edge_count * sizeof *edges);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        steady = thread.version % 2 == 0 && thread.version == OBSERVE(state->thread[0].version);
    }
    if (steady && thread.in_call && thread.edge >= 0 && thread.edge < edge_count)
        edges[thread.edge].mpi += larger(until - thread.entered, 0);
    for (int i = 0; i < edge_count; i++) {
        const struct edge *edge = &edges[i];
        if (state->site[edge->to % MOST_SITES].helper) continue;
        steps[count] = (struct cell){edge->from, edge->to, growth(edge->count, &axis->seen[i].count),
                                     growth(edge->work, &axis->seen[i].work), growth(edge->io, &axis->seen[i].io),
                                     growth(edge->mpi, &axis->seen[i].mpi)};
        if (steps[count].count || time_of(&steps[count])) count++;
    }
    if (axis->open.work && (thread.in_call || thread.entered != axis->open_since || !steady))
        close_stretch(axis, steps, count);
    for (int i = 0; i < count; i++) spread(axis, &steps[i], until);

    struct cell open = open_stretch(rank, &thread, until), added = open;
    if (steady && open.work > axis->open.work) {
        add_cell(&added, &axis->open, -1);
        spread(axis, &added, until);
        axis->open = open;
        axis->open_since = thread.entered;
    }
    axis->sampled = larger(until, axis->sampled);
}

void sample_axis(int64_t now) {
    FOR_RANKS(rank) {
        if (rank->axis) continue;
        rank->axis = allocate(sizeof *rank->axis);
        rank->axis->sampled = rank->state->started;
    }
    for (; now - node.origin >= (SLICES - 2) * width; width *= 2) FOR_RANKS(rank) merge_neighbours(rank->axis);
    FOR_RANKS(rank) sample_rank(rank);
}

static int by_time(const void *a, const void *b) { return (time_of(a) < time_of(b)) - (time_of(a) > time_of(b)); }

struct slice slice_of(const struct rank *rank, double from, double until) {
    const struct axis *axis = rank->axis;
    struct slice sum = {.rest = {.from = NO_SITE, .to = NO_SITE}};
    double first = rank->state->started, last = axis->sampled;
    for (int i = slice_at(from); i <= slice_at(until); i++) {
        double part = overlap(i, from > first ? from : first, until < last ? until : last);
        if (part > 0) add_slice(&sum, &axis->slice[i], part / overlap(i, first, last));
    }
    qsort(sum.cell, sum.count, sizeof *sum.cell, by_time);
    return sum;
}
