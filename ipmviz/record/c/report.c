/* This rank's part of the log, as text. docs/recording.md describes the format. Only integers are printed, so the
 * program's locale cannot change it.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "recorder.h"

enum { FORMAT = 1, UNKNOWN = -1 };

struct usage {
    int64_t user, system, runnable;
};

static struct usage at_start;
static time_t started;
static char command[COMMAND_BYTES];

size_t read_file(const char *path, char *text, size_t room) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, room - 1, file) : 0;
    if (file) fclose(file);
    text[length] = '\0';
    return length;
}

static int64_t nanoseconds(struct timeval time) { return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000; }

static struct usage usage(void) {
    char text[128];
    int64_t waiting, slices;
    read_file("/proc/self/schedstat", text, sizeof text);
    /* A kernel that keeps no such statistics prints zeros. */
    if (sscanf(text, "%*s %" SCNd64 " %" SCNd64, &waiting, &slices) != 2 || !slices) waiting = UNKNOWN;
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return (struct usage){nanoseconds(used.ru_utime), nanoseconds(used.ru_stime), waiting};
}

/* Not getrusage's figure, which starts from that of the launcher that forked the rank. */
static int64_t peak_memory(void) {
    char text[8192];
    read_file("/proc/self/status", text, sizeof text);
    const char *line = strstr(text, "VmHWM:");
    return line ? 1024 * atoll(line + strlen("VmHWM:")) : UNKNOWN;
}

void report_start(void) {
    read_masked_command(command);
    started = time(NULL);
    at_start = usage();
}

void print_escaped(FILE *out, const char *key, const char *text) {
    fprintf(out, " %s=", key);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        fprintf(out, *c <= ' ' || *c > '~' || *c == '%' ? "%%%02X" : "%c", *c);
}

static void print_known(FILE *out, const char *key, int64_t value) {
    if (value != UNKNOWN) fprintf(out, " %s=%" PRId64, key, value);
}

static void print_job(FILE *out, const struct utsname *system) {
    const struct passwd *user = getpwuid(getuid());
    const char *id = getenv("SLURM_JOB_ID") ? getenv("SLURM_JOB_ID") : getenv("PBS_JOBID");
    fprintf(out, "ipmviz-record %d\njob", FORMAT);
    print_known(out, "ranks", peers_of(MPI_COMM_WORLD)->size);
    print_known(out, "started", started);
    print_escaped(out, "user", user ? user->pw_name : "");
    print_escaped(out, "id", id ? id : "");
    print_escaped(out, "machine", system->machine);
    print_escaped(out, "command", command);
    fputc('\n', out);
}

/* NULL, with a length of 0, if memory runs out. */
char *report_text(size_t *length) {
    int regions = regions_close();
    struct usage at_end = usage();
    int64_t wall = clock_stop(), memory = peak_memory();
    struct utsname system;
    uname(&system);

    char *text = NULL;
    *length = 0;
    FILE *out = open_memstream(&text, length);
    if (!out) return NULL;
    if (own_world_rank() == 0) print_job(out, &system);
    fprintf(out, "task rank=%d regions=%d rows=%zu whole=%d", own_world_rank(), regions, tally_rows(),
            tally_is_whole());
    print_known(out, "merged", tally_merged());
    print_known(out, "dropped", regions_dropped());
    print_known(out, "wall", wall);
    print_known(out, "user", at_end.user - at_start.user);
    print_known(out, "system", at_end.system - at_start.system);
    print_known(out, "mpi", in_nanoseconds(time_in_mpi()));
    if (at_start.runnable != UNKNOWN && at_end.runnable != UNKNOWN)
        print_known(out, "runnable", at_end.runnable - at_start.runnable);
    print_known(out, "memory", memory);
    print_escaped(out, "host", system.nodename);
    fputc('\n', out);
    regions_print(out);
    tally_print(out);
    bool failed = ferror(out);
    if (fclose(out) || failed) {
        free(text);
        *length = 0;
        return NULL;
    }
    return text;
}
