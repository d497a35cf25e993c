#include "rank/tables/flow.h"

/* A thread that calls again this soon after a test that found nothing is only waiting. The pause is the recorder's. */
enum { SPINNING_TICKS = 600 };

/* -1 if the table is full. */
static inline int edge_between(int from, int to) {
    static uint32_t index[2 * MOST_EDGES];
    static struct { uint16_t to, edge; } last[MOST_SITES]; /* the edge plus 1 */
    if (last[from].edge && last[from].to == to) return last[from].edge - 1;
    FOR_SLOTS(slot, index, mix(from << 16 | to, 0)) {
        if (*slot && (state->edge[*slot - 1].from != from || state->edge[*slot - 1].to != to)) continue;
        if (*slot) return last[from].to = to, (last[from].edge = *slot) - 1;
        if (state->edge_count == MOST_EDGES) break;
        state->edge[state->edge_count] = (struct edge){.from = from, .to = to};
        PUBLISH(state->edge_count, *slot = state->edge_count + 1);
        return *slot - 1;
    }
    return -1;
}

/* The keeper reads again if the version has changed meanwhile. */
static inline void next_version(struct thread *thread) {
    PUBLISH(thread->version, thread->version + 1);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

void enter_call(struct thread *thread, int site) {
    int step = thread->has_called && is_on() ? edge_between(thread->site, site) : -1;
    int64_t now = ticks();
    if (thread->polling_since && now - thread->left < SPINNING_TICKS) now = thread->left;
    if (thread->in_call) leave_call(thread, thread->entered); /* an exception has left the last one */
    next_version(thread);
    if (step >= 0) {
        struct edge *edge = &state->edge[step];
        edge->count++;
        edge->work += now - thread->left;
        edge->io += thread->io_of_stretch;
    }
    thread->io_of_stretch = 0;
    thread->edge = step;
    thread->site = site;
    thread->entered = now;
    thread->has_called = thread->in_call = true;
    next_version(thread);
}

void leave_call(struct thread *thread, int64_t now) {
    int64_t spent = now - thread->entered;
    next_version(thread);
    if (thread->edge >= 0) state->edge[thread->edge].mpi += spent;
    if (is_main(thread) && is_on()) state->mpi += spent;
    thread->mpi += spent;
    thread->left = now;
    thread->in_call = false;
    next_version(thread);
}
