#include "keeper/code/frames.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "keeper/code/first_files.h"
#include "keeper/code/modules.h"

static struct known {
    struct module *module;
    uint64_t address, offset;
    enum { UNASKED, ASKED, DONE } lines;
    struct text rows; /* one per function that was inlined here, innermost first */
} *frames;
static struct numbering numbering;
static int unasked;

static struct {
    int pid, output;
    int64_t started, next_start;
} resolver;

static void put_row(int number, const char *function, const char *file, int64_t line) {
    struct known *frame = &frames[number];
    put(&frame->rows, "%d", number);
    put_word(&frame->rows, " ", function);
    put_word(&frame->rows, " ", file);
    put(&frame->rows, " %" PRId64, line);
    put_word(&frame->rows, " ", frame->module ? base_name(frame->module->path) : "");
    put(&frame->rows, " %" PRIu64 "\n", frame->offset);
}

int node_frame(const struct rank *rank, int place) {
    const struct frame *frame = &rank->state->frame[place % MOST_FRAMES];
    const char *file = rank->state->text + frame->file % TEXT_BYTES;
    const char *function = rank->state->text + frame->function % TEXT_BYTES;
    char key[2 * PATH_MAX];
    snprintf(key, sizeof key, "%" PRIx64 " %d %s %s", frame->address, frame->line, function,
             *file ? file : rank->program->path);
    int count = numbering.count, number = number_of(&numbering, key);
    if (number < count) return number;

    frames = resize(frames, numbering.count * sizeof *frames);
    struct known *known = memset(&frames[number], 0, sizeof *known);
    known->lines = DONE;
    if (frame->line) {
        put_row(number, function, file, frame->line);
        return number;
    }
    known->module = *file ? library_at(rank->pid, file) : rank->program;
    known->address = frame->address;
    char *name = function_at(known->module, frame->address, &known->offset);
    put_row(number, name, "", 0);
    free(name);
    if (known->module->has_lines) known->lines = UNASKED, unasked++;
    return number;
}

void put_frames(struct text *table) {
    for (int i = 0; i < numbering.count; i++) put(table, "%s", frames[i].rows.data);
}

static void start_resolver(void) {
    enum { MODULE = 3 };
    int input = syscall(SYS_memfd_create, "addresses", 0);
    resolver.output = syscall(SYS_memfd_create, "lines", 0);
    struct module *module = NULL;
    for (struct known *frame = frames; frame < frames + numbering.count; frame++) {
        if (frame->lines != UNASKED || (module && frame->module != module)) continue;
        module = frame->module;
        dprintf(input, "%" PRIx64 "\n", frame->address);
        frame->lines = ASKED;
        unasked--;
    }
    lseek(input, 0, SEEK_SET);
    resolver.started = nanoseconds(CLOCK_MONOTONIC);
    if (!(resolver.pid = fork())) {
        unsetenv("DEBUGINFOD_URLS");
        if (dup2(input, STDIN_FILENO) >= 0 && dup2(resolver.output, STDOUT_FILENO) >= 0 &&
            dup2(module->file, MODULE) >= 0 && !fcntl(MODULE, F_SETFD, 0))
            execlp("addr2line", "addr2line", "-a", "-f", "-i", "-C", "-e", "/proc/self/fd/3", (char *)NULL);
        _exit(1);
    }
    close(input);
}

/* After each address come pairs of lines: a function, and then its file, a colon, its line and perhaps a remark. */
static void read_lines(char *output) {
    int number = -1;
    bool replaced = false;
    for (char *function, *place; (function = strsep(&output, "\n"));) {
        if (starts_with(function, "0x")) {
            while (++number < numbering.count && frames[number].lines != ASKED) {}
            replaced = false;
            continue;
        }
        char *colon = (place = strsep(&output, "\n")) ? strrchr(place, ':') : NULL;
        if (!colon || number < 0 || number >= numbering.count || *place == '?' || number_at(colon + 1) <= 0) continue;
        *colon = '\0';
        const char *file = replaced ? NULL : first_file_at(frames[number].module, frames[number].address);
        if (!file || !strcmp(base_name(file), base_name(place))) file = place;
        if (!replaced) clear(&frames[number].rows);
        replaced = true;
        drop_parameters(function);
        put_row(number, *function == '?' ? "" : function, file, number_at(colon + 1));
    }
}

static void collect(void) {
    if (!resolver.pid || (resolver.pid > 0 && !waitpid(resolver.pid, NULL, WNOHANG))) return;
    struct text output = {0};
    put_file(&output, resolver.output);
    close(resolver.output);
    read_lines(output.data);
    clear(&output);
    for (int i = 0; i < numbering.count; i++)
        if (frames[i].lines == ASKED) frames[i].lines = DONE;
    int64_t now = nanoseconds(CLOCK_MONOTONIC);
    resolver.pid = 0;
    resolver.next_start = now + 4 * (now - resolver.started); /* to leave the cores to the ranks */
}

bool lines_are_missing(void) { return unasked || resolver.pid; }

void advance_lines(void) {
    collect();
    if (unasked && !resolver.pid && nanoseconds(CLOCK_MONOTONIC) >= resolver.next_start) start_resolver();
}

void finish_lines(int64_t nanoseconds_at_most) {
    int64_t until = nanoseconds(CLOCK_MONOTONIC) + nanoseconds_at_most;
    for (; collect(), lines_are_missing() && nanoseconds(CLOCK_MONOTONIC) < until; pause_for(MILLISECOND))
        if (!resolver.pid) start_resolver();
}
