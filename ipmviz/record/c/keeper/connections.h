/* The keeper's side of its connections to the ranks. */
#pragma once

#include "keeper/node.h"

struct news {
    bool urgent;  /* the log should be written now */
    bool changed; /* a rank has joined */
};

void open_connections(void);
struct news wait_for_news(int64_t nanoseconds_at_most);
void answer(struct rank *rank);
