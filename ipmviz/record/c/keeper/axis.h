/* The time axis: what each step of the flow took in each slice of the job's time. */
#pragma once

#include "keeper/node.h"

enum { NO_SITE = -1, MOST_CELLS = 32 };

/* `to` is NO_SITE for a stretch that has not ended, and `from` too for the sum of the smaller cells. */
struct cell {
    int from, to;
    double count, work, io, mpi;
};

struct slice {
    int count;
    struct cell rest, cell[MOST_CELLS];
};

void sample_axis(int64_t now);
int64_t axis_resolution(void);

/* The rank's cells between two ticks, the largest first. */
struct slice slice_of(const struct rank *rank, double from, double until);
double time_of(const struct cell *cell);
void add_cell(struct cell *sum, const struct cell *part, double share);

/* The stretch that a thread is in, if it is not in a call. */
struct cell open_stretch(const struct rank *rank, const struct thread *thread, int64_t end);
