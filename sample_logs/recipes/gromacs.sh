# Debian: gromacs 2022.5.
export GMX_MAXBACKUP=-1

# prepare NAME MODEL COORDINATES EDGE SETTING...
prepare() {
    printf '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/%s.itp"\n[ system ]\nwater\n[ molecules ]\n' "$2" > "$1.top"
    printf '%s\n' nsteps=60 dt=0.001 rcoulomb=0.9 rvdw=0.9 "${@:5}" > "$1.mdp"
    /usr/bin/gmx solvate -cs "$3" -box "$4" -o "$1.gro" -p "$1.top" > /dev/null 2>&1
    /usr/bin/gmx grompp -f "$1.mdp" -c "$1.gro" -p "$1.top" -o "$1.tpr" -maxwarn 5 > /dev/null 2>&1
}
HEAT="tcoupl=v-rescale tc-grps=System tau-t=0.1 ref-t=300"
prepare tip4p tip4p tip4p.gro 3.8 coulombtype=PME $HEAT nstxout=20
prepare langevin spce spc216.gro 3.8 integrator=sd coulombtype=reaction-field tc-grps=System tau-t=1 ref-t=300 nstcalcenergy=1
prepare gradients spce spc216.gro 3.8 integrator=cg define=-DFLEXIBLE coulombtype=cut-off

program gromacs "n-Body Methods" 2022.5 openmpi
job tip4p_pme "3 8" "TIP4P water with virtual sites, PME on all ranks, trajectory output" gmx_mpi mdrun -s tip4p -npme 0
job water_sd "2 6" "stochastic dynamics of water, energies at every step, load balancing" gmx_mpi mdrun -s langevin -dlb yes
job water_cg "4 9" "conjugate-gradient minimisation of flexible water" gmx_mpi mdrun -s gradients
