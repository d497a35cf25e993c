/* The files of a job. One keeper writes the log, and each of the others a part beside it, which is merged at the
 * end. */
#pragma once

#include "common/state.h"

/* `settled` is whether the node's ranks have ended, and `pause` the time to the next call. True if the log is
 * closed. */
bool save_log(bool settled, int64_t pause);

bool owns_log(void);
enum others { ALL_THERE, SOME_RUNNING, SOME_UNSEEN };
enum others other_nodes(void);
bool close_log(void);

/* Leaves the rank a sentence for the user, the first time that there is one. */
void tell_outcome(struct state *state);
