#include "common/system.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int64_t nanoseconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

void pause_for(int64_t span) { nanosleep(&(struct timespec){span / SECOND, span % SECOND}, NULL); }

uint64_t mix_text(uint64_t hash, const char *text) {
    for (; text && *text; text++) hash = mix(hash, (unsigned char)*text);
    return mix(hash, 0);
}

size_t read_file(char *text, size_t room, const char *path, ...) {
    char name[PATH_MAX];
    va_list values;
    va_start(values, path);
    vsnprintf(name, sizeof name, path, values);
    va_end(values);
    int file = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    size_t length = 0;
    for (ssize_t got; file >= 0 && (got = read(file, text + length, room - 1 - length)) > 0;) length += got;
    if (file >= 0) close(file);
    text[length] = '\0';
    return length;
}

bool path_status(const char *path, struct stat *status) { return !syscall(SYS_newfstatat, AT_FDCWD, path, status, 0); }
bool file_status(int file, struct stat *status) { return !syscall(SYS_fstat, file, status); }

bool starts_with(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

int64_t number_at(const char *text) {
    if (text) text += strspn(text, " \t");
    if (!text || *text < '0' || *text > '9') return -1;
    uint64_t number = 0;
    while (*text >= '0' && *text <= '9') number = 10 * number + (*text++ - '0');
    return number & INT64_MAX;
}

int64_t number_after(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? number_at(found + strlen(key)) : -1;
}

const char *skip_words(const char *text, int words) {
    while (text && words--)
        if ((text = strchr(text, ' '))) text++;
    return text;
}

const char *spool(void) {
    return getenv(LOG_VARIABLE) || getenv(NOTE_VARIABLE) || getenv(WRAPPED_VARIABLE) ? NULL : getenv(SPOOL_VARIABLE);
}

const char *slurm_job(void) {
    return getenv(getenv("SLURM_JOB_ID_HET_GROUP_0") ? "SLURM_JOB_ID_HET_GROUP_0" : "SLURM_JOB_ID");
}

bool is_first_rank(void) {
    const char *names[] = {"PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (getenv(names[i])) return number_at(getenv(names[i])) == 0;
    return true;
}

void note_explained(void) {
    const char *note = getenv(NOTE_VARIABLE);
    int file = note ? open(note, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file >= 0) close(file);
}

void decline(const char *cause, ...) {
    if (!is_first_rank() || spool()) return;
    char text[2 * PATH_MAX];
    va_list values;
    va_start(values, cause);
    vsnprintf(text, sizeof text, cause, values);
    va_end(values);
    dprintf(STDERR_FILENO, "ipmviz: No log was written: %s\n", text);
    note_explained();
}
