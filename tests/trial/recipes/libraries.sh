# The small programs in drivers/, around real libraries. Debian: libboost-graph-parallel1.74-dev, libboost-mpi1.74-dev,
# libarpack2-dev, libelpa-dev, libfftw3-dev, libfftw3-mpi-dev, libmrmpi-dev, libp4est-dev, libparpack2-dev, libspfft-dev,
# libplb-dev, libtrilinos-aztecoo-dev, libtrilinos-epetra-dev, python3-h5py-mpi, python3-mpi4py-fft and python3-pyzoltan.
DRIVERS=$(dirname "${BASH_SOURCE[0]}")/drivers

# driver CODE DWARF RELEASE INPUT RANKS DESCRIPTION COMPILER FILE OPTION...
driver() {
    program "$1" "$2" "$3" openmpi
    BEFORE="$7.openmpi -w $DRIVERS/$8 -o $1 ${*:9}" job "$4" "$5" "$6" "./$1"
}
driver fftw "Spectral Methods" 3.3.10 cube 4 "FFTs of a cube and back" mpicc fftw.c -lfftw3_mpi -lfftw3
driver spfft "Spectral Methods" 1.0.6 sphere 3 "FFTs of a sphere of plane waves" mpicc spfft.c -lspfft
driver p4est "Unstructured Grids" 2.2 front 5 "a forest of quadtrees that follows a front" mpicc p4est.c -lp4est -lsc -lm
driver parpack "Sparse Linear Algebra" 3.8.0 diagonal 4 "eigenvalues by Lanczos" mpif90 parpack.f90 -lparpack -larpack
driver elpa "Dense Linear Algebra" 2022.11 n200 4 "eigenvectors of a symmetric matrix" mpicc elpa.c -I/usr/include/elpa -lelpa
driver mrmpi "" 20140404 words 4 "counts of words by MapReduce" mpicxx mrmpi.cpp -lMapReduceMPI
driver aztecoo "Sparse Linear Algebra" 13.2 poisson 6 "GMRES on a Poisson problem" mpicxx aztecoo.cpp -I/usr/include/trilinos \
    -ltrilinos_aztecoo -ltrilinos_epetra -l:libtrilinos_teuchoscore.so.13.2
driver pbgl "Graph Traversal" 1.74 search 4 "breadth-first searches of a random graph" mpicxx pbgl.cpp -lboost_graph_parallel \
    -lboost_mpi -lboost_serialization
driver palabos "Structured Grids" 1.5.1 box 6 "lattice Boltzmann flow in a periodic box" mpicxx palabos.cpp -std=c++11 \
    -DPLB_MPI_PARALLEL -DPLB_USE_POSIX -I/usr/include/palabos -I/usr/include/eigen3 -lplb

# script CODE DWARF RELEASE INPUT RANKS DESCRIPTION
script() {
    program "$1" "$2" "$3" openmpi
    cp "$DRIVERS/$1.py.txt" "run_$1.py"
    job "$4" "$5" "$6" /usr/bin/python3 "run_$1.py"
}
script h5py "" 3.7.0 datasets 3 "collective writes to an HDF5 file"
script mpi4py_fft "Spectral Methods" 2.0.4 pencils 4 "FFTs on pencils"
script zoltan "Graph Traversal" 1.0.1 points 4 "recursive bisection of moving points"
script futures "Monte Carlo" 3.1.4 walks 4 "random walks handed out by mpi4py.futures"
