/* The rank's table: one row for all events with the same kind, call, peer, region and size.
 *
 * Once EXACT_ROWS are in use, new sizes share a row per power of two, and from COARSE_ROWS on they share a single
 * row. A row holds its total bytes, so the totals stay exact, and the table stops growing with the run's length.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "recorder.h"

enum { FIRST_SLOTS = 256, EXACT_ROWS = 65536, COARSE_ROWS = 81920 };
enum { ALL_SIZES = -100 }; /* sizes from -1 to -65 stand for the powers of two */

struct row {
    int64_t size;
    int32_t peer;
    uint16_t region, call;
    enum row_kind kind;
    int64_t count, bytes, time, fastest, slowest;
};

static bool lock;
static struct row *table;
static size_t slots, used;
static int64_t merged;
static bool gave_up;

/* The row with this key, or else the free slot for it. */
static inline struct row *find(const struct row *key) {
    uint64_t names = (uint64_t)(uint32_t)key->peer << 32 | (uint64_t)key->region << 16 | key->call << 2 | key->kind;
    uint64_t hash = (names * UINT64_C(0x9E3779B97F4A7C15) + (uint64_t)key->size) * UINT64_C(0xD6E8FEB86659FD93);
    for (size_t slot = hash >> (64 - __builtin_ctzll(slots));; slot = (slot + 1) & (slots - 1)) {
        struct row *row = &table[slot];
        if (!row->count || (row->size == key->size && row->peer == key->peer && row->call == key->call &&
                            row->region == key->region && row->kind == key->kind))
            return row;
    }
}

static bool grow(void) {
    size_t old_slots = slots, wanted = slots ? 2 * slots : FIRST_SLOTS;
    struct row *old = table, *larger = calloc(wanted, sizeof *larger);
    if (!larger) return false;
    table = larger;
    slots = wanted;
    for (size_t slot = 0; slot < old_slots; slot++)
        if (old[slot].count) *find(&old[slot]) = old[slot];
    free(old);
    return true;
}

static void add(const struct event *event) {
    struct row key = {.size = event->bytes, .peer = event->peer, .region = event->region, .call = event->call,
                      .kind = event->kind, .fastest = INT64_MAX};
    struct row *row = find(&key);
    if (!row->count && used >= EXACT_ROWS) {
        merged++;
        key.size = event->bytes ? __builtin_clzll(event->bytes) - 65 : -1;
        row = find(&key);
    }
    if (!row->count && used >= COARSE_ROWS) {
        key.size = ALL_SIZES;
        row = find(&key);
    }
    if (!row->count) {
        *row = key;
        used++;
    }
    row->count++;
    row->bytes += event->bytes;
    row->time += event->time;
    if (event->time < row->fastest) row->fastest = event->time;
    if (event->time > row->slowest) row->slowest = event->time;
}

void tally(const struct event *event) {
    take(&lock);
    if (used < slots / 4 * 3 || (tally_is_whole() && grow()))
        add(event);
    else
        tally_give_up();
    give(&lock);
}

/* Memory ran out, so some event is lost. The log then has no rows for this rank, instead of wrong ones. */
void tally_give_up(void) { __atomic_store_n(&gave_up, true, __ATOMIC_RELAXED); }
bool tally_is_whole(void) { return !__atomic_load_n(&gave_up, __ATOMIC_RELAXED); }
int64_t tally_merged(void) { return merged; }
size_t tally_rows(void) { return tally_is_whole() ? used : 0; }

void tally_print(FILE *out) {
    static const char *const kinds[] = {"call", "sent", "fetched", "received"};
    for (size_t slot = 0; slot < slots && tally_is_whole(); slot++) {
        const struct row *row = &table[slot];
        if (row->count)
            fprintf(out, "%s %s %d %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
                    kinds[row->kind], call_name(row->call), row->peer, row->region, row->count, row->bytes,
                    in_nanoseconds(row->time), in_nanoseconds(row->fastest), in_nanoseconds(row->slowest));
    }
}
