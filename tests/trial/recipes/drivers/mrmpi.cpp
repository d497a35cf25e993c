#include <mpi.h>
#include <mrmpi/keyvalue.h>
#include <mrmpi/mapreduce.h>
#include <cstdlib>

using namespace MAPREDUCE_NS;

static void words(int task, KeyValue *out, void *) {
    srand(task);
    for (int i = 0; i < 2000; i++) {
        int word = rand() % 900;
        out->add((char *)&word, sizeof word, nullptr, 0);
    }
}

static void count(char *word, int size, char *, int times, int *, KeyValue *out, void *) {
    out->add(word, size, (char *)&times, sizeof times);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int book = 0; book < 5; book++) {
        MapReduce job(MPI_COMM_WORLD);
        job.memsize = 2;
        job.map(16, words, nullptr);
        job.collate(nullptr);
        job.reduce(count, nullptr);
        job.gather(1);
    }
    return MPI_Finalize();
}
