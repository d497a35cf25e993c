/* A helper thread that waits in MPI is not the rank waiting, as long as another thread works. But some programs
 * leave all their calls to a thread that the main one only waits for.
 */
#include "keeper/delegation.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

static bool is_waiting(const struct thread *thread) { return thread->in_call || thread->idle_since; }

static bool works(const struct rank *rank, int tid) {
    const struct state *state = rank->state;
    char text[1024];
    for (int i = 0; i < state->mpi_thread_count; i++)
        if (state->mpi_threads[i] == tid) return false;
    for (const struct thread *thread = state->thread; thread < state->thread + thread_count(rank); thread++)
        if (thread->tid == tid && (is_waiting(thread) || thread->io_since)) return !is_waiting(thread);
    read_file(text, sizeof text, "/proc/%d/task/%d/stat", rank->pid, tid);
    const char *status = skip_words(strrchr(text, ')'), 1);
    return status && *status == 'R';
}

static bool any_thread_works(const struct rank *rank) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", rank->pid);
    DIR *folder = opendir(path);
    bool any = !folder;
    for (struct dirent *entry; !any && (entry = readdir(folder));)
        any = number_at(entry->d_name) > 0 && works(rank, number_at(entry->d_name));
    if (folder) closedir(folder);
    return any;
}

static bool waits_for_threads(const struct rank *rank) {
    char place[128];
    const struct thread *main = rank->state->thread;
    if (is_waiting(main)) return !main->in_call;
    return read_file(place, sizeof place, "/proc/%d/task/%d/wchan", rank->pid, main->tid) && strstr(place, "futex");
}

bool sample_helpers(struct rank *rank, int64_t span) {
    bool has_helpers = false, one_waits = false;
    for (int i = 1; i < thread_count(rank); i++) {
        has_helpers |= rank->state->thread[i].has_called;
        one_waits |= rank->state->thread[i].in_call;
    }
    if (one_waits && phase_of(rank) == RUNNING && !rank->state->off_since && waits_for_threads(rank) &&
        !any_thread_works(rank))
        rank->delegated += span;
    return has_helpers;
}
