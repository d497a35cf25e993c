/* The first keeper of a job to come owns its log, and the others recognise that by the job's key.
 *
 * No log is ever lost. If the name belongs to a job that is running, or to an earlier one of the same command, the
 * new log gets a number. A log of any other job gets its date, and makes room.
 */
#include "keeper/log/claiming.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "keeper/log/job.h"
#include "keeper/node.h"

#define STALE_LOCK (5 * SECOND)

static bool has_field(const char *line, const char *key, const char *value) {
    struct text field = {0};
    put_word(&field, key, value);
    put(&field, " ");
    bool found = strstr(line, field.data);
    clear(&field);
    return found;
}

struct head head_of(const char *path) {
    char text[512];
    read_file(text, sizeof text, "%s", path);
    struct head head = {.is_log = starts_with(text, "ipmviz-record "),
                        .is_program = starts_with(text, "\177ELF") || starts_with(text, "#!")};
    char *job = head.is_log ? strstr(text, "\njob ") : NULL;
    if (!job) return head;
    *strchrnul(job + 1, '\n') = '\0';
    head.of_this_job = has_field(job, " key=", job_key());
    head.of_this_command = *command_token() && has_field(job, " token=", command_token());
    head.finished = number_after(job, " finished=") == 1;
    head.until = number_after(job, " until=");
    head.holds = number_after(job, " holds=");
    return head;
}

static void numbered(struct text *path, const char *wanted, int number) {
    clear(path);
    put(path, "%s", wanted);
    if (number > 1) put(path, ".%d", number);
}

static bool is_running(struct head head) { return head.until >= time(NULL); }

static bool find_own(struct text *path, const char *wanted) {
    for (int number = 1; numbered(path, wanted, number), !access(path->data, F_OK); number++) {
        struct head head = head_of(path->data);
        if (head.of_this_job && is_running(head)) return true;
    }
    return false;
}

static int move_aside(const char *path, const struct stat *status, struct text *aside) {
    char date[32];
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime(&status->st_mtime));
    struct text dated = {0};
    put(&dated, "%s.%s", path, date);
    for (int number = 1; numbered(aside, dated.data, number), !access(aside->data, F_OK);) number++;
    clear(&dated);
    return rename(path, aside->data) ? errno : 0;
}

static int take_name(struct text *path, const char *wanted, int (*create)(const char *, const char *)) {
    for (int number = 1;; number++) {
        numbered(path, wanted, number);
        struct stat status;
        if (!path_status(path->data, &status)) return create(path->data, path->data);
        if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? EISDIR : ENOTSUP;
        struct head head = head_of(path->data);
        if (head.is_program) return ETXTBSY;
        if (head.of_this_command || is_running(head) || access(path->data, R_OK)) continue;
        if (!head.is_log) return create(path->data, path->data);
        struct text aside = {0};
        int error = move_aside(path->data, &status, &aside);
        if (!error && (error = create(path->data, aside.data))) rename(aside.data, path->data);
        clear(&aside);
        return error;
    }
}

static bool is_stale(const char *lock) {
    static struct stat seen;
    static int64_t since;
    struct stat status;
    if (!path_status(lock, &status)) return false;
    if (status.st_ino != seen.st_ino || memcmp(&status.st_mtim, &seen.st_mtim, sizeof seen.st_mtim))
        seen = status, since = nanoseconds(CLOCK_MONOTONIC);
    return nanoseconds(CLOCK_MONOTONIC) - since > STALE_LOCK;
}

int claim_log(struct claim *claim, int (*create)(const char *path, const char *like)) {
    struct text wanted = wanted_path(), lock = {0};
    if (!wanted.data) return EACCES;
    const char *name = base_name(wanted.data);
    put(&lock, "%.*s.ipmviz-%016" PRIx64 ".lock", (int)(name - wanted.data), wanted.data, mix_text(HASH_START, name));
    int error = 0;
    claim->owned = false;
    while (!error && !claim->owned && !find_own(&claim->path, wanted.data)) {
        int file = open(lock.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file >= 0) {
            close(file);
            if (!find_own(&claim->path, wanted.data))
                claim->owned = !(error = take_name(&claim->path, wanted.data, create));
            unlink(lock.data);
        } else if (errno != EEXIST || (is_stale(lock.data) && unlink(lock.data) && errno != ENOENT)) {
            error = errno;
        } else {
            pause_for(10 * MILLISECOND);
        }
    }
    if (error) numbered(&claim->path, wanted.data, 1);
    clear(&wanted);
    clear(&lock);
    return error;
}
