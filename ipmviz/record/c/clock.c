/* The time, and how much of it at least one thread has spent in MPI.
 *
 * Two readings per call are most of the recorder's cost. So where the kernel itself trusts the processor's counter,
 * ticks are read straight from that, and their length is measured over the whole run. Elsewhere they are nanoseconds.
 */
#define _GNU_SOURCE
#include <string.h>
#include <time.h>

#include "recorder.h"

static bool lock;
static bool overlapping; /* whether several threads may be in MPI at once */
static bool use_counter;
static int threads_in_mpi;
static int64_t busy, busy_since, first_tick, first_nanosecond;
static double tick_length = 1;

int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

int64_t ticks(void) {
#if defined(__x86_64__) && !defined(__NVCOMPILER)
    if (use_counter) return __builtin_ia32_rdtsc();
#endif
    return now();
}

void clock_start(bool threads) {
    char source[16];
    read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source, sizeof source);
    use_counter = !strcmp(source, "tsc\n");
    overlapping = threads;
    first_nanosecond = now();
    first_tick = ticks();
}

/* Gives the nanoseconds since the start. */
int64_t clock_stop(void) {
    int64_t counted = ticks() - first_tick, passed = now() - first_nanosecond;
    if (counted > 0) tick_length = (double)passed / counted;
    return passed;
}

int64_t in_nanoseconds(int64_t span) { return span > 0 ? span * tick_length : 0; }

int64_t enter_mpi(void) {
    if (!overlapping) return ticks();
    take(&lock);
    int64_t entered = ticks();
    if (threads_in_mpi++ == 0) busy_since = entered;
    give(&lock);
    return entered;
}

int64_t leave_mpi(int64_t entered) {
    if (!overlapping) {
        int64_t spent = ticks() - entered;
        busy += spent;
        return spent;
    }
    take(&lock);
    int64_t left = ticks();
    if (--threads_in_mpi == 0) busy += left - busy_since;
    give(&lock);
    return left - entered;
}

int64_t time_in_mpi(void) {
    take(&lock);
    int64_t total = busy + (threads_in_mpi ? ticks() - busy_since : 0);
    give(&lock);
    return total;
}
