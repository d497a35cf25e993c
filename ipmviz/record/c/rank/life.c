/* The recorder's life in one rank, from MPI_Init to the end. It sends no MPI message, so it cannot hang a job. */
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rank/hooks/hooks.h"
#include "rank/job_key.h"
#include "rank/keeper_link.h"
#include "rank/mpi/dispatch.h"
#include "rank/mpi/handlers.h"
#include "rank/tables/events.h"
#include "rank/tables/flow.h"
#include "rank/tables/regions.h"
#include "rank/tables/stacks.h"

enum { MOST_LIBRARIES = 24, UPKEEP_TICKS = 50000000 };

int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void), void *library);

static struct thread_list threads_before;
static char libraries[sizeof state->libraries];
static int finalize_site;
static bool finalized;

/* In the loader's order, which has those first that the program names itself. */
static int list_library(struct dl_phdr_info *library, size_t size, void *count) {
    (void)size;
    static const char *const everywhere[] = {"libipmviz-", "libc.", "libm.", "libdl.", "libpthread.", "librt.",
        "libgcc_s."};
    const char *name = base_name(library->dlpi_name);
    for (int i = 0; i < COUNT_OF(everywhere); i++)
        if (starts_with(name, everywhere[i])) return 0;
    if (!starts_with(name, "lib") || strlen(libraries) + strlen(name) + 2 > sizeof libraries) return 0;
    strcat(strcat(libraries, *libraries ? "," : ""), name);
    return ++*(int *)count == MOST_LIBRARIES;
}

/* What takes time is done before MPI_Init, so that the ranks still leave that together. */
static void prepare(const struct preload *loader) {
    preload = loader;
    dl_iterate_phdr(list_library, &(int){0});
    stacks_prepare();
    add_hooks(preload->hooks, true);
    add_hooks(ending_hooks, true);
    add_hooks(file_hooks, false);
    add_hooks(openmp_hooks, false);
    patch_libraries();
    read_threads(getpid(), &threads_before);
}

static void describe_rank(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    state->last_site = -1;
    if (!getcwd(state->folder, sizeof state->folder)) strcpy(state->folder, ".");
    snprintf(state->log, sizeof state->log, "%s", getenv(LOG_VARIABLE) ? getenv(LOG_VARIABLE) : "");
    strcpy(state->libraries, libraries);
    PMPI_Get_library_version(version, &(int){0});
    snprintf(state->mpi_version, sizeof state->mpi_version, "%.*s", (int)strcspn(version, ",\n"), version);
    read_threads(getpid(), &state->threads_at_start);
    for (int i = 0; i < state->threads_at_start.count && state->mpi_thread_count < COUNT_OF(state->mpi_threads); i++)
        if (!find_thread(&threads_before, state->threads_at_start.thread[i].tid))
            state->mpi_threads[state->mpi_thread_count++] = state->threads_at_start.thread[i].tid;
}

static void finish(int64_t ended) {
    recording = false;
    state->ended = ended;
    struct usage at_end = is_on() ? own_usage() : state->usage_at_off;
    read_usage(getpid(), &state->usage_at_end);
    at_end.memory = state->usage_at_end.memory;
    state->usage_at_end = at_end;
    read_threads(getpid(), &state->threads_at_end);
    PUBLISH(state->phase, FINISHED);
    ask_keeper(ENDING); /* MPI_Finalize holds the others meanwhile, so none can end the job by its exit */
}

/* MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, the oldest last. So this runs after any communication
 * in the program's own callbacks, and while MPI still works. */
static int on_last_callback(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)value, (void)extra;
    if (!recording) return MPI_SUCCESS;
    bool was_inside = *preload->inside();
    *preload->inside() = true;
    struct thread *thread = this_thread();
    lock();
    thread->awaited_count = thread->polling_since = 0;
    enter_call(thread, finalize_site);
    if (!open_sessions) pending_flush();
    if (!open_sessions) peers_finish();
    unlock();
    if (!open_sessions && state->phase == RUNNING) finish(thread->entered);
    *preload->inside() = was_inside;
    return MPI_SUCCESS;
}

static void in_forked_child(void) {
    recording = false;
    leave_keeper();
}

static bool start(struct origin origin) {
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) return false; /* spawned processes are not the job's ranks */
    int ranks, key;
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    uint64_t job = job_key(ranks);
    if (!(state = join_keeper(preload->folder, job))) {
        decline("the recorder's helper, ipmviz-keeper, could not be started (%s); check that the recorder's folder "
                "is whole, and the limits on processes and file sizes.", strerror(errno));
        return false;
    }
    state->key = job;
    state->ranks = ranks;
    PMPI_Comm_rank(MPI_COMM_WORLD, &state->rank);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_last_callback, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
    __register_atfork(NULL, NULL, in_forked_child, NULL);
    patch_libraries();
    watch_for_crashes();
    describe_rank();

    struct thread *thread = this_thread();
    lock();
    peers_start();
    int site = site_of(NAME_MPI_Init, origin);
    state->unrecorded = own_usage();
    state->started_unix = nanoseconds(CLOCK_REALTIME);
    state->started_monotonic = nanoseconds(CLOCK_MONOTONIC);
    state->started = ticks();
    events_start();
    enter_call(thread, site);
    leave_call(thread, thread->entered);
    unlock();
    PUBLISH(state->phase, RUNNING);
    return recording = true;
}

/* A new site is a hint that a library has been loaded. */
static inline void upkeep(void) {
    static int64_t due;
    static uint32_t sites;
    if (own_thread != state->thread || (own_thread->left < due && sites == state->site_count)) return;
    due = own_thread->left + UPKEEP_TICKS;
    sites = state->site_count;
    if (state->handled_signal && !is_blocked(state->handled_signal)) state->handled_signal = 0;
    if (!patch_libraries()) return;
    lock();
    forget_stacks();
    unlock();
}

static int record(enum symbol symbol, mpi_function next, word *arguments, struct origin origin) {
    if (!recording) return pass_on(next, arguments);
    int result = record_call(symbol, next, arguments, origin);
    upkeep();
    if (finalized && !open_sessions) {
        finish(own_thread->left);
        ask_keeper(LEAVING);
    }
    return result;
}

static void on_control(int level, const char *first, const char *second, word length, struct origin origin) {
    if (!recording) return;
    lock();
    control(level, first, second, length, origin);
    unlock();
}

static void on_abort(int code, struct origin origin) {
    if (recording) rank_fails(ABORTED, code, last_site(NAME_MPI_Abort, origin));
}

static void before_finalize(struct origin origin) {
    if (!recording) return;
    lock();
    finalize_site = site_of(NAME_MPI_Finalize, origin);
    unlock();
}

/* With a session still open, MPI_Finalize was one more call. */
static void after_finalize(void) {
    finalized = true;
    if (!recording) return ask_keeper(LEAVING);
    lock();
    if (this_thread()->in_call) leave_call(own_thread, ticks());
    unlock();
}

__attribute__((destructor)) static void at_exit(void) {
    if (!recording) return;
    *preload->inside() = true;
    if (finalized && state->phase == RUNNING) {
        finish(state->thread->left);
        ask_keeper(LEAVING);
    } else {
        rank_exits(0);
    }
}

EXPORTED const struct recorder ipmviz_recorder = {prepare,  start,           record,        on_control,
                                                  on_abort, before_finalize, after_finalize};
