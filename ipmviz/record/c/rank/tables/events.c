/* Ranks agree on their windows without a message: each begins with the first call that ends after a round moment. */
#include "rank/tables/events.h"

enum { MOST_LINKS = 128 };

static int64_t written; /* events, with those of the current call */
static int64_t copy_at = INT64_MAX, look_at, last_look;

static inline struct event *event_at(int64_t number) { return &state->ring[number % RING_EVENTS]; }

static void open_window(int64_t moment, int64_t spacing, int64_t first) {
    struct window *window = state->window;
    while (window->used && window->moment % spacing == 0)
        if (++window == state->window + WINDOWS) return;
    PUBLISH(window->used, false);
    window->moment = moment;
    window->first = first;
    window->copied = false;
    PUBLISH(window->used, true);
    copy_at = smaller(copy_at, first + WINDOW_EVENTS + 1);
}

void events_start(void) {
    last_look = state->started_unix;
    open_window(0, 1, 0);
}

static void look_at_the_clock(int64_t now, int64_t first) {
    int64_t time = nanoseconds(CLOCK_REALTIME), spacing = window_spacing(time - state->started_unix);
    int64_t moment = (last_look / spacing + 1) * spacing;
    for (; moment <= time; moment += spacing) open_window(moment, spacing, first);
    last_look = larger(last_look, time);
    /* The length of a tick is only estimated, so the next look comes a little early. */
    double ticks_per_nanosecond =
        (double)(now - state->started) / larger(nanoseconds(CLOCK_MONOTONIC) - state->started_monotonic, 1);
    look_at = now + 0.9 * ticks_per_nanosecond * (moment - time);
}

static void copy_windows(void) {
    copy_at = INT64_MAX;
    for (struct window *window = state->window; window < state->window + WINDOWS; window++) {
        if (!window->used || window->copied) continue;
        if (written <= window->first + WINDOW_EVENTS) {
            copy_at = smaller(copy_at, window->first + WINDOW_EVENTS + 1);
            continue;
        }
        for (int i = 0; i < WINDOW_EVENTS; i++) window->event[i] = *event_at(window->first + i);
        PUBLISH(window->copied, true);
    }
}

void event_begin(int site, int64_t entered, int64_t left) {
    written = state->event_count;
    *event_at(written++) = (struct event){entered, left, .site = site};
}

void event_link(const struct link *link) {
    struct event *event = event_at(written - 1);
    if (event->link.kind != NO_LINK) {
        if (written - state->event_count == MOST_LINKS) return;
        *event_at(written) = *event;
        event = event_at(written++);
        event->continues = true;
    }
    event->link = *link;
}

/* Tests that find nothing, one after another at one site, are one event. */
void event_end(bool fruitless) {
    int64_t first = state->event_count, now = event_at(first)->left;
    struct event *event = event_at(first), *before = first ? event_at(first - 1) : NULL;
    event->fruitless = fruitless;
    if (fruitless && before && before->fruitless && before->site == event->site) {
        before->left = now;
        written = first--;
    }
    PUBLISH(state->event_count, written);
    if (now >= look_at) look_at_the_clock(now, first);
    if (written >= copy_at) copy_windows();
}
