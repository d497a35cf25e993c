/* A site keeps a few exact sizes in each bucket, which is a quarter of a power of two. If it sends more, the bucket
 * becomes one mixed row. From COARSE_ROWS on, new items share one row per call, peer and region.
 *
 * A mixed row holds its total bytes, so the totals stay exact, and the table stops growing with the run's length.
 */
#include "rank/tables/tally.h"

#include "rank/tables/sites.h"

enum { EXACT_SIZES = 8, COARSE_ROWS = 81920, ALL_SIZES = 255, CHAINS = 1 << 16 };

static uint32_t row_chains[CHAINS];

static inline int bucket_of(int64_t bytes) {
    if (bytes < 8) return bytes;
    int shift = 61 - __builtin_clzll(bytes);
    return 4 * shift + (bytes >> shift);
}

static inline uint32_t *row_chain(const struct item *item, int bucket) {
    uint64_t names = (uint64_t)item->site << 48 | (uint64_t)item->region << 32 | (uint32_t)item->peer;
    return &row_chains[mix(mix(names, 0), bucket << 3 | item->kind) % CHAINS];
}

static inline struct row *first_of(const struct item *item, int bucket) {
    for (uint32_t place = *row_chain(item, bucket); place; place = state->row[place].chain) {
        struct row *row = &state->row[place];
        if (row->site == item->site && row->peer == item->peer && row->bucket == bucket &&
            row->region == item->region && row->kind == item->kind)
            return row;
    }
    return NULL;
}

static struct row *add_row(const struct item *item, int bucket, struct row *first, bool mixed) {
    uint32_t place = state->row_count + 1, *chain = row_chain(item, bucket);
    if (place == MOST_ROWS) return NULL;
    state->row[place] = (struct row){
        item->site, item->region, item->peer, item->kind, bucket, !first, mixed, .chain = first ? 0 : *chain,
        .next_size = first ? first->next_size : 0, .bytes = mixed ? 0 : item->bytes, .fastest = INT64_MAX};
    PUBLISH(state->row_count, place);
    PUBLISH(*(first ? &first->next_size : chain), place);
    return &state->row[place];
}

static struct row *coarse_row(struct item item) {
    state->coarse_events++;
    item.site = site_without_stack(item.site);
    struct row *row = first_of(&item, ALL_SIZES);
    return row ? row : add_row(&item, ALL_SIZES, NULL, true);
}

__attribute__((noinline)) static struct row *row_for(const struct item *item) {
    bool sized = item->kind <= BLOCKS, awaited = !sized && item->kind != FILE_IO;
    int bucket = sized ? bucket_of(item->bytes) : ALL_SIZES, sizes = 0;
    struct row *first = first_of(item, bucket), *row = first;
    for (; row && !row->mixed && row->bytes != item->bytes; sizes++)
        row = row->next_size ? &state->row[row->next_size] : NULL;
    if (!row && state->row_count < COARSE_ROWS) row = add_row(item, bucket, first, !sized || sizes == EXACT_SIZES);
    if (!row && !awaited && !(row = coarse_row(*item))) give_up();
    return row;
}

void tally(const struct item *item) {
    static struct row *last[MOST_SITES]; /* most sites do the same each time */
    if (!is_on()) return;
    struct row *row = last[item->site];
    if (!row || row->mixed || row->bytes != item->bytes || row->peer != item->peer || row->region != item->region ||
        row->kind != item->kind)
        if (!(row = last[item->site] = row_for(item))) return;
    if (row->mixed) row->bytes += item->bytes;
    row->time += item->time;
    if (item->time < row->fastest) row->fastest = item->time;
    if (item->time > row->slowest) row->slowest = item->time;
    PUBLISH(row->count, row->count + 1);
}

static bool same_runs(const struct run *a, const struct run *b) {
    for (;; a++, b++) {
        if (a->first != b->first || a->stride != b->stride || a->count != b->count || a->last != b->last) return false;
        if (a->last) return true;
    }
}

int group_number(const int *ranks, int count) {
    struct run *runs = state->run, *first = runs + state->run_count, *end = first;
    for (int i = 0; i < count; i += end++->count) {
        if (end == runs + MOST_RUNS) return -1;
        *end = (struct run){ranks[i], i + 1 < count ? ranks[i + 1] - ranks[i] : 1, 1, false};
        while (i + end->count < count && ranks[i + end->count] == end->first + end->count * end->stride) end->count++;
    }
    end[-1].last = true;
    for (struct run *known = runs; known < first; known++)
        if ((known == runs || known[-1].last) && same_runs(known, first)) return known - runs;
    PUBLISH(state->run_count, end - runs);
    return first - runs;
}
