/* What the recorder watches besides MPI. */
#pragma once

#include "rank/hooks/patching.h"

extern const struct hook file_hooks[], openmp_hooks[], ending_hooks[];

/* endings.c */
void watch_for_crashes(void);
void rank_fails(int phase, int code, int site);
void rank_exits(int status);
bool is_blocked(int signal); /* as it is while its handler runs */
