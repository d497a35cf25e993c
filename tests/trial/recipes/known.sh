# Sample codes on inputs that the samples lack. The packages are those of the samples' recipes.
source "$HERE/alignment.sh"

# twins INPUT RANKS DESCRIPTION SHORT LONG COMMAND...: $SET_UP writes the input for $steps steps.
twins() {
    steps=$4 BEFORE=$SET_UP job "$1_short" "$2" "$3, $4 steps" "${@:6}"
    steps=$5 BEFORE=$SET_UP job "$1_long" "$2" "$3, $5 steps" "${@:6}"
}

cat > melt <<'END'
lattice bcc 0.75
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1
pair_style morse 2.0
pair_coeff 1 1 1.0 4.0 1.15
velocity all create 1.2 7
fix 1 all npt temp 1.2 1.2 0.5 iso 1 1 5
thermo 100
END
cat > silicon <<'END'
units metal
lattice diamond 5.431
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 28.06
pair_style sw
pair_coeff * * /usr/share/lammps/potentials/Si.sw Si
velocity all create 1500 3
fix 1 all nve
fix 2 all langevin 1500 1500 1 5
compute spread all msd
thermo_style custom step temp pe c_spread[4]
thermo 50
END
program lammps "n-Body Methods" 20220106 openmpi
SET_UP='{ cat melt; echo run $steps; } > in' twins morse 4 "Morse liquid at constant pressure" 60 6000 lmp -in in -log none
program lammps "n-Body Methods" 2025.07.22 lammps
SET_UP='{ cat silicon; echo run $steps; } > in' twins silicon 3 "Stillinger-Weber silicon" 60 6000 lmp -in in -log none

cat > settle <<'END'
atom_style granular
atom_modify map array
boundary p p f
newton off
communicate single vel yes
units si
region box block 0 0.04 0 0.04 0 0.03 units box
create_box 1 box
lattice bcc 0.008 origin 0.3 0.3 0.3
create_atoms 1 box
set type 1 diameter 0.0045 density 1500
neighbor 0.001 bin
fix m1 all property/global youngsModulus peratomtype 5e6
fix m2 all property/global poissonsRatio peratomtype 0.3
fix m3 all property/global coefficientRestitution peratomtypepair 1 0.7
fix m4 all property/global coefficientFriction peratomtypepair 1 0.5
pair_style gran model hertz tangential history
pair_coeff * *
timestep 1e-5
fix weight all gravity 9.81 vector 0.3 0 -1
fix floor all wall/gran model hertz tangential history primitive type 1 zplane 0
fix move all nve/sphere
thermo 200
END
program liggghts "n-Body Methods" 3.8.0 openmpi
SET_UP='{ cat settle; echo run $steps; } > in' twins slope 4 "grains on a slope" 400 30000 liggghts -in in -log none

export GMX_MAXBACKUP=-1
printf '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/tip3p.itp"\n[ system ]\nwater\n[ molecules ]\n' > water.top
/usr/bin/gmx solvate -cs spc216.gro -box 4.4 1.5 1.5 -o water.gro -p water.top > /dev/null 2>&1
printf '%s\n' dt=0.0005 rcoulomb=0.6 rvdw=0.6 coulombtype=PME fourierspacing=0.2 tcoupl=berendsen tc-grps=System tau-t=0.1 \
    ref-t=300 > water.mdp
/usr/bin/gmx grompp -f water.mdp -c water.gro -p water.top -o water.tpr -maxwarn 5 > /dev/null 2>&1
program gromacs "n-Body Methods" 2022.5 openmpi
job rod_short 3 "a rod of TIP3P water, 60 steps" gmx_mpi mdrun -s water -npme 0 -nsteps 60
job rod_long 3 "a rod of TIP3P water, 3000 steps" gmx_mpi mdrun -s water -npme 0 -nsteps 3000

