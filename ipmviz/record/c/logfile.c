/* Rank 0 writes the ranks' texts into one file, a window of it at a time, so it never holds them all.
 *
 * Only collectives are used. Unlike sends they cannot match a receive that the program left open, and Open MPI's
 * monitoring does not count them as the program's.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "recorder.h"

enum { WINDOW = 4 << 20, PATIENCE_SECONDS = 60 };

/* Longer than any path that the system takes, so a name that does not fit is refused, not shortened. */
static char path[3 * PATH_MAX], note[2 * PATH_MAX];

/* Tells `ipmviz record` that a job has begun, and gives its number among those that the command has started. */
static int announce(void) {
    const char *notes = getenv(NOTES_VARIABLE);
    for (int job = 1; notes; job++) {
        snprintf(note, sizeof note, "%s/job-%d", notes, job);
        int file = open(note, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file >= 0) {
            close(file);
            return job;
        }
        if (errno != EEXIST) break;
    }
    note[0] = '\0';
    return 1;
}

/* The name is settled now, since the program may change its folder. */
void logfile_start(void) {
    if (own_world_rank() != 0) return;
    const char *asked = getenv(LOG_VARIABLE);
    char name[PATH_MAX + 1], folder[PATH_MAX], date[32], number[16] = "";
    if (asked && *asked) {
        snprintf(name, sizeof name, "%s", asked);
    } else {
        time_t today = time(NULL);
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&today, &(struct tm){0}));
        snprintf(name, sizeof name, "%.100s-%s-%d.ipmviz", program_invocation_short_name, date, (int)getpid());
    }
    int job = announce();
    if (job > 1) snprintf(number, sizeof number, ".%d", job);
    if (name[0] != '/' && getcwd(folder, sizeof folder))
        snprintf(path, sizeof path, "%s/%s%s", folder, name, number);
    else
        snprintf(path, sizeof path, "%s%s", name, number);
}

static void conclude(int error) {
    FILE *file = note[0] ? fopen(note, "we") : NULL;
    if (file) {
        fputs(error ? "failed" : "written", file);
        fclose(file);
    }
    if (error)
        fprintf(stderr, "ipmviz: The log cannot be written to %s (%s); name another place with -o.\n", path,
                strerror(error));
    else if (!file)
        fprintf(stderr, "ipmviz: Wrote %s\n", path);
}

/* Sleeps, so that ranks that are done leave their cores to the others. */
static void wait_for_all_ranks(void) {
    MPI_Request barrier;
    PMPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    int64_t remark_at = now() + PATIENCE_SECONDS * INT64_C(1000000000);
    for (int done = 0; PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done; usleep(500)) {
        if (own_world_rank() != 0 || now() < remark_at) continue;
        fprintf(stderr, "ipmviz: Waiting for the other ranks to reach MPI_Finalize; if the job hangs here, some "
                        "of them were started without the recorder.\n");
        remark_at = INT64_MAX;
    }
}

/* What would go wrong beyond a failed write: a device replaced by the log, or the job killed by SIGXFSZ. */
static int objection(int64_t total) {
    struct stat existing;
    struct rlimit limit;
    if (!stat(path, &existing) && !S_ISREG(existing.st_mode)) return S_ISDIR(existing.st_mode) ? EISDIR : ENOTSUP;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)total + sizeof "end\n" > limit.rlim_cur) return EFBIG;
    return 0;
}

/* A log that replaces a file gets its mode and its group, and is at no time open to more users than that was. */
static FILE *create_aside(const char *aside) {
    struct stat old;
    bool replaces = !stat(path, &old);
    int file = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (file < 0) return NULL;
    if (replaces) fchmod(file, old.st_mode & (fchown(file, -1, old.st_gid) ? 0707 : 0777));
    return fdopen(file, "w");
}

static int64_t within(int64_t value, int64_t most) { return value < 0 ? 0 : value > most ? most : value; }

/* `out` and `error` are rank 0's. Gives the first error. */
static int collect(FILE *out, int error, const char *text, int64_t length, int64_t total) {
    int ranks = peers_of(MPI_COMM_WORLD)->size;
    bool root = own_world_rank() == 0;
    int *counts = root ? calloc(2 * (size_t)ranks, sizeof(int)) : NULL, *places = counts ? counts + ranks : NULL;
    char *window = root ? malloc(WINDOW) : NULL;
    if (root && !error && (!counts || !window)) error = ENOMEM;

    int64_t offset;
    PMPI_Scan(&length, &offset, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    offset -= length;
    for (int64_t start = 0; start < total; start += WINDOW) {
        PMPI_Bcast(&error, 1, MPI_INT, 0, MPI_COMM_WORLD); /* which also keeps the others from running ahead */
        if (error) break;
        int64_t from = within(start - offset, length);
        int count = within(start + WINDOW - offset, length) - from;
        PMPI_Gather(&count, 1, MPI_INT, counts, 1, MPI_INT, 0, MPI_COMM_WORLD);
        for (int rank = 1; root && rank < ranks; rank++) places[rank] = places[rank - 1] + counts[rank - 1];
        PMPI_Gatherv(text ? text + from : "", count, MPI_BYTE, window, counts, places, MPI_BYTE, 0, MPI_COMM_WORLD);
        if (root && fwrite(window, within(total - start, WINDOW), 1, out) != 1) error = errno;
    }
    free(counts);
    free(window);
    return error;
}

void logfile_write(const char *text, size_t size) {
    int64_t length = size, total;
    wait_for_all_ranks();
    PMPI_Allreduce(&length, &total, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (own_world_rank() == 0) {
        char aside[sizeof path + 64];
        const char *slash = strrchr(path, '/');
        snprintf(aside, sizeof aside, "%.*s.ipmviz-%d-%lld.part", slash ? (int)(slash + 1 - path) : 0, path,
                 (int)getpid(), (long long)now());
        int error = text ? objection(total) : ENOMEM;
        FILE *out = error ? NULL : create_aside(aside);
        if (!error && !out) error = errno;
        error = collect(out, error, text, length, total);
        if (!error && (fputs("end\n", out) < 0 || fflush(out) || (fsync(fileno(out)) && errno != EINVAL)))
            error = errno;
        if (out && fclose(out) && !error) error = errno;
        if (!error && rename(aside, path)) error = errno;
        if (error && out) unlink(aside);
        conclude(error);
    } else {
        collect(NULL, 0, text, length, total);
    }
    /* A launcher may kill the job as soon as one rank exits with an error. */
    PMPI_Barrier(MPI_COMM_WORLD);
}
