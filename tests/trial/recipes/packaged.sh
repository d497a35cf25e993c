# Programs that come ready to run. Debian: ffindex, freefem++, garli-mpi, garli-examples, gretl,
# libcoarrays-openmpi-dev, mocassin, mocassin-data, mocassin-benchmarks, murasaki-mpi, music-bin, netpipe-openmpi,
# pnetcdf-bin, r-cran-rmpi, scalapack-mpi-test and starpu-examples.
source "$HERE/alignment.sh"
LIB=/usr/lib/$(uname -m)-linux-gnu

alignment 120 60 $DNA | awk '{ print ">" $1 "\n" $2 }' > reads.fa
ffindex_from_fasta -s reads.data reads.index reads.fa
program ffindex "" 0.9.9.9 openmpi
job count 4 "a command applied to each record" ffindex_apply_mpi reads.data reads.index -- wc -c

cat > heat.edp <<'END'
mesh Th = square(24, 24);
broadcast(processor(0), Th);
mesh Own = trunc(Th, int(x * mpisize) == mpirank);
fespace Vh(Th, P1);
varf stiffness(u, v) = int2d(Own)(dx(u) * dx(v) + dy(u) * dy(v) + 50 * u * v);
varf source(u, v) = int2d(Own)(x * y * v);
matrix A = stiffness(Vh, Vh);
real[int] part = source(0, Vh), b(Vh.ndof), u(Vh.ndof);
mpiAllReduce(part, b, mpiCommWorld, mpiSUM);
func real[int] times(real[int] &v) { real[int] own = A * v; mpiAllReduce(own, part, mpiCommWorld, mpiSUM); return part; }
u = 0;
LinearCG(times, u, b, eps = 1e-10, nbiter = 200);
END
program freefem "Unstructured Grids" 4.11 openmpi
job helmholtz 4 "finite elements, assembled by strips and solved by conjugate gradients" FreeFem++-mpi -nw -v 0 heat.edp

cp /usr/share/doc/garli-examples/examples/partition/exampleRuns/mkv/{garli.conf,Lewis2001.nex} .
sed -i -E 's/^(searchreps) *=.*/\1 = 1/; s/^(stopgen) *=.*/\1 = 100/' garli.conf
program garli "Monte Carlo" 2.1 openmpi
job morphology 3 "twelve searches for a tree" /usr/lib/garli/bin/Garli-mpi -12

mkdir input output && cp /usr/share/mocassin/benchmarks/gas/HII40/* input
sed -i -E '/^autoPackets/d; /^output/d; s/^(n[xyz]) .*/\1 5/; s/^nPhotons.*/nPhotons 3000/; s/^maxIterateMC.*/maxIterateMC 3 95./' input/input.in
program mocassin "Monte Carlo" 2.02.73 mpich
job nebula 3 "photoionisation of a nebula" mocassin

for one in 1 2 3; do alignment 3 8000 $DNA | awk -v n=$one 'NR == n { print ">" $1 "\n" $2 }' > genome$one.fa; done
program murasaki "Graph Traversal" 1.68.6 openmpi
job anchors 4 "anchors between three genomes" murasaki-mpi -p 1101101101111 -b 16 -d anchors genome1.fa genome2.fa genome3.fa

printf '%s\n' stoptime=2.0 [from] np=2 "binary=$LIB/music-1.1.16/waveproducer" args=120 \
    [to] np=2 "binary=$LIB/music-1.1.16/waveconsumer" args=dump "from.wavedata -> to.wavedata [120]" > wave.music
program music "" 1.1.16 openmpi
job wave 4 "two coupled simulators" music wave.music

program netpipe "" 3.7.2 openmpi
job sizes 2 "ping-pong with messages up to 64 kB" NPopenmpi -n 20 -u 65536

export STARPU_NCPU=1 STARPU_HOME=$PWD STARPU_SILENT=1 STARPU_WORKERS_NOBIND=1
program starpu_cholesky "Dense Linear Algebra" 1.3.10 openmpi
job tiles 4 "Cholesky factorisation as a graph of tasks" "$LIB/starpu/mpi/mpi_cholesky_distributed" -size 320 -nblocks 8
program starpu_stencil "Structured Grids" 1.3.10 openmpi
job five_point 4 "a five-point stencil as a graph of tasks" "$LIB/starpu/mpi/stencil5" -iter 10

{ echo "netcdf a { dimensions: x = 400; variables:"; for n in $(seq 30); do echo "double v$n(x);"; done
  echo data:; for n in $(seq 30); do echo "v$n = $(seq -s, 400);"; done; echo "}"; } > a.cdl
ncmpigen -o a.nc a.cdl && cp a.nc b.nc
program ncmpidiff "" 1.12.3 openmpi
job equal 4 "comparison of two netCDF files" ncmpidiff a.nc b.nc

program coarray_transpose "Spectral Methods" 2.10.1 openmpi
job cube 4 "OpenCoarrays' distributed transpose" "$LIB"/open-coarrays/openmpi/bin/*-tests/coarray_distributed_transpose
program coarray_burgers "Structured Grids" 2.10.1 openmpi
job wave 4 "OpenCoarrays' solver of Burgers' equation" "$LIB"/open-coarrays/openmpi/bin/*-tests/coarray_burgers_pde

cat > bootstrap.inp <<'END'
matrix X = {}
if $mpirank == 0
    X = mnormal(200, 4)
endif
mpibcast(&X)
loop 20
    matrix S = resample(X)
    matrix b = mols(S[,1], S[,2:4])'
    mpireduce(&b, vcat)
endloop
END
program gretl "Monte Carlo" 2022c openmpi
job bootstrap 4 "bootstrap of a regression" gretlmpi bootstrap.inp

cat > farm.R <<'END'
library(Rmpi)
invisible(mpi.comm.dup(0, 1))
if (mpi.comm.rank(1) > 0) { repeat { task <- mpi.bcast.cmd(rank = 0, comm = 1, nonblock = FALSE); if (identical(task, "kaerb")) break
    eval(task, envir = .GlobalEnv) }; mpi.quit() }
means <- mpi.applyLB(1:60, function(n) mean(rexp(20000 + n)))
mpi.bcast.cmd(mpi.quit())
mpi.quit()
END
program rmpi "Monte Carlo" 0.6.9 openmpi
job means 4 "simulations handed out by mpi.applyLB" Rscript farm.R

printf '%s\n' "'LLT'" "'MPI'" "'LLT.out'" 6 "'L'" 1 240 1 20 1 2 1 2 1 2 2 3.0 F > LLT.dat
program xdllt "Dense Linear Algebra" 2.2.1 openmpi
job n240 4 "ScaLAPACK's Cholesky tester" "$LIB/scalapack/openmpi-tests/xdllt"
