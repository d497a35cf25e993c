/* How a rank ends when it does not reach MPI_Finalize.
 *
 * Only the signals of a crash get a handler of ours. It notes the signal and passes it on, and a program that asks
 * for its handlers is told its own. A rank that vanishes without a note was killed.
 */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "rank/hooks/hooks.h"
#include "rank/keeper_link.h"
#include "rank/tables/stacks.h"

enum { SPARE_STACK_BYTES = 1 << 20 };

static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction theirs[NSIG];
static bool watched[NSIG], fatal[NSIG];
static int own_pid, parent_pid;

#define ENDING_FUNCTIONS(F) F(sigaction) F(signal) F(_exit)
ENDING_FUNCTIONS(DECLARE_NEXT)

/* The first cause counts. The launcher may kill everything next, so the log is written before this returns. */
void rank_fails(int phase, int code, int site) {
    static bool failed;
    if (!recording || getpid() != own_pid || __atomic_exchange_n(&failed, true, __ATOMIC_RELAXED)) return;
    if (phase == ABORTED && state->handled_signal) phase = CRASHED, code = state->handled_signal;
    state->code = code;
    state->last_site = site;
    state->ended = ticks();
    PUBLISH(state->phase, phase);
    ask_keeper(ENDING);
}

static void on_crash(int number, siginfo_t *info, void *context) {
    int error = errno;
    struct sigaction action = theirs[number];
    if (recording && fatal[number]) {
        *preload->inside() = true;
        rank_fails(CRASHED, number, last_site(NAME_signal, (struct origin){0}));
    } else if (recording) {
        state->handled_signal = number; /* Java and Julia, for two, fault on purpose */
    }
    if (action.sa_flags & SA_RESETHAND) watched[number] = false;
    errno = error;
    if (action.sa_handler == SIG_DFL) {
        sigaction(number, &action, NULL);
        if (info->si_code <= 0) raise(number); /* a real fault happens again by itself */
    } else if (action.sa_flags & SA_SIGINFO) {
        action.sa_sigaction(number, info, context);
    } else {
        action.sa_handler(number);
    }
}

/* These libraries' handlers print the stack and end the process. */
static bool ends_the_process(const struct sigaction *action) {
    Dl_info place;
    if (action->sa_handler == SIG_DFL) return true;
    if (!dladdr((void *)action->sa_handler, &place)) return false;
    return is_mpi_library(place.dli_fname) || starts_with(base_name(place.dli_fname), "libgfortran");
}

static int install(int number, const struct sigaction *action) {
    struct sigaction ours = *action;
    ours.sa_sigaction = on_crash;
    fatal[number] = ends_the_process(action);
    ours.sa_flags |= SA_SIGINFO | (fatal[number] ? SA_ONSTACK : 0);
    theirs[number] = *action;
    watched[number] = action->sa_handler != SIG_IGN;
    return sigaction(number, watched[number] ? &ours : action, NULL);
}

static bool has_our_handler(int number) { return number > 0 && number < NSIG && watched[number]; }

static int on_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!has_our_handler(number)) return next_sigaction(number, action, old);
    struct sigaction before;
    sigaction(number, NULL, &before);
    if (before.sa_sigaction == on_crash) before = theirs[number];
    if (action && install(number, action->sa_sigaction == on_crash ? &theirs[number] : action)) return -1;
    if (old) *old = before;
    return 0;
}

static sighandler_t on_signal(int number, sighandler_t handler) {
    if (!has_our_handler(number)) return next_signal(number, handler);
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
    return on_sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

bool is_blocked(int signal) {
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    return sigismember(&blocked, signal);
}

/* A rank was told to leave if it does so from the handler of a signal to stop, or because its launcher is gone. One of
 * MPI's own threads notices that. */
void rank_exits(int status) {
    if (!recording) return;
    bool told = is_blocked(SIGTERM) != is_blocked(SIGINT) || getppid() != parent_pid;
    for (int i = 0; i < state->mpi_thread_count; i++) told |= state->mpi_threads[i] == syscall(SYS_gettid);
    rank_fails(told ? KILLED : ABORTED, status, -1);
}

/* Open MPI leaves this way after an error that is fatal. */
static void on__exit(int status) {
    rank_exits(status);
    next__exit(status);
}

void watch_for_crashes(void) {
    own_pid = getpid();
    parent_pid = getppid();
    stack_t stack;
    if (!sigaltstack(NULL, &stack) && stack.ss_flags & SS_DISABLE) { /* for a stack that has overflowed */
        stack = (stack_t){.ss_size = SPARE_STACK_BYTES};
        stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (stack.ss_sp != MAP_FAILED) sigaltstack(&stack, NULL);
    }
    for (int i = 0; i < COUNT_OF(crashes); i++) {
        struct sigaction action;
        if (!sigaction(crashes[i], NULL, &action)) install(crashes[i], &action);
    }
}

const struct hook ending_hooks[] = {ENDING_FUNCTIONS(HOOK){0}};
