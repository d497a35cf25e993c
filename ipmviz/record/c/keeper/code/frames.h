/* The node's frames, and their files and lines. */
#pragma once

#include "keeper/node.h"
#include "keeper/text.h"

int node_frame(const struct rank *rank, int frame);
void put_frames(struct text *table);

/* addr2line runs beside the keeper, since it can take seconds. Until it is done, frames have function and offset. */
void advance_lines(void);
void finish_lines(int64_t nanoseconds_at_most);
bool lines_are_missing(void);
