/* MPI may give a handle to another thread the moment its request completes. So a thread takes the record out before
 * it calls MPI, and puts it back if the request lives on. Requests that are complete at once may share one handle.
 */
#include "rank/mpi/pending.h"

#include <stdlib.h>

static struct pending *by_handle[1 << 14], *spare;

static struct pending **pending_chain(word handle) { return &by_handle[mix(handle, 0) % COUNT_OF(by_handle)]; }

struct pending *pending_new(void) {
    struct pending *pending = spare ? spare : malloc(sizeof *pending);
    if (spare) spare = spare->next;
    if (pending)
        *pending = (struct pending){0};
    else
        give_up();
    return pending;
}

void pending_add_part(struct pending *pending, const struct item *part) {
    if (pending->parts == pending->room) {
        struct item *more = realloc(pending->part, (2 * (size_t)pending->room + 1) * sizeof *part);
        if (!more) {
            give_up();
            return;
        }
        pending->part = more;
        pending->room = 2 * pending->room + 1;
    }
    pending->part[pending->parts++] = *part;
}

void pending_insert(struct pending *pending, word handle) {
    pending->handle = handle;
    pending->next = *pending_chain(handle);
    *pending_chain(handle) = pending;
}

struct pending *pending_take(word handle, bool message) {
    struct pending **link = pending_chain(handle);
    while (*link && ((*link)->handle != handle || (*link)->message != message)) link = &(*link)->next;
    struct pending *found = *link;
    if (found) *link = found->next;
    return found;
}

/* An MPI_Irecv that was never seen to complete still counts as a call, without a source or size. */
void pending_free(struct pending *pending) {
    if (pending->active && pending->link.kind == RECEIVE && !pending->persistent) tally(&pending->arrival);
    if (pending->peers) peers_release(pending->peers);
    free(pending->part);
    pending->next = spare;
    spare = pending;
}

void pending_flush(void) {
    for (int i = 0; i < COUNT_OF(by_handle); i++)
        while (by_handle[i]) pending_free(pending_take(by_handle[i]->handle, by_handle[i]->message));
}
