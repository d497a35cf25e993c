#include "keeper/log/block.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "keeper/code/frames.h"
#include "keeper/code/modules.h"
#include "keeper/log/job.h"
#include "keeper/log/tables.h"

static const char *const headings[TABLES][2] = {
    {"frames", "frame function file line module offset"},
    {"sites", "call helper stack"},
    {"groups", "group first stride count"},
    {"regions", "rank parent wall mpi label"},
    {"tasks",
        "rank rows state code site start end wall user system runnable memory mpi delegated io read written whole "
              "coarse dropped"},
    {"rows", "rank kind site peer region count bytes total fastest slowest"},
    {"flow", "rank from to count work io mpi"},
    {"axis", "rank slice from to count work io mpi"},
    {"events", "rank window site start span kind peer tag comm number stage bytes"},
    {"threads", "rank thread role span cpu runnable busy mpi io core cores"},
    {"now", "rank thread doing site since kind peer tag comm number"},
    {"channels", "rank peer class tag comm sent received"},
    {"communicators", "rank comm size place collectives site"},
};

static void put_head(struct text *text, const struct block *block, long until) {
    const struct rank *first = node.rank[0];
    struct utsname system;
    uname(&system);
    put_word(text, "# node host=", system.nodename);
    put(text, " origin=%" PRId64 " start=%" PRId64 " end=%" PRId64 " slices=%d until=%ld", node.origin_unix,
        since_origin(block->start), since_origin(block->end), block->slices, until);
    cpu_set_t cores; /* the keeper has asked for all, and got those that the job may use */
    put(text, " cores=%d", sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 0);
    put_word(text, " user=", user_name());
    put_word(text, " id=", job_id());
    put_word(text, " step=", getenv("SLURM_STEP_ID"));
    if (getenv("SLURM_ARRAY_JOB_ID") && getenv("SLURM_ARRAY_TASK_ID"))
        put(text, " array_task=%" PRId64 "_%" PRId64, number_at(getenv("SLURM_ARRAY_JOB_ID")),
            number_at(getenv("SLURM_ARRAY_TASK_ID")));
    put_word(text, " machine=", system.machine);
    put_word(text, " executable=", first->program->path);
    put_word(text, " build=", identity_of(first->program));
    put_word(text, " mpi=", first->state->mpi_version);
    put_word(text, " libraries=", first->state->libraries);
    put_word(text, " command=", first->command);
    put(text, "\n");
}

static size_t lines_in(const struct text *text) {
    size_t lines = 0;
    for (const char *at = text->data; at && (at = strchr(at, '\n')); at++) lines++;
    return lines;
}

struct text node_block(long until) {
    struct block block = {.now = ticks(), .start = INT64_MAX, .slices = slices_for(node.rank[0]->state->ranks)};
    FOR_RANKS(rank) {
        block.start = smaller(block.start, rank->state->started);
        block.end = larger(block.end, end_of(rank, block.now));
    }
    FOR_RANKS(rank) {
        put_totals(&block, rank);
        put_flow(&block, rank);
        put_axis(&block, rank);
        put_threads(&block, rank);
        put_position(&block, rank);
    }
    put_events(&block);
    put_sites(&block.table[SITES]);
    put_frames(&block.table[FRAMES]);
    forget_numbers(&block.groups);

    struct text text = {0};
    put_head(&text, &block, until);
    for (int i = 0; i < TABLES; i++) {
        struct text *table = &block.table[i];
        put(&text, "# %s %zu %s\n%s", headings[i][0], lines_in(table), headings[i][1], table->data ? table->data : "");
        clear(table);
    }
    return text;
}
