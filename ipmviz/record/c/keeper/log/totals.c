/* A rank's regions, rows and totals. */
#include "keeper/log/tables.h"

static int64_t recorded_until(const struct state *state, int64_t end) {
    return (state->off_since ? smaller(state->off_since, end) : end) - state->off;
}

/* `number` gets each region's number in the log. One that is not real has that of the region around it. */
static void put_regions(struct text *table, const struct state *state, int64_t end, int64_t mpi, int *number) {
    int count = smaller(OBSERVE(state->region_count), MOST_REGIONS), listed = 0;
    for (int id = 1; id <= count; id++) {
        struct region region = state->region[id];
        int parent = number[id] = region.parent > 0 && region.parent < id ? number[region.parent] : 0;
        if (!region.real) continue;
        number[id] = ++listed;
        if (region.open) {
            region.wall += recorded_until(state, end) - region.wall_at_entry;
            region.mpi += mpi - region.mpi_at_entry;
        }
        put(table, "%d %d" D D, state->rank, parent, in_nanoseconds(region.wall), in_nanoseconds(region.mpi));
        region.label[LABEL_BYTES - 1] = '\0';
        put_word(table, " ", region.label);
        put(table, "\n");
    }
}

static int group_in_block(struct block *block, const struct state *state, int first) {
    struct text key = {0};
    const struct run *start = &state->run[first % MOST_RUNS], *last = start;
    while (!last->last && last < state->run + MOST_RUNS - 1) last++;
    for (const struct run *run = start; run <= last; run++) put(&key, "%d %d %d,", run->first, run->stride, run->count);
    int count = block->groups.count, number = number_of(&block->groups, key.data);
    for (const struct run *run = start; number == count && run <= last; run++)
        put(&block->table[GROUPS], "%d %d %d %d\n", number, run->first, run->stride, run->count);
    clear(&key);
    return number;
}

static struct row read_row(const struct state *state, uint32_t place) {
    struct row row = state->row[place % MOST_ROWS];
    if (!row.mixed) row.bytes *= row.count;
    return row;
}

static bool put_row(struct block *block, struct rank *rank, const struct row *row, const int *region) {
    static const char *const kinds[] = {"call", "sent", "fetched", "received", "blocks", "wait-send", "wait-receive",
        "io"};
    if (row->count <= 0) return false;
    int peer = row->kind == BLOCKS ? group_in_block(block, rank->state, row->peer) : row->peer;
    put(&block->table[ROWS], "%d %s %d %d %d" D D D D D "\n", rank->state->rank, kinds[row->kind % COUNT_OF(kinds)],
        node_site(rank, row->site), peer, region[row->region % (MOST_REGIONS + 1)], row->count, row->bytes,
        in_nanoseconds(row->time), in_nanoseconds(smaller(row->fastest, row->slowest)), in_nanoseconds(row->slowest));
    return true;
}

/* A bucket that has had too many sizes is one row. Its mixed row is the second of its list. */
static int put_bucket(struct block *block, struct rank *rank, uint32_t first, const int *region) {
    struct row sum = read_row(rank->state, first);
    bool mixed = sum.next_size && read_row(rank->state, sum.next_size).mixed;
    int rows = 0, sizes = 0;
    for (uint32_t next = sum.next_size; next && sizes < 64; sizes++) {
        struct row row = read_row(rank->state, next);
        next = row.next_size;
        if (!mixed) rows += put_row(block, rank, &row, region);
        if (!mixed || !row.count) continue;
        sum.count += row.count;
        sum.bytes += row.bytes;
        sum.time += row.time;
        sum.fastest = smaller(sum.fastest, row.fastest);
        sum.slowest = larger(sum.slowest, row.slowest);
    }
    return rows + put_row(block, rank, &sum, region);
}

static int64_t used(int64_t total, int64_t unrecorded) { return total < 0 ? -1 : larger(total - unrecorded, 0); }

void put_totals(struct block *block, struct rank *rank) {
    static const char *const phases[] = {"running", "running", "finished", "aborted", "crashed", "killed"};
    const struct state *state = rank->state;
    enum phase phase = phase_of(rank);
    uint32_t row_count = state->incomplete ? 0 : smaller(OBSERVE(state->row_count), MOST_ROWS - 1);
    int64_t mpi = OBSERVE(state->mpi), end = end_of(rank, block->now), helpers = 0, io = 0, read = 0, written = 0;
    for (int i = 0; i < thread_count(rank); i++) {
        struct thread thread = thread_of(rank, i);
        int64_t in_call = thread.in_call && !state->off_since ? larger(end - thread.entered, 0) : 0;
        if (i) helpers += thread.mpi + in_call;
        if (!i) mpi += in_call, io = thread.io + (thread.io_since ? larger(end - thread.io_since, 0) : 0);
        read += thread.bytes_read;
        written += thread.bytes_written;
    }
    int64_t wall = recorded_until(state, end) - state->started;
    mpi = smaller(mpi, wall);

    int region[MOST_REGIONS + 1] = {0}, rows = 0;
    put_regions(&block->table[REGIONS], state, end, mpi, region);
    for (uint32_t place = 1; place <= row_count; place++)
        if (state->row[place].first) rows += put_bucket(block, rank, place, region);

    struct usage usage = phase == FINISHED ? state->usage_at_end : state->off_since ? state->usage_at_off : rank->usage;
    int code = phase == KILLED ? 0 : OBSERVE(state->phase) == RUNNING ? state->handled_signal : state->code;
    put(&block->table[TASKS], "%d %d %s %d %d" D D D D D D D D D D D D " %d" D D "\n", state->rank, rows,
        phases[phase % COUNT_OF(phases)], phase == RUNNING ? 0 : code, node_site(rank, state->last_site),
        since_origin(state->started), since_origin(end), in_nanoseconds(wall), used(usage.user, state->unrecorded.user),
        used(usage.system, state->unrecorded.system), used(usage.runnable, state->unrecorded.runnable),
        phase == FINISHED ? usage.memory : rank->usage.memory, in_nanoseconds(mpi),
        in_nanoseconds(smaller(smaller(rank->delegated, helpers), wall - mpi)), in_nanoseconds(io), read, written,
        !state->incomplete, state->coarse_events, state->dropped_regions);
}
