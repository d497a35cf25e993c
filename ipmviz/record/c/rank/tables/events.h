/* The main thread's latest calls, and windows of earlier ones. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

void events_start(void);

/* An event for the call that has just returned, then its links, and then the end. */
void event_begin(int site, int64_t entered, int64_t left);
void event_link(const struct link *link);
void event_end(bool fruitless);
