/* Where each thread is, and the time of each step from one call to the next. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

void enter_call(struct thread *thread, int site);
void leave_call(struct thread *thread, int64_t now);
