# Debian: scalapack-mpi-test 2.2.1.
# grid ROWS COLUMNS SIZE BLOCK
grid() {
    printf '%s\n' "'LU'" "'MPI'" "'LU.out'" 6 1 "$3" "$3" 1 "$4" 1 3 1 3 1 "$1" "$2" 1.0 "$5" > LU.dat
}
TESTS=/usr/lib/$(uname -m)-linux-gnu/scalapack
program xdlu "Dense Linear Algebra" 2.2.1 mpich
BEFORE='grid $((ranks / 2)) 2 200 40 F' job mpich_n200 "2 4" "LU factorisation and solve, N=200, block 40" "$TESTS/mpich-tests/xdlu"
BEFORE='grid 1 $ranks 150 12 T' job mpich_row "2 3" "LU with refinement on one row of ranks, N=150, block 12" "$TESTS/mpich-tests/xdlu"
