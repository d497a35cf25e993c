/* Two ranks exchange ten messages each way, and then the job ends in the way that the first argument names. */
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int me, value;
static const char *how;
static sigjmp_buf recovery;
static volatile sig_atomic_t told, children_ended;

static int is(const char *name) { return !strcmp(how, name); }
static void recover(int signal) { siglongjmp(recovery, signal); }
static void note(int signal) { told = signal; }
static void count_child(int signal) { children_ended += signal == SIGCHLD; }

static int overflow(volatile char *above) {
    volatile char frame[4096] = {*above};
    return overflow(frame) + frame[1];
}

static void say_ready(void) {
    printf("%d %d\n", me, getpid());
    fflush(stdout);
}

/* The output must be the same with and without the recorder. */
static void show_handlers(void) {
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigset_t blocked;
        sigaction(number, NULL, &action);
        sigprocmask(SIG_BLOCK, NULL, &blocked);
        const char *kind = action.sa_handler == SIG_DFL ? "default" : action.sa_handler == recover ? "own" : "other";
        printf("%d %s %x %d\n", number, kind, action.sa_flags & (SA_SIGINFO | SA_ONSTACK), sigismember(&blocked,
            number));
    }
    printf("%d children ended, %d left\n", children_ended, waitpid(-1, NULL, WNOHANG | __WALL));
}

static void hang(void) {
    MPI_Request requests[2];
    if (me == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 98, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD); /* barrier */
    } else if (is("hang")) {
        MPI_Recv(&value, 1, MPI_INT, 0, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* receive */
    } else {
        MPI_Irecv(&value, 1, MPI_INT, 0, 99, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 97, MPI_COMM_WORLD, &requests[1]);
        MPI_Status statuses[2];
        for (int done = 0; !done;) MPI_Testall(2, requests, &done, statuses); /* test */
    }
}

int main(int count, char **words) {
    how = words[1];
    signal(SIGCHLD, count_child);
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    for (int i = 0; i < 10; i++)
        MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD); /* last */

    if (is("hang") || is("poll")) say_ready(), hang();
    if (is("checkpoint")) {
        signal(SIGTERM, note);
        for (say_ready(); !told;) usleep(1000);
    }
    if (me == 1) {
        if (is("abort")) MPI_Abort(MPI_COMM_WORLD, 7); /* abort */
        if (is("fault")) *(volatile int *)(size_t)value = 1; /* fault */
        if (is("assert")) abort(); /* assert */
        if (is("overflow")) overflow("");
        if (is("exit")) exit(3);
        if (is("kill")) raise(SIGKILL);
        if (is("fork") && !fork()) exit(0);
        if (is("fork")) wait(NULL);
        if (is("handlers")) {
            show_handlers();
            signal(SIGSEGV, recover);
            if (!sigsetjmp(recovery, 1)) *(volatile int *)(size_t)value = 1;
            show_handlers();
        }
    }
    MPI_Barrier(MPI_COMM_WORLD); /* final */
    return MPI_Finalize();
}
