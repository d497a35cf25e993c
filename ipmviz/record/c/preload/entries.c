/* The preloaded library. It knows no MPI, so it is harmless in launchers, shells and programs of any MPI.
 *
 * It defines both MPI_Send and PMPI_Send, since Fortran bindings call either, and a flag per thread keeps a call
 * from counting twice. It exports only what every MPI has: a program that finds MPI_Bcast_c takes it to work.
 */
#include <stddef.h>

#include "preload/loading.h"

enum { SUCCESS = 0, OTHER_ERROR = 15 }; /* the second is an error in every MPI */

static const struct recorder *recorder;
static THREAD_LOCAL bool inside, finalizing;

/* A program built with AddressSanitizer refuses to start behind a preloaded library without this. */
EXPORTED const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }

static int missing(void) { return OTHER_ERROR; }

static mpi_function next_of(const char *name, void **known) {
    void *next = __atomic_load_n(known, __ATOMIC_RELAXED);
    if (!next) {
        next = find_next(name);
        __atomic_store_n(known, next, __ATOMIC_RELAXED);
    }
    return (mpi_function)(next ? next : (void *)missing);
}

/* Runs also when an error handler throws a C++ exception through us. */
static void leave(bool *was_inside) { inside = *was_inside; }
#define GO_INSIDE \
    bool was_inside __attribute__((cleanup(leave))) = inside; \
    inside = true

struct entry {
    const char *name;
    int symbol;
    void *next;
};

/* Inlined into each of the many entries, this would only slow the build. */
__attribute__((noinline)) static int on_call(struct entry *entry, word *arguments, void *caller) {
    GO_INSIDE;
    mpi_function next = next_of(entry->name, &entry->next);
    /* In MPI_Finalize, MPI_ calls come from the program's callbacks and PMPI_ calls from other profilers. */
    if (was_inside || !recorder || (finalizing && entry->name[0] == 'P')) return pass_on(next, arguments);
    return recorder->record(entry->symbol, next, arguments, (struct origin){caller, arguments});
}

static bool *inside_flag(void) { return &inside; }
static const struct hook *later_calls(void);

static int on_init(struct entry *entry, word *arguments, void *caller) {
    static struct preload preload = {.find_next = find_next, .inside = inside_flag};
    GO_INSIDE;
    mpi_function next = next_of(entry->name, &entry->next);
    if (was_inside || preload.hooks) return pass_on(next, arguments);
    preload.hooks = later_calls();
    const struct recorder *loaded = load_recorder(&preload, next);
    if (loaded) loaded->prepare(&preload);
    int result = pass_on(next, arguments);
    if (loaded && result == SUCCESS && loaded->start((struct origin){caller, arguments})) recorder = loaded;
    return result;
}

/* The flag is down while MPI runs the program's callbacks, so that their calls count. */
static int on_finalize(struct entry *entry, word *arguments, void *caller) {
    mpi_function next = next_of(entry->name, &entry->next);
    if (!recorder || finalizing || inside) return pass_on(next, arguments);
    finalizing = inside = true;
    recorder->before_finalize((struct origin){caller, arguments});
    inside = false;
    int result = pass_on(next, arguments);
    inside = true;
    recorder->after_finalize();
    finalizing = inside = false;
    return result;
}

static int on_abort(struct entry *entry, word *arguments, void *caller) {
    GO_INSIDE;
    if (recorder) recorder->abort((int)arguments[1], (struct origin){caller, arguments});
    return pass_on(next_of(entry->name, &entry->next), arguments);
}

static int on_pcontrol(struct entry *entry, word *a, void *caller) {
    GO_INSIDE;
    bool fortran = entry->name[0] == 'm';
    if (recorder && !was_inside)
        recorder->control(fortran ? *(int *)a[0] : (int)a[0], (char *)a[1], (char *)a[2], fortran ? a[2] : 0,
                          (struct origin){caller, a});
    return pass_on(next_of(entry->name, &entry->next), a);
}

#define WORDS_0(type) type none
#define WORDS_1(type) type a
#define WORDS_2(type) WORDS_1(type), type b
#define WORDS_3(type) WORDS_2(type), type c
#define WORDS_4(type) WORDS_3(type), type d
#define WORDS_5(type) WORDS_4(type), type e
#define WORDS_6(type) WORDS_5(type), type f
#define WORDS_7(type) WORDS_6(type), type g
#define WORDS_8(type) WORDS_7(type), type h
#define WORDS_9(type) WORDS_8(type), type i
#define WORDS_10(type) WORDS_9(type), type j
#define WORDS_11(type) WORDS_10(type), type k
#define WORDS_12(type) WORDS_11(type), type l
#define WORDS_13(type) WORDS_12(type), type m

#define LINKAGE_MPI_3 EXPORTED
#define LINKAGE_LATER static
#define DEFINE(name, symbol, since, count, action) \
    static struct entry entry_##name = {#name, symbol, NULL}; \
    LINKAGE_##since int name(WORDS_##count(word)) { \
        word arguments[MOST_ARGUMENTS] = {WORDS_##count()}; \
        return action(&entry_##name, arguments, __builtin_return_address(0)); \
    }
#define DEFINE_BOTH(name, ...) DEFINE(name, __VA_ARGS__) DEFINE(P##name, __VA_ARGS__)

#define ENTRY(symbol, name, since, count, ...) DEFINE_BOTH(symbol, SYMBOL_##symbol, since, count, on_call)
#include "common/calls.h"

DEFINE_BOTH(MPI_Init, 0, MPI_3, 2, on_init)
DEFINE_BOTH(MPI_Init_thread, 0, MPI_3, 4, on_init)
DEFINE_BOTH(MPI_Finalize, 0, MPI_3, 0, on_finalize)
DEFINE_BOTH(MPI_Abort, 0, MPI_3, 2, on_abort)
/* MPI's own Fortran binding drops the label before it calls PMPI_Pcontrol, so this one call is caught earlier. */
DEFINE_BOTH(MPI_Pcontrol, 0, MPI_3, 3, on_pcontrol)
DEFINE(mpi_pcontrol_, 0, MPI_3, 3, on_pcontrol)

static const struct hook *later_calls(void) {
#define HOOK_MPI_3(name)
#define HOOK_LATER(name) {#name, name, &entry_##name.next},
#define ENTRY(symbol, name, since, ...) HOOK_##since(symbol) HOOK_##since(P##symbol)
    static const struct hook hooks[] = {
#include "common/calls.h"
        {0}};
    return hooks;
}
