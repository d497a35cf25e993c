/* Programs whose course in time is known. Each prints the times that it has measured itself. */
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int me, ranks;

static double rest(int microseconds) {
    double start = MPI_Wtime();
    usleep(microseconds);
    return MPI_Wtime() - start;
}

/* Rank 0 is slow in the first half, and the last rank in the second. Messages go round a ring of reversed ranks. */
static void moving(int steps) {
    MPI_Comm ring;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &ring);
    int place = ranks - 1 - me, out[4] = {0}, in[4];
    double slept = 0;
    for (int step = 0; step < steps; step++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, step, ring, &requests[0]);
        MPI_Isend(out, 1 + step % 4, MPI_INT, (place + 1) % ranks, step, ring, &requests[1]);
        MPI_Waitall(2, requests, statuses); /* wait */
        slept += rest(me == (step < steps / 2 ? 0 : ranks - 1) ? 20000 : 1000);
        MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, ring); /* sum */
    }
    printf("%d %f\n", me, slept);
}

static void one_long_stretch(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    rest(me ? 0 : 600000);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void files(void) {
    static char data[1 << 20];
    int ends[2];
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 0) {
        FILE *stream = fopen("checkpoint", "w");
        for (int i = 0; i < 8; i++) fwrite(data, 1, sizeof data, stream); /* write */
        for (int i = 0; i < 1000; i++) fprintf(stream, "%4d\n", i);
        fclose(stream);
        int file = open("checkpoint", O_RDONLY);
        if (read(file, data, 1000) != 1000 || close(file)) exit(1);
    }
    if (pipe(ends) || write(ends[1], data, 10) != 10 || read(ends[0], data, 10) != 10) exit(1);
    MPI_Barrier(MPI_COMM_WORLD); /* after files */
}

static void team(int working) {
    for (int step = 0; step < 5; step++) {
#pragma omp parallel num_threads(4)
        {
            if (omp_get_thread_num() < working) usleep(50000);
#pragma omp barrier
            usleep(100);
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void *listen_once(void *unused) {
    int value;
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return unused;
}

/* With `joining`, rank 0 has nothing else to do while its thread waits. */
static void helper(int joining) {
    pthread_t thread;
    pthread_create(&thread, NULL, listen_once, NULL);
    if (me || !joining) rest(1000000);
    MPI_Send(&me, 1, MPI_INT, 1 - me, 9, MPI_COMM_WORLD);
    pthread_join(thread, NULL);
}

static void swap(int values) {
    int data[100] = {0};
    MPI_Sendrecv_replace(data, values, MPI_INT, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* The text stands for what a register may hold when the program passes no label. */
static void switching(int with_regions) {
    MPI_Pcontrol(1, "--profile");
    MPI_Pcontrol(0, "--profile");
    swap(100);
    rest(500000);
    for (int step = 0; step < 40; step++) {
        MPI_Pcontrol(1, "--profile");
        if (with_regions) MPI_Pcontrol(1, "step");
        swap(1);
        if (with_regions) MPI_Pcontrol(-1, "step");
        MPI_Pcontrol(0, "--profile");
        swap(100);
    }
}

static void all_to_all(void) {
    int *data = calloc(2 * ranks, 4 * sizeof(int));
    MPI_Comm odd_or_even;
    MPI_Comm_split(MPI_COMM_WORLD, me % 2, -me, &odd_or_even);
    MPI_Alltoall(data, 4, MPI_INT, data + 4 * ranks, 4, MPI_INT, MPI_COMM_WORLD);
    MPI_Alltoall(data, 1, MPI_INT, data + 4 * ranks, 1, MPI_INT, odd_or_even);
}

int main(int count, char **words) {
    int number = count > 2 ? atoi(words[2]) : 0, provided;
    const char *which = words[1];
    MPI_Init_thread(&count, &words, strcmp(which, "helper") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!strcmp(which, "moving")) moving(number);
    if (!strcmp(which, "stretch")) one_long_stretch();
    if (!strcmp(which, "files")) files();
    if (!strcmp(which, "team")) team(number);
    if (!strcmp(which, "helper")) helper(number);
    if (!strcmp(which, "switching")) switching(number);
    if (!strcmp(which, "alltoall")) all_to_all();
    return MPI_Finalize();
}
