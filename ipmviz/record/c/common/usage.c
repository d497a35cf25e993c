#include "common/usage.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/system.h"

enum { USER_FIELD = 14, SYSTEM_FIELD = 15, CORE_FIELD = 39 }; /* of /proc/PID/stat */

/* The second field is a name in brackets, which may hold anything. */
static int64_t stat_field(const char *text, int field) { return number_at(skip_words(strrchr(text, ')'), field - 2)); }

static int64_t stat_time(const char *text, int field) {
    return stat_field(text, field) * (SECOND / sysconf(_SC_CLK_TCK));
}

/* A kernel that keeps no such statistics prints zeros. */
static int64_t schedstat_field(const char *text, int field) {
    return number_at(skip_words(text, 2)) > 0 ? number_at(skip_words(text, field)) : -1;
}

void read_usage(int pid, struct usage *usage) {
    char status[8192], times[1024], waits[128];
    read_file(waits, sizeof waits, "/proc/%d/schedstat", pid);
    read_file(times, sizeof times, "/proc/%d/stat", pid);
    read_file(status, sizeof status, "/proc/%d/status", pid);
    /* Not getrusage's figure, which starts from that of the launcher that forked the rank. */
    int64_t kilobytes = number_after(status, "VmHWM:");
    if (kilobytes < 0) return;
    *usage = (struct usage){stat_time(times, USER_FIELD), stat_time(times, SYSTEM_FIELD), schedstat_field(waits, 1),
                            1024 * kilobytes};
}

/* Finer than /proc's hundredths of a second, and without the memory. */
struct usage own_usage(void) {
    char waits[128];
    struct rusage used;
    read_file(waits, sizeof waits, "/proc/self/schedstat");
    getrusage(RUSAGE_SELF, &used);
    return (struct usage){used.ru_utime.tv_sec * SECOND + used.ru_utime.tv_usec * 1000,
                          used.ru_stime.tv_sec * SECOND + used.ru_stime.tv_usec * 1000, schedstat_field(waits, 1), -1};
}

struct thread_usage *find_thread(const struct thread_list *list, int tid) {
    for (int i = 0; i < list->count; i++)
        if (list->thread[i].tid == tid) return (struct thread_usage *)&list->thread[i];
    return NULL;
}

static bool read_thread(int pid, int tid, struct thread_usage *thread) {
    static const char KEY[] = "Cpus_allowed_list:\t";
    char status[8192], times[1024], waits[128];
    read_file(waits, sizeof waits, "/proc/%d/task/%d/schedstat", pid, tid);
    read_file(times, sizeof times, "/proc/%d/task/%d/stat", pid, tid);
    read_file(status, sizeof status, "/proc/%d/task/%d/status", pid, tid);
    const char *cores = strstr(status, KEY);
    if (!cores) return false;
    *thread = (struct thread_usage){tid, stat_field(times, CORE_FIELD), schedstat_field(waits, 0),
                                    schedstat_field(waits, 1), ""};
    if (thread->cpu < 0) thread->cpu = stat_time(times, USER_FIELD) + stat_time(times, SYSTEM_FIELD);
    cores += strlen(KEY);
    size_t length = strcspn(cores, "\n");
    if (length < sizeof thread->cores) memcpy(thread->cores, cores, length);
    return true;
}

void read_threads(int pid, struct thread_list *list) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *folder = opendir(path);
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct thread_usage thread, *known;
        int tid = number_at(entry->d_name);
        if (tid <= 0 || !read_thread(pid, tid, &thread)) continue;
        if ((known = find_thread(list, tid)))
            *known = thread;
        else if (list->count < MOST_THREADS)
            list->thread[list->count++] = thread;
    }
    if (folder) closedir(folder);
}
