/* kind=binding ranks=2
 * The program pins each rank by a local rank that is always 0. The fix asks MPI for the local rank.
 */
#include "../work.h"
#include <sched.h>

static void pin(int place) {
    cpu_set_t allowed, chosen;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&chosen);
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed) && place-- == 0) CPU_SET(core, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

int main(int argc, char **argv) {
    begin(&argc, &argv);
    MPI_Comm node;
    int local = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (FIXED) MPI_Comm_rank(node, &local);
    pin(local);
    for (int step = 0; step < 12; step++) {
        work(60);
        total(1);
    }
    return MPI_Finalize();
}
