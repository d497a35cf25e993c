#pragma once

#include "rank/tables/own.h"

/* Replaces the frames of `site` by the lines of Python that this thread is in, if it is in any. The lock is held
 * before and after, but not meanwhile. */
void read_python_stack(struct site *site);
