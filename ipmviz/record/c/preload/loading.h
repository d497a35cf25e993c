/* Finding the real MPI's functions, and the recorder that was built for it. */
#pragma once

#include "common/interface.h"

void *find_next(const char *name);

/* NULL, with the cause said, if there is none. `preload` gains its folder. */
const struct recorder *load_recorder(struct preload *preload, void *init);
