# Debian: lammps 20220106.git7586adbb6a and gromacs 2022.5. These need two idle cores. Their rows go in faults.csv.
cat > in.slab <<'END'
lattice fcc 0.8442
region box block 0 24 0 10 0 10
region slab block 0 ${filled} 0 10 0 10
create_box 1 box
create_atoms 1 region slab
mass 1 1
velocity all create 0.7 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
neigh_modify delay 0 every 20 check no
fix 1 all nve
if "${balanced} == 1" then "balance 1.0 shift x 10 1.0"
thermo 100
run 1200
END
printf '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[ system ]\nwater\n[ molecules ]\n' > topol.top
printf '%s\n' nsteps=600 coulombtype=PME gen-vel=yes > grompp.mdp
gmx solvate -cs spc216.gro -box 4 -p topol.top -o conf.gro > /dev/null 2>&1
gmx grompp -o water.tpr > /dev/null 2>&1

program faults "" "" openmpi
LAUNCH=mpirun.openmpi
slab() { job "$1" 2 "$2" lmp -in in.slab -var filled 16 -var balanced "$3" -log none; }
slab lammps_slab "LAMMPS with a slab of atoms that fills two thirds of its box" 0
slab lammps_slab_balanced "the same after the balance command" 1
job gromacs_water 2 "GROMACS with water and PME" gmx_mpi -nobackup mdrun -s water -ntomp 1 -notunepme
