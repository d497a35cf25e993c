/* The keeper: one process per node and job, which watches the ranks from outside and writes their part of the log.
 *
 * So the ranks spend no time on it, and what they knew survives them. It ends when they have.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "keeper/axis.h"
#include "keeper/code/frames.h"
#include "keeper/code/sites.h"
#include "keeper/connections.h"
#include "keeper/delegation.h"
#include "keeper/log/logfile.h"

#define FIRST_WRITE (200 * MILLISECOND) /* by which the node's ranks have joined */
#define YOUNG (600 * SECOND)
#define WAIT_FOR_UNSEEN_NODES (500 * MILLISECOND)
#define WAIT_FOR_RUNNING_NODES (15 * SECOND)

/* The start-up code names the newest version of this function. */
#ifdef OLDEST_GLIBC
__asm__(".symver oldest_start,__libc_start_main@" OLDEST_GLIBC);
#else
#define oldest_start __real___libc_start_main
#endif
int oldest_start(long, long, long, long, long, long, long);
int __wrap___libc_start_main(long a, long b, long c, long d, long e, long f, long g) {
    return oldest_start(a, b, c, d, e, f, g);
}

static int64_t started, write_due = FIRST_WRITE, sample_due, usage_due, last_sample;
static bool saved_for_good, closed;

static int64_t age(void) { return nanoseconds(CLOCK_MONOTONIC) - started; }

static void raise_limit(int resource) {
    struct rlimit limit;
    if (!getrlimit(resource, &limit)) setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

/* The launcher waits for a rank's pipes to close, and the keeper should not be tied to that rank's core. */
static void detach(void) {
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    DIR *files = opendir("/proc/self/fd");
    for (struct dirent *file; files && (file = readdir(files));)
        if (number_at(file->d_name) > STDERR_FILENO && number_at(file->d_name) != dirfd(files))
            close(number_at(file->d_name));
    if (files) closedir(files);
    cpu_set_t everywhere;
    memset(&everywhere, 0xFF, sizeof everywhere);
    sched_setaffinity(0, sizeof everywhere, &everywhere);
    raise_limit(RLIMIT_FSIZE);
    raise_limit(RLIMIT_NOFILE);
}

static void sample(void) {
    int64_t now = ticks(), period = SECOND;
    calibrate_clock();
    if (age() >= usage_due) { /* a rank that is killed leaves only these readings */
        FOR_RANKS(rank) if (!rank->gone) read_usage(rank->pid, &rank->usage);
        usage_due = age() + larger(age() / 20, 50 * MILLISECOND);
    }
    sample_axis(now);
    FOR_RANKS(rank) {
        if (sample_helpers(rank, now - larger(last_sample, rank->state->started))) period = 100 * MILLISECOND;
        learn_sites(rank);
    }
    last_sample = now;
    sample_due = age() + smaller(period, in_nanoseconds(axis_resolution()));
}

/* Often at first, then every few seconds, and more seldom once the job is old. */
static int64_t time_to_next_write(void) {
    if (node.told_to_stop) return SECOND;
    return age() < YOUNG ? smaller(2 * age(), 5 * SECOND) : smaller(age() / 60, 60 * SECOND);
}

static void save(bool settled, int64_t patience_for_lines) {
    FOR_RANKS(rank) {
        if (phase_of(rank) == FINISHED || rank->gone) continue;
        read_threads(rank->pid, &rank->threads);
        rank->threads_read = ticks();
    }
    usage_due = 0;
    sample();
    finish_lines(patience_for_lines);
    int64_t before = age(), pause = larger(time_to_next_write(), FIRST_WRITE);
    closed = save_log(settled, pause);
    saved_for_good = settled;
    write_due = age() + larger(pause, age() - before);
}

static bool may_close(bool released) {
    static int64_t released_at;
    if (!released || !released_at) released_at = released ? age() : 0;
    enum others others = other_nodes();
    int64_t patience = others == SOME_RUNNING ? WAIT_FOR_RUNNING_NODES : WAIT_FOR_UNSEEN_NODES;
    return others == ALL_THERE || (released && age() - released_at > patience);
}

/* The last rank to leave waits for the whole log, since a scheduler kills the keeper once the ranks are gone. */
static void answer_ranks(bool released, bool done) {
    FOR_JOINED(rank) {
        if (!rank->request || (rank->request == LEAVING && released && !done)) continue;
        if (done || phase_of(rank) != FINISHED) tell_outcome(rank->state);
        answer(rank);
    }
}

int main(void) {
    detach();
    start_clock();
    started = nanoseconds(CLOCK_MONOTONIC);
    open_connections();
    for (bool released = false;;) {
        int64_t patience = saved_for_good ? SECOND : smaller(sample_due, write_due) - age();
        struct news news = wait_for_news(released || !node.count ? 10 * MILLISECOND : patience);
        list_recording_ranks();
        if (news.changed) saved_for_good = false;
        bool settled = true, asked = false;
        released = true;
        FOR_JOINED(rank) {
            settled &= rank->gone || phase_of(rank) == FINISHED;
            released &= rank->gone || rank->leaving;
            asked |= rank->request;
        }
        if (!node.count) {
            if (released && (node.joined_count || age() > 10 * SECOND)) return 0;
            continue;
        }
        bool stopped = node.told_to_stop; /* then SIGKILL may follow at once, and there is no time for lines */
        if (settled && !saved_for_good) {
            if ((stopped || news.urgent) && lines_are_missing()) save(false, 0);
            save(true, 20 * SECOND);
        } else if (!settled && (news.urgent || age() >= write_due)) {
            save(false, news.urgent && asked ? 2 * SECOND : 0);
        } else if (settled && owns_log() && !closed && age() >= write_due) {
            save(true, 0); /* the log stays open for the other nodes */
        } else if (!settled && age() >= sample_due) {
            sample();
        }
        advance_lines();
        if (settled && !closed && owns_log() && (released || asked) && may_close(released)) closed = close_log();
        bool done = settled && (closed || !owns_log());
        answer_ranks(released, done);
        if (released && done) return 0;
    }
}
