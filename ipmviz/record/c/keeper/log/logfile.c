#include "keeper/log/logfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keeper/log/block.h"
#include "keeper/log/claiming.h"
#include "keeper/log/job.h"
#include "keeper/node.h"

#define END "# end\n"
enum { FORMAT = 2, GRACE_SECONDS = 10 };

static struct claim claim;
static bool claimed;
static int error;
static struct text block, own_part;
static long next_due; /* in Unix time */

/* What the next file is to hold besides this node's block. */
static struct contents {
    long until;
    int holds, running, count;
    bool finished;
    char **part;
} contents;

bool owns_log(void) { return claimed && claim.owned; }

static void beside_log(struct text *path, const char *name) {
    put(path, "%.*s%s", (int)(base_name(claim.path.data) - claim.path.data), claim.path.data, name);
}

static void only_this_node(long until) {
    while (contents.count) free(contents.part[--contents.count]);
    contents = (struct contents){until, node.count, .finished = true, .part = contents.part};
    FOR_RANKS(rank) contents.finished &= phase_of(rank) == FINISHED;
}

static bool is_complete(void) { return contents.holds >= node.rank[0]->state->ranks; }

static void put_block(FILE *out, const char *text, size_t length) {
    const char *positions = contents.finished && is_complete() ? strstr(text, FIRST_POSITION_TABLE) : NULL;
    fwrite(text, 1, positions ? (size_t)(positions + 1 - text) : length, out);
}

static bool put_part(FILE *out, const char *path) {
    struct text part = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    put_file(&part, file);
    close(file);
    const char *start = strstr(part.data, "\n# node ");
    bool whole = start && !strcmp(part.data + part.length - strlen(END), END);
    if (whole) put_block(out, start + 1, strlen(start + 1) - strlen(END));
    clear(&part);
    return whole;
}

/* A file that replaces one gets its mode and its group, and is at no time open to more users than that was. */
static FILE *create_aside(const char *aside, const char *like) {
    struct stat old;
    bool replaces = path_status(like, &old);
    int file = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (file < 0) return NULL;
    if (replaces) fchmod(file, old.st_mode & (fchown(file, -1, old.st_gid) ? 0606 : 0666));
    return fdopen(file, "w");
}

static int write_file(const char *path, const char *like) {
    struct text aside = {0}, head = {0};
    put(&aside, "%.*s.ipmviz-%s-%d.new", (int)(base_name(path) - path), path, job_key(), node.rank[0]->state->rank);
    put(&head, "ipmviz-record %d\njob key=%s", FORMAT, job_key());
    put_word(&head, " token=", command_token());
    put(&head, " ranks=%d holds=%d finished=%d until=%ld\n", node.rank[0]->state->ranks, contents.holds,
        contents.finished, contents.until);
    FILE *out = create_aside(aside.data, like);
    int failure = out ? 0 : errno;
    if (out) {
        fputs(head.data, out);
        put_block(out, block.data, block.length);
        for (int i = 0; i < contents.count; i++)
            if (!put_part(out, contents.part[i])) failure = EIO;
        fputs(END, out);
        /* Parts are deleted next, so their copy must be safe first. */
        if (fflush(out) || ferror(out) || (contents.count && fsync(fileno(out)) && errno != EINVAL)) failure = errno;
        if (fclose(out) && !failure) failure = errno;
        if (!failure && rename(aside.data, path)) failure = errno;
        if (failure) unlink(aside.data);
    }
    clear(&aside);
    clear(&head);
    return failure;
}

/* Another job may have taken the name, if this one was suspended for long. */
static int write_own_file(void) {
    if (owns_log() && !access(claim.path.data, F_OK) && !head_of(claim.path.data).of_this_job) claimed = false;
    if (owns_log()) return write_file(claim.path.data, claim.path.data);
    if (!claimed) {
        long until = contents.until;
        if (!until && !is_complete()) contents.until = next_due; /* other nodes may still come */
        int failure = claim_log(&claim, write_file);
        claimed = !failure;
        contents.until = until;
        if (failure || claim.owned) return failure;
    }
    if (!own_part.data) {
        beside_log(&own_part, ".ipmviz-");
        put(&own_part, "%s-%d.part", job_key(), node.rank[0]->state->rank);
    }
    return write_file(own_part.data, claim.path.data);
}

bool save_log(bool settled, int64_t pause) {
    next_due = time(NULL) + 2 * pause / SECOND + GRACE_SECONDS;
    long until = settled ? 0 : next_due;
    clear(&block);
    block = node_block(until);
    only_this_node(until);
    if (settled && owns_log() && !is_complete()) contents.until = next_due;
    error = write_own_file();
    return settled && is_complete();
}

enum others other_nodes(void) {
    struct text folder = {0}, start = {0};
    beside_log(&folder, "");
    put(&start, ".ipmviz-%s-", job_key());
    only_this_node(0);
    DIR *files = opendir(folder.data);
    for (struct dirent *file; files && (file = readdir(files));) {
        if (!starts_with(file->d_name, start.data) || !strstr(file->d_name, ".part")) continue;
        struct text path = {0};
        beside_log(&path, file->d_name);
        struct head head = head_of(path.data);
        if (!head.of_this_job || head.until) {
            contents.running += head.until >= time(NULL);
            clear(&path);
            continue;
        }
        contents.holds += head.holds;
        contents.finished &= head.finished;
        contents.part = resize(contents.part, (contents.count + 1) * sizeof(char *));
        contents.part[contents.count++] = path.data;
    }
    if (files) closedir(files);
    clear(&folder);
    clear(&start);
    return is_complete() ? ALL_THERE : contents.running ? SOME_RUNNING : SOME_UNSEEN;
}

/* With the parts that other_nodes has just found. */
bool close_log(void) {
    error = write_own_file();
    for (int i = 0; !error && i < contents.count; i++) unlink(contents.part[i]);
    return true;
}

void tell_outcome(struct state *state) {
    static bool told;
    if (told || !claim.path.data || spool()) return;
    told = true;
    state->message_is_failure = error;
    if (error && (owns_log() || node.rank[0]->state->rank == 0))
        snprintf(state->message, sizeof state->message,
                 "ipmviz: The log cannot be written to %s (%s); name another place with -o.\n", claim.path.data,
                 error == ETXTBSY ? "it is a program" : strerror(error));
    else if (!error && owns_log() && !*command_token())
        snprintf(state->message, sizeof state->message, "ipmviz: Wrote %s\n", claim.path.data);
}
