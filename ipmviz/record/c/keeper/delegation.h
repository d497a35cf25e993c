#pragma once

#include "keeper/node.h"

/* Adds `span` to the rank's delegated time, if it has nothing to do but wait for a helper thread's call. True if it
 * has such threads. */
bool sample_helpers(struct rank *rank, int64_t span);
