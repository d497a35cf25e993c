/* Calls that differ only in their stacks, for two ranks. Built with -DLIBRARY, it is the library that holds `swap`. */
#include <mpi.h>

#ifdef LIBRARY
int swap(int values) {
    int me, data[64] = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Sendrecv_replace(data, values, MPI_INT, 1 - me, 0, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* swap */
    return data[0];
}
#else
int swap(int values);

static volatile int sum;

__attribute__((noinline)) static void wrapper(int values) { sum += swap(values); /* wrapper */
}

/* Its frame has another size in each call. */
__attribute__((noinline)) static void padded(int bytes) {
    volatile char padding[bytes];
    padding[0] = 0;
    wrapper(3); /* padded */
    sum += padding[0];
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    for (int step = 0; step < 100; step++) {
        wrapper(1); /* first */
        if (step % 2) wrapper(2); /* second */
        padded(1 + 16 * step); /* third */
    }
    return MPI_Finalize();
}
#endif
