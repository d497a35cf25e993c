#include "keeper/code/sites.h"

#include "keeper/code/frames.h"

static const char *const names[] = {
#define ENTRY(...)
#define FIRST(name) "MPI_" #name,
#include "common/calls.h"
#define TEXT(name) #name,
    OTHER_NAMES(TEXT)};

static struct numbering numbering;
static struct text rows;

int node_site(struct rank *rank, int place) {
    if (place < 0) return -1;
    int *known = &rank->site[place % MOST_SITES];
    if (!*known) {
        const struct site *site = &rank->state->site[place % MOST_SITES];
        struct text row = {0};
        put(&row, "%s %d %s", names[site->name % NAMES], site->helper, site->depth ? "" : "-");
        for (int i = 0; i < site->depth && i < DEEPEST_STACK; i++)
            put(&row, "%s%d", i ? "," : "", node_frame(rank, site->frame[i]));
        int count = numbering.count;
        *known = number_of(&numbering, row.data) + 1;
        if (*known > count) put(&rows, "%s\n", row.data);
        clear(&row);
    }
    return *known - 1;
}

void learn_sites(struct rank *rank) {
    for (int place = 0, count = smaller(OBSERVE(rank->state->site_count), MOST_SITES); place < count; place++)
        if (!rank->site[place]) node_site(rank, place);
}

void put_sites(struct text *table) { put(table, "%s", rows.data ? rows.data : ""); }
