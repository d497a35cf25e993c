/* kind=binding ranks=1
 * The main thread pins itself before it starts its worker, which inherits the one core. The fix gives the worker the other cores.
 */
#include "../work.h"
#include <pthread.h>
#include <sched.h>

enum { STEPS = 30 };
static pthread_barrier_t meeting;

static void *worker(void *unused) {
    for (int step = 0; step < STEPS; step++) {
        pthread_barrier_wait(&meeting);
        work(20);
        pthread_barrier_wait(&meeting);
    }
    return unused;
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    cpu_set_t others, own;
    int core = sched_getcpu();
    sched_getaffinity(0, sizeof others, &others);
    CPU_CLR(core, &others);
    CPU_ZERO(&own);
    CPU_SET(core, &own);
    sched_setaffinity(0, sizeof own, &own);
    pthread_t thread;
    pthread_barrier_init(&meeting, NULL, 2);
    pthread_create(&thread, NULL, worker, NULL);
    if (FIXED) pthread_setaffinity_np(thread, sizeof others, &others);
    for (int step = 0; step < STEPS; step++) {
        pthread_barrier_wait(&meeting);
        work(20);
        pthread_barrier_wait(&meeting);
        work(3);
        total(1);
    }
    pthread_join(thread, NULL);
    return MPI_Finalize();
}
