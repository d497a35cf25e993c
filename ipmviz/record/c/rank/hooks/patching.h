/* Puts hooks in the place of functions, in the tables through which the program and its libraries call them. */
#pragma once

#include "common/interface.h"

/* `hooks` ends with an empty one. Most hooks have no business in MPI's own libraries. */
void add_hooks(const struct hook *hooks, bool also_in_mpi);

/* Patches the libraries that are new. True if any was unloaded since the last time. */
bool patch_libraries(void);

/* For a hook `on_NAME` that passes the call on to `next_NAME`. */
#define DECLARE_NEXT(name) static __typeof__(name) *next_##name;
#define HOOK(name) {#name, (void *)on_##name, (void **)&next_##name},
