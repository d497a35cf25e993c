/* The rank's own state, and the one lock under which its tables change. */
#pragma once

#include <sched.h>

#include "common/interface.h"
#include "common/state.h"
#include "common/system.h"

extern struct state *state;
extern const struct preload *preload;
extern bool recording; /* from MPI_Init to the end, and never in a forked child */
extern bool locked;
extern THREAD_LOCAL struct thread *own_thread;

static inline int64_t ticks(void) { return read_ticks(state->from_counter); }
static inline bool is_on(void) { return !state->off_since; }

/* It is held for a few instructions at a time, never across the program's call, and costs half of a mutex. */
static inline bool try_lock(void) { return !__atomic_exchange_n(&locked, true, __ATOMIC_ACQUIRE); }
static inline void unlock(void) { __atomic_store_n(&locked, false, __ATOMIC_RELEASE); }
static inline void lock(void) {
    while (!try_lock()) sched_yield();
}

struct thread *add_thread(void);
static inline struct thread *this_thread(void) { return own_thread ? own_thread : add_thread(); }
static inline bool is_main(const struct thread *thread) { return thread == state->thread; }

/* Memory ran out, so some event is lost. The log then has no rows for this rank, instead of wrong ones. */
static inline void give_up(void) { state->incomplete = true; }

/* The slots of a private index of a shared table, from that of `hash` on. They hold a place plus 1, or 0. */
#define FOR_SLOTS(slot, index, hash) \
    for (uint32_t at = (hash) % COUNT_OF(index), *slot; (slot = &(index)[at]); at = (at + 1) % COUNT_OF(index))
