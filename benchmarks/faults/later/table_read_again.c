/* kind=io ranks=2
 * Every rank reads its table of materials again in each step, record by record. The fix reads it once.
 */
#include "../work.h"
#include <fcntl.h>

enum { RECORDS = 20000 };
static double table[RECORDS][4];

static void load_table(const char *name) {
    int file = open(name, O_RDONLY); /* HERE */
    for (int record = 0; record < RECORDS; record++)
        if (read(file, table[record], sizeof table[record]) < 0) abort(); /* HERE */
    close(file);
}

int main(int argc, char **argv) {
    char name[32];
    begin(&argc, &argv);
    snprintf(name, sizeof name, "materials-%d.bin", rank);
    FILE *made = fopen(name, "w");
    fwrite(table, sizeof table, 1, made);
    fclose(made);
    for (int step = 0; step < 50; step++) {
        if (!FIXED || step == 0) load_table(name); /* HERE */
        work(8);
        swap_with_neighbours();
        work(8);
        total(1);
    }
    unlink(name);
    return MPI_Finalize();
}
