/* Numbers for messages, which the sender and the receiver arrive at alike. All of this needs the lock. */
#pragma once

#include "rank/tables/own.h"

/* Gives the link its number, if its peer and tag are known and it has none yet. */
void number_message(struct link *link);
void message_arrived(struct link *link);
void message_cancelled(const struct link *link);
