/* What the kernel knows of a process and its threads. Times are nanoseconds, and -1 is unknown. */
#pragma once

#include <stdint.h>

enum { MOST_THREADS = 512, CORE_LIST_BYTES = 96 };

struct usage {
    int64_t user, system, runnable, memory;
};

struct thread_usage {
    int32_t tid, core; /* the one that it last ran on */
    int64_t cpu, runnable;
    char cores[CORE_LIST_BYTES]; /* those that it may run on; empty if the list is too long */
};

struct thread_list {
    int count;
    struct thread_usage thread[MOST_THREADS];
};

struct usage own_usage(void);
void read_usage(int pid, struct usage *usage); /* leaves `usage` alone if the process has ended */

/* Updates the threads that `list` has, and adds the others. So it keeps those that have ended. */
void read_threads(int pid, struct thread_list *list);
struct thread_usage *find_thread(const struct thread_list *list, int tid);
