/* Requests and matched messages, by handle. All of this needs the lock. */
#pragma once

#include "rank/mpi/peers.h"
#include "rank/tables/tally.h"

struct pending {
    struct pending *next;
    word handle;
    bool message, persistent, active;
    struct link link;    /* what an active request waits for */
    struct link planned; /* what each start of a persistent one will */
    struct item arrival; /* of a receive, until its source and size are known */
    struct peers *peers;
    int parts, room;
    struct item *part; /* what each start will move */
};

struct pending *pending_new(void); /* NULL if memory runs out */
void pending_add_part(struct pending *pending, const struct item *part);
void pending_insert(struct pending *pending, word handle);
struct pending *pending_take(word handle, bool message);
void pending_free(struct pending *pending);
void pending_flush(void);
