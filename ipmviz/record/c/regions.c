/* Regions, as IPM takes them: MPI_Pcontrol(1, "label") enters one, and MPI_Pcontrol(-1, "label") leaves the
 * innermost. They belong to the process, not to a thread. Region 0 is the time outside all others.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "recorder.h"

enum { MOST_REGIONS = 1024, DEEPEST = 32, LABEL_BYTES = 128, PAGE = 4096 };

static struct region {
    char label[LABEL_BYTES];
    int parent, depth, first_child, sibling;
    int64_t wall, mpi;
} regions[MOST_REGIONS + 1];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int count, current, channel[2] = {-1, -1};
static int64_t dropped, dropped_and_open;

void regions_start(void) {
    if (pipe2(channel, O_CLOEXEC | O_NONBLOCK)) tally_give_up();
}

int current_region(void) { return __atomic_load_n(&current, __ATOMIC_RELAXED); }
int64_t regions_dropped(void) { return dropped; }

/* Printable UTF-8, which stray memory seldom is. A label that was cut short may end inside a character. */
static bool is_text(const unsigned char *text, size_t length) {
    int owed = 0; /* bytes of the current character */
    for (const unsigned char *c = text; *c; c++) {
        bool continues = *c >= 0x80 && *c < 0xC0, control = (*c < ' ' && *c != '\t' && *c != '\n') || *c == 0x7F;
        if (control || *c > 0xF4 || continues != (owed > 0)) return false;
        owed = continues ? owed - 1 : (*c >= 0xC0) + (*c >= 0xE0) + (*c >= 0xF0);
    }
    return !owed || length == LABEL_BYTES - 1;
}

/* The standard MPI_Pcontrol takes no label, so `text` may point anywhere. Copying it through a pipe makes the
 * kernel report a bad address, where reading it would crash the job. */
static bool read_label(char label[LABEL_BYTES], const char *text, word fortran_length) {
    size_t wanted = fortran_length && fortran_length < LABEL_BYTES ? fortran_length : LABEL_BYTES - 1, have = 0;
    memset(label, 0, LABEL_BYTES);
    while (have < wanted && strlen(label) == have) {
        word from = (word)text + have, piece = PAGE - from % PAGE;
        long copied = syscall(SYS_write, channel[1], from, piece < wanted - have ? piece : wanted - have);
        if (copied <= 0 || read(channel[0], label + have, copied) != copied) return false;
        have += copied;
    }
    size_t length = strlen(label);
    while (length && label[length - 1] == ' ') label[--length] = '\0';
    return length && is_text((unsigned char *)label, length);
}

static void enter(const char *label) {
    int id = regions[current].first_child;
    while (id && strcmp(regions[id].label, label)) id = regions[id].sibling;
    if (dropped_and_open || (!id && (count == MOST_REGIONS || regions[current].depth == DEEPEST))) {
        dropped++;
        dropped_and_open++;
        return;
    }
    if (!id) {
        id = ++count;
        regions[id] = (struct region){
            .parent = current, .depth = regions[current].depth + 1, .sibling = regions[current].first_child};
        strcpy(regions[id].label, label);
        regions[current].first_child = id;
    }
    regions[id].wall -= ticks();
    regions[id].mpi -= time_in_mpi();
    __atomic_store_n(&current, id, __ATOMIC_RELAXED);
}

static void leave(void) {
    if (dropped_and_open) {
        dropped_and_open--;
    } else if (current) {
        regions[current].mpi += time_in_mpi();
        regions[current].wall += ticks();
        __atomic_store_n(&current, regions[current].parent, __ATOMIC_RELAXED);
    }
}

void regions_control(int level, const char *first, const char *second, word length) {
    char label[LABEL_BYTES];
    pthread_mutex_lock(&lock);
    if (level == -1) {
        leave();
    } else if (read_label(label, first, length)) {
        if (level == 1) enter(label);
        else if (!strcmp(label, "exit")) leave();
        else if (!strcmp(label, "enter") && read_label(label, second, 0)) enter(label);
    }
    pthread_mutex_unlock(&lock);
}

/* Ends the regions that the program left open, and gives the number of all regions. */
int regions_close(void) {
    dropped_and_open = 0;
    while (current) leave();
    return count;
}

void regions_print(FILE *out) {
    for (int id = 1; id <= count; id++) {
        fprintf(out, "region parent=%d wall=%" PRId64 " mpi=%" PRId64, regions[id].parent,
                in_nanoseconds(regions[id].wall), in_nanoseconds(regions[id].mpi));
        print_escaped(out, "label", regions[id].label);
        fputc('\n', out);
    }
}
