/* Requests and matched messages whose traffic is not yet counted, by handle.
 *
 * MPI may give a handle to another thread the moment its request completes. So a thread claims the record before it
 * calls MPI, and a claimed record is invisible to the others.
 */
#include <stdlib.h>

#include "recorder.h"

enum { BITS = 14 };

static bool lock;
static struct pending *chains[1 << BITS];

static struct pending **chain_of(word handle) { return &chains[handle * UINT64_C(0x9E3779B97F4A7C15) >> (64 - BITS)]; }

struct pending *pending_new(void) {
    struct pending *pending = malloc(sizeof *pending);
    if (pending)
        *pending = (struct pending){0};
    else
        tally_give_up();
    return pending;
}

void pending_add_part(struct pending *pending, const struct event *part) {
    if (pending->parts == pending->room) {
        struct event *larger = realloc(pending->part, (2 * (size_t)pending->room + 1) * sizeof *part);
        if (!larger) {
            tally_give_up();
            return;
        }
        pending->part = larger;
        pending->room = 2 * pending->room + 1;
    }
    pending->part[pending->parts++] = *part;
}

void pending_insert(struct pending *pending, word handle) {
    pending->handle = handle;
    take(&lock);
    pending->next = *chain_of(handle);
    *chain_of(handle) = pending;
    give(&lock);
}

struct pending *pending_claim(word handle, bool message) {
    take(&lock);
    struct pending *found = *chain_of(handle);
    while (found && (found->handle != handle || found->message != message || found->claimed)) found = found->next;
    if (found) found->claimed = true;
    give(&lock);
    return found;
}

void pending_unclaim(struct pending *pending) {
    take(&lock);
    pending->claimed = false;
    give(&lock);
}

void pending_remove(struct pending *pending) {
    take(&lock);
    struct pending **link = chain_of(pending->handle);
    while (*link != pending) link = &(*link)->next;
    *link = pending->next;
    give(&lock);
    pending_free(pending);
}

/* An MPI_Irecv that was never seen to complete still counts as a call, without a source or size. */
void pending_free(struct pending *pending) {
    if (pending->receiving && !pending->persistent) tally(&pending->arrival);
    if (pending->sources) peers_release(pending->sources);
    free(pending->part);
    free(pending);
}

void pending_flush(void) {
    for (int chain = 0; chain < 1 << BITS; chain++)
        while (chains[chain]) pending_remove(chains[chain]);
}
