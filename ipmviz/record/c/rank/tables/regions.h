/* What MPI_Pcontrol asks for. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

extern int current_region;

void control(int level, const char *first, const char *second, word length, struct origin origin);
