/* The table of rows, and the groups that its all-to-all rows name. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

/* One call, or one message that is not a call of its own. */
struct item {
    enum row_kind kind;
    int site, peer, region;
    int64_t bytes, time;
};

void tally(const struct item *item);

/* The number of the group with these world ranks, or -1 if there is no room for it. */
int group_number(const int *ranks, int count);
