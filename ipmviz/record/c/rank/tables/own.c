#include "rank/tables/own.h"

#include <sys/syscall.h>
#include <unistd.h>

struct state *state;
const struct preload *preload;
bool recording, locked;
THREAD_LOCAL struct thread *own_thread;

struct thread *add_thread(void) {
    static struct thread unlisted; /* shared by the threads beyond the limit, whose calls still count */
    uint32_t place = __atomic_fetch_add(&state->thread_count, 1, __ATOMIC_RELAXED);
    own_thread = place < MOST_THREADS ? &state->thread[place] : &unlisted;
    own_thread->tid = syscall(SYS_gettid);
    return own_thread;
}
