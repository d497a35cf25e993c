#pragma once

#include "keeper/text.h"

/* The tables from this one on say where the ranks are, which is of no interest once all have finished. */
#define FIRST_POSITION_TABLE "\n# now "

/* This node's part of the log. `until` is the Unix time by which the next is due, or 0 if this is the last. */
struct text node_block(long until);
