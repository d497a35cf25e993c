/* MPI keeps the order of messages with the same peers, communicator and tag. Some programs take a new tag or
 * communicator in each step, so those share a fixed number of classes.
 */
#include "rank/tables/channels.h"

enum { CLASSES = 251 };

static inline struct channel *channel_of(const struct link *link) {
    static uint32_t index[2 * MOST_CHANNELS];
    if (link->peer < 0 || link->tag < 0 || link->comm == NO_COMM) return NULL;
    int class = (uint64_t)(link->comm + link->tag) % CLASSES;
    FOR_SLOTS(slot, index, mix((uint64_t)link->peer << 8 | class, 0)) {
        struct channel *channel = &state->channel[*slot ? *slot - 1 : state->channel_count];
        if (*slot && (channel->peer != link->peer || channel->class != class)) continue;
        if (*slot) return channel;
        if (state->channel_count == MOST_CHANNELS) break;
        *channel = (struct channel){link->peer, class, link->tag, .comm = link->comm};
        PUBLISH(state->channel_count, *slot = state->channel_count + 1);
        return channel;
    }
    return NULL;
}

void number_message(struct link *link) {
    struct channel *channel = link->number == NO_NUMBER ? channel_of(link) : NULL;
    if (!channel) return;
    if (link->kind == SEND) channel->tag = link->tag, channel->comm = link->comm;
    link->number = (link->kind == SEND ? channel->sent++ : channel->posted++) & INT32_MAX;
}

/* A probe only looks at the message that the next receive will get. */
void message_arrived(struct link *link) {
    struct channel *channel = channel_of(link);
    if (!channel) return;
    if (link->number == NO_NUMBER)
        link->number = (link->kind == PROBE ? channel->posted : channel->posted++) & INT32_MAX;
    if (link->kind != PROBE) channel->received++;
}

void message_cancelled(const struct link *link) {
    struct channel *channel = link->number == NO_NUMBER ? NULL : channel_of(link);
    if (channel && link->kind == RECEIVE) channel->posted--;
}
