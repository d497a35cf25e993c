/* The tables of a node's block. docs/log-format.md describes them. */
#pragma once

#include <inttypes.h>

#include "keeper/code/sites.h"

#define D " %" PRId64

enum table { FRAMES, SITES, GROUPS, REGIONS, TASKS, ROWS, FLOW, AXIS, EVENTS, THREADS, NOW, CHANNELS, COMMS, TABLES };

struct block {
    struct text table[TABLES];
    struct numbering groups;
    int64_t now, start, end; /* the second and third are those of the axis */
    int slices;
};

/* totals.c */
void put_totals(struct block *block, struct rank *rank);
/* course.c */
int slices_for(int ranks);
void put_flow(struct block *block, struct rank *rank);
void put_axis(struct block *block, struct rank *rank);
void put_events(struct block *block);
void put_position(struct block *block, struct rank *rank);
/* threads.c */
void put_threads(struct block *block, const struct rank *rank);
