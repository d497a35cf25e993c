/* The time that threads idle in the OpenMP runtime, for programs that GCC has compiled.
 *
 * Idle threads spin there, so their processor time does not tell. A thread works from the start of its share of a
 * parallel region to the end of it, except in barriers.
 */
#include "rank/hooks/hooks.h"
#include "rank/tables/own.h"

typedef void body(void *data);

struct team {
    body *run;
    void *data;
    struct thread *leader;
};

static void set_idle(struct thread *thread, bool idle) {
    if (!recording) return;
    int64_t now = ticks(), since = thread->idle_since;
    PUBLISH(thread->idle_since, idle ? now : 0);
    if (since) thread->idle += now - since;
}

static void run_share(void *data) {
    const struct team *team = data;
    struct thread *thread = this_thread();
    if (!thread->openmp && thread != team->leader) thread->idle_since = state->started;
    thread->openmp = true;
    set_idle(thread, false);
    team->run(team->data);
    set_idle(thread, true);
}

/* The further arguments are numbers, and at most six. */
#define REGIONS(F) \
    F(GOMP_parallel) F(GOMP_parallel_sections) F(GOMP_parallel_loop_static) F(GOMP_parallel_loop_dynamic) \
    F(GOMP_parallel_loop_guided) F(GOMP_parallel_loop_runtime) F(GOMP_parallel_loop_nonmonotonic_dynamic) \
    F(GOMP_parallel_loop_nonmonotonic_guided) F(GOMP_parallel_loop_nonmonotonic_runtime) \
    F(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
#define REGION(name) \
    static void (*next_##name)(body *, void *, word, word, word, word, word, word); \
    static void on_##name(body *run, void *data, word a, word b, word c, word d, word e, word f) { \
        if (!recording) return next_##name(run, data, a, b, c, d, e, f); \
        struct team team = {run, data, this_thread()}; \
        next_##name(run_share, &team, a, b, c, d, e, f); \
        set_idle(team.leader, false); \
    }
REGIONS(REGION)

#define BARRIERS(F) F(GOMP_barrier) F(GOMP_loop_end) F(GOMP_sections_end) F(GOMP_critical_start)
#define BARRIER(name) \
    static void (*next_##name)(void); \
    static void on_##name(void) { \
        if (recording) set_idle(this_thread(), true); \
        next_##name(); \
        if (recording) set_idle(this_thread(), false); \
    }
BARRIERS(BARRIER)

/* Tasks run inside barriers, where they would pass for idling. So for such a program the idle time is unknown. */
#define TASKS(F) F(GOMP_task) F(GOMP_taskloop) F(GOMP_taskloop_ull)
#define TASK(name) \
    static void (*next_##name)(word, word, word, word, word, word, word, word, word, word, word); \
    static void on_##name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k) { \
        if (recording && !state->uses_openmp_tasks) state->uses_openmp_tasks = true; \
        next_##name(a, b, c, d, e, f, g, h, i, j, k); \
    }
TASKS(TASK)

const struct hook openmp_hooks[] = {REGIONS(HOOK) BARRIERS(HOOK) TASKS(HOOK){0}};
