/* A rank's threads: what the kernel says of them, and what the rank has timed itself. */
#include "keeper/log/tables.h"

static const char *role_of(const struct state *state, int tid, const struct thread *timed) {
    if (tid == state->thread[0].tid) return "main";
    for (int i = 0; i < state->mpi_thread_count; i++)
        if (state->mpi_threads[i] == tid) return "mpi";
    return timed->openmp ? "openmp" : "other";
}

static int64_t open_since(int64_t since, int64_t end) { return since ? larger(end - since, 0) : 0; }

static void put_thread(struct text *table, const struct rank *rank, struct thread_usage usage, int64_t end) {
    const struct state *state = rank->state;
    struct thread timed = {0};
    for (int i = 0; i < thread_count(rank); i++)
        if (state->thread[i].tid == usage.tid) timed = thread_of(rank, i);
    const struct thread_usage *before = find_thread(&state->threads_at_start, usage.tid);
    if (before) usage.cpu = larger(usage.cpu - before->cpu, 0);
    if (before && usage.runnable >= 0) usage.runnable = larger(usage.runnable - before->runnable, 0);
    int64_t mpi = timed.mpi + open_since(timed.in_call ? timed.entered : 0, end);
    int64_t busy = end - state->started - timed.idle - open_since(timed.idle_since, end) - mpi;
    int64_t read = phase_of(rank) == FINISHED ? end : rank->threads_read;
    put(table, "%d %d %s" D D D D D D " %d", state->rank, usage.tid, role_of(state, usage.tid, &timed),
        in_nanoseconds(read - state->started), usage.cpu, usage.runnable,
        timed.openmp && !state->uses_openmp_tasks ? in_nanoseconds(busy) : -1, in_nanoseconds(mpi),
        in_nanoseconds(timed.io), usage.core);
    usage.cores[CORE_LIST_BYTES - 1] = '\0';
    put_word(table, " ", usage.cores);
    put(table, "\n");
}

/* A rank that finishes reads its threads itself. The keeper's list adds those that ended earlier. */
void put_threads(struct block *block, const struct rank *rank) {
    const struct state *state = rank->state;
    const struct thread_list *last = phase_of(rank) == FINISHED ? &state->threads_at_end : &rank->threads;
    if (!last->count) last = &state->threads_at_start;
    int64_t end = end_of(rank, block->now);
    for (int i = 0; i < last->count && i < MOST_THREADS; i++)
        put_thread(&block->table[THREADS], rank, last->thread[i], end);
    for (int i = 0; i < rank->threads.count; i++)
        if (!find_thread(last, rank->threads.thread[i].tid))
            put_thread(&block->table[THREADS], rank, rank->threads.thread[i], end);
}
