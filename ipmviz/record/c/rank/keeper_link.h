/* The rank's connection to the keeper of its node. */
#pragma once

#include "common/state.h"

/* Starts the keeper if this is the node's first rank. NULL, with `errno` set, if that fails. */
struct state *join_keeper(const char *folder, uint64_t key);

/* Waits for the answer, though not for ever, and passes on what the keeper has to say. Safe in a signal handler. */
void ask_keeper(enum request request);

void leave_keeper(void);
