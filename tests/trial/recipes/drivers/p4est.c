#include <p4est_extended.h>
#include <p4est_ghost.h>

static double front;

static int near(p4est_t *forest, p4est_topidx_t tree, p4est_quadrant_t *cell) {
    return cell->level < 7 && fabs(hypot(cell->x, cell->y) / P4EST_ROOT_LEN - front) < 0.08;
}

static int far(p4est_t *forest, p4est_topidx_t tree, p4est_quadrant_t **cells) { return cells[0]->level > 4; }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    sc_init(MPI_COMM_WORLD, 0, 0, NULL, SC_LP_SILENT);
    p4est_init(NULL, SC_LP_SILENT);
    p4est_t *forest = p4est_new_ext(MPI_COMM_WORLD, p4est_connectivity_new_unitsquare(), 0, 4, 1, 32, NULL, NULL);
    for (front = 0.2; front < 0.9; front += 0.1) {
        p4est_coarsen(forest, 1, far, NULL);
        p4est_refine(forest, 1, near, NULL);
        p4est_balance(forest, P4EST_CONNECT_FULL, NULL);
        p4est_partition(forest, 1, NULL);
        p4est_ghost_t *ghost = p4est_ghost_new(forest, P4EST_CONNECT_FULL);
        void *values = calloc(ghost->ghosts.elem_count + 1, 32);
        for (int step = 0; step < 10; step++) p4est_ghost_exchange_data(forest, ghost, values);
        free(values);
        p4est_ghost_destroy(ghost);
    }
    return MPI_Finalize();
}