export ESPRESSO_PSEUDO=/usr/share/espresso/pseudo
cat > hydrogen <<'END'
&control calculation='md', nstep=STEPS, dt=10, disk_io='none' /
&system ibrav=1, celldm(1)=6, nat=2, ntyp=1, ecutwfc=10, nosym=.true. /
&electrons conv_thr=1e-4 /
&ions /
ATOMIC_SPECIES
H 1.008 H.pz-vbc.UPF
ATOMIC_POSITIONS bohr
H 0 0 0
H 1.6 0 0
K_POINTS gamma
END
program espresso "Spectral Methods" 6.7 openmpi
SET_UP='sed s/STEPS/$steps/ hydrogen > in' twins hydrogen 3 "a vibrating hydrogen molecule" 3 150 pw.x -nd 1 -in in

water() { printf '%s\n' GEOMETRY "O 0 0 0" "H 0.76 0.59 0" "H -0.76 0.59 0" "O 2.9 0 0" "H 3.3 0.7 0.5" "H 3.3 -0.7 0.5" GEOMETRY_END; }
dynamics() { printf '%s\n' THEORY am1 THEORY_END MD "total_steps $steps" "dt 0.05" MD_END; water; }
program molds "Dense Linear Algebra" 0.3.1 openmpi
SET_UP='dynamics > in' twins dimer 3 "AM1 dynamics of a water dimer" 4 200 molds in

gmk_m3 14 14 14 block.grf
program ptscotch "Graph Traversal" 7.0.3 openmpi
job part_block 5 "dgpart, 12 parts of a 14 x 14 x 14 grid" dgpart 12 block.grf block.map

printf '%s\n' "'LU'" "'MPI'" "'LU.out'" 6 1 310 310 1 24 1 2 1 2 1 2 3 1.0 T > LU.dat
program xdlu "Dense Linear Algebra" 2.2.1 openmpi
job n310 6 "LU with refinement, N=310, block 24" "/usr/lib/$(uname -m)-linux-gnu/scalapack/openmpi-tests/xdlu"

{ printf '%s\n' cyclic V-representation begin "26 8 integer"
  for t in $(seq -12 13); do echo 1 $t $((t**2)) $((t**3)) $((t**4)) $((t**5)) $((t**6)) $((t**7)); done; echo end; } > cyclic.ext
program mplrs "Graph Traversal" 0.71b openmpi
job cyclic 6 "facets of a cyclic polytope" mplrs cyclic.ext cyclic.out

printf '%s\n' "Symbols x,y,z,w,n;" "Local F = (1+x+y+z+w)^9;" "#do i=1,4" "id x^n? = n*x^n+y*x^n;" ".sort" "#enddo" .end > series.frm
program parform "Graph Traversal" 4.3.0 openmpi
job series 5 "an operator applied four times to a polynomial" parform series.frm

printf '%s\n' "method: KS (xc = B3LYP)" "basis: STO-3G" "optimize: no" molecule: "  H 0 0 0" "  F 0.92 0 0" > fluoride.in
program mpqc "Dense Linear Algebra" 2.3.1 openmpi
job fluoride 3 "B3LYP energy of hydrogen fluoride" mpqc -messagegrp '<MPIMessageGrp>:()' -threadgrp '<ProcThreadGrp>:()' fluoride.in

alignment 70 110 $DNA | awk '{ print ">" $1 "_1\n" $2 }' > reads.fa
program ampliconnoise "Dense Linear Algebra" 1.29 openmpi
SEQ_LOOKUP_FILE=/usr/share/ampliconnoise/Data/Tran.dat job reads70 5 "distances between 70 reads" SeqDist -in reads.fa

alignment 4 45 ACG | awk '{ print ">" $1 "\n" $2 }' > genes.fa
echo "((taxon0,taxon1),taxon2,taxon3);" > tree
program hyphy "Monte Carlo" 2.5.47 openmpi
job meme 4 "test of episodic selection (MEME)" /usr/lib/hyphy/bin/HYPHYMPI-avx LIBPATH=/usr/share/hyphy CPU=1 meme \
    --alignment genes.fa --tree tree
