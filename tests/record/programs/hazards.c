/* Programs that are hard on a recorder, for two ranks. The first argument picks one. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 4, MESSAGES = 200, SIZES = 100000 };
static int me;
static MPI_Comm reversed;

/* Thread t sends t + 1 bytes at a time, to its own rank: handles change threads quickly, and nothing has to wait. */
static void *exchange(void *argument) {
    int thread = (long)argument;
    char out[THREADS] = {0}, in[THREADS];
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Request requests[2];
        MPI_Irecv(in, THREADS, MPI_BYTE, MPI_ANY_SOURCE, thread, reversed, &requests[0]);
        MPI_Isend(out, thread + 1, MPI_BYTE, 1 - me, thread, reversed, &requests[1]);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    if (me == 0) MPI_Recv(in, 0, MPI_BYTE, 1, thread, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* all wait at once */
    if (me == 1) usleep(200000), MPI_Send(out, 0, MPI_BYTE, 0, thread, MPI_COMM_WORLD);
    return NULL;
}

static void threads(void) {
    pthread_t started[THREADS];
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &reversed);
    for (long i = 0; i < THREADS; i++) pthread_create(&started[i], NULL, exchange, (void *)i);
    for (int i = 0; i < THREADS; i++) pthread_join(started[i], NULL);
    MPI_Comm_free(&reversed);
}

/* Each rank sends itself every size below SIZES, then 17 powers of two from three sites in each of 1,000 regions, and
 * then the other rank one message. */
static void sizes(void) {
    static char out[SIZES], in[SIZES];
    for (int size = 0; size < SIZES; size++)
        MPI_Sendrecv(out, size, MPI_BYTE, 0, 0, in, SIZES, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    for (int step = 0; step < 1000; step++) {
        char label[32];
        snprintf(label, sizeof label, "step %d", step);
        MPI_Pcontrol(1, label);
        for (int size = 1; size < SIZES; size *= 2) {
            MPI_Sendrecv(out, size, MPI_BYTE, 0, 0, in, SIZES, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
            MPI_Sendrecv(out, size, MPI_BYTE, 0, 1, in, SIZES, MPI_BYTE, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
            MPI_Sendrecv(out, size, MPI_BYTE, 0, 2, in, SIZES, MPI_BYTE, 0, 2, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        }
        MPI_Pcontrol(-1, label);
    }
    MPI_Sendrecv_replace(in, 77, MPI_BYTE, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void labels(void) {
    for (int step = 0; step < 2000; step++) {
        char label[32];
        snprintf(label, sizeof label, "step %d", step);
        MPI_Pcontrol(1, label);
        MPI_Barrier(MPI_COMM_SELF);
        MPI_Pcontrol(-1, label);
    }
}

/* Rank 1 fills 64 MiB and sleeps, while rank 0 waits for it. */
static void late(void) {
    MPI_Pcontrol(1, "late");
    for (volatile char *page = me ? malloc(64 << 20) : NULL, *end = page + (64 << 20); me && page < end; page += 4096)
        *page = 1;
    if (me == 1) usleep(500000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(-1, "late");
}

int main(int argc, char **argv) {
    const char *which = argv[1];
    if (!strcmp(which, "serial")) return puts("no MPI") < 0;
    int provided;
    MPI_Init_thread(&argc, &argv, strcmp(which, "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    if (chdir("/")) return 1;
    if (!strcmp(which, "threads")) threads();
    if (!strcmp(which, "sizes")) sizes();
    if (!strcmp(which, "labels")) labels();
    if (!strcmp(which, "late")) late();
    char word[8] = "hello";
    if (me == 0) MPI_Send(word, 6, MPI_CHAR, 1, 9, MPI_COMM_WORLD);
    if (me == 1) MPI_Recv(word, 8, MPI_CHAR, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (me == 1) puts(word), fflush(stdout);
    if (me == 1 && !strcmp(which, "abort")) MPI_Abort(MPI_COMM_WORLD, 9);
    MPI_Finalize();
    return me == 1 && !strcmp(which, "fail") ? 7 : 0;
}
