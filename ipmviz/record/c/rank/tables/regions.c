/* The standard's MPI_Pcontrol(0) and (1) switch recording off and on. IPM's MPI_Pcontrol(1, "label") enters a region,
 * and (-1, "label") leaves the innermost. Regions belong to the process, and region 0 is the time outside all others.
 *
 * A function cannot see how many arguments it got, and a leftover register may well point to text. So a region is
 * real only once the program has left it, or if the program has left some other one and no switch went with this
 * one. The keeper counts the rest towards the region around them.
 */
#include "rank/tables/regions.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rank/tables/flow.h"
#include "rank/tables/stacks.h"

enum { DEEPEST = 32, PAGE = 4096 };

int current_region;

static struct { int depth, first_child, sibling; bool switched_on, switched_off; } tree[MOST_REGIONS + 1];
static int64_t dropped, dropped_and_open;
static bool uses_regions;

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
    static int channel[2] = {-1, -1};
    if (channel[0] < 0 && pipe2(channel, O_CLOEXEC | O_NONBLOCK)) return false;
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

static int64_t recorded_ticks(void) { return (is_on() ? ticks() : state->off_since) - state->off; }

static bool may_be_a_switch(int id) { return tree[id].switched_on || tree[id].switched_off; }

static void enter(const char *label, bool switched_on) {
    int id = tree[current_region].first_child;
    while (id && strcmp(state->region[id].label, label)) id = tree[id].sibling;
    if (dropped_and_open || (!id && (state->region_count == MOST_REGIONS || tree[current_region].depth == DEEPEST))) {
        dropped += !switched_on;
        dropped_and_open += !switched_on;
        return;
    }
    if (!id) {
        id = state->region_count + 1;
        strcpy(state->region[id].label, label);
        state->region[id].parent = current_region;
        tree[id].depth = tree[current_region].depth + 1;
        tree[id].sibling = tree[current_region].first_child;
        tree[current_region].first_child = id;
        PUBLISH(state->region_count, id);
    }
    struct region *region = &state->region[current_region = id];
    tree[id].switched_on = switched_on;
    region->real |= uses_regions && !may_be_a_switch(id);
    region->wall_at_entry = recorded_ticks();
    region->mpi_at_entry = state->mpi;
    PUBLISH(region->open, true);
}

static void close_innermost(void) {
    struct region *region = &state->region[current_region];
    PUBLISH(region->open, false);
    region->wall += recorded_ticks() - region->wall_at_entry;
    region->mpi += state->mpi - region->mpi_at_entry;
    current_region = region->parent;
}

static bool is_doubtful(int id) { return tree[id].switched_on && !state->region[id].real; }

static void leave(const char *label) {
    uses_regions = true;
    state->dropped_regions = dropped;
    if (dropped_and_open) {
        dropped_and_open--;
        return;
    }
    if (is_doubtful(current_region) && strcmp(state->region[current_region].label, label)) close_innermost();
    if (!current_region) return;
    state->region[current_region].real = true;
    for (int id = current_region; id; id = state->region[id].parent) state->region[id].real |= !may_be_a_switch(id);
    close_innermost();
}

/* The switch is a step of the flow, so that no stretch spans the time in between. */
static void switch_to(bool on, struct origin origin) {
    struct thread *thread = this_thread();
    enter_call(thread, site_of(NAME_MPI_Pcontrol, origin));
    leave_call(thread, thread->entered);
    struct usage usage = own_usage();
    if (on) {
        state->unrecorded.user += usage.user - state->usage_at_off.user;
        state->unrecorded.system += usage.system - state->usage_at_off.system;
        state->unrecorded.runnable += usage.runnable - state->usage_at_off.runnable;
        state->off += thread->entered - state->off_since;
    }
    state->usage_at_off = usage;
    state->off_since = on ? 0 : thread->entered;
}

void control(int level, const char *first, const char *second, word length, struct origin origin) {
    char label[LABEL_BYTES];
    bool labelled = read_label(label, first, length), was_on = is_on();
    if (level == -1) {
        leave(labelled ? label : "");
    } else if (level == 1) {
        if (!was_on) switch_to(true, origin);
        if (labelled) enter(label, !was_on);
    } else if (labelled && !strcmp(label, "exit")) {
        leave("");
    } else if (labelled && !strcmp(label, "enter") && read_label(label, second, 0)) {
        uses_regions = true;
        enter(label, false);
    } else if (level == 0 && was_on) {
        tree[current_region].switched_off = true;
        if (is_doubtful(current_region)) close_innermost();
        switch_to(false, origin);
    }
}
