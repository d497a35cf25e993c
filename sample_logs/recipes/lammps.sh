# Debian: lammps and lammps-examples 20220106.git7586adbb6a. conda-forge: lammps 2025.07.22 (cpu, Open MPI)
# in $ENVS/lammps.
export LAMMPS_POTENTIALS=/usr/share/lammps/potentials

# example INPUT RANKS DESCRIPTION FOLDER SCRIPT STEPS OPTION...: one of LAMMPS's own examples, with shorter runs.
example() {
    cp -rL "/usr/share/lammps/examples/$4" "$1" && cd "$1" || return
    gunzip -qf ./*.gz 2> /dev/null
    sed -i -E "s/^run\s+[0-9]+/run $6/" "$5"
    job "$1" "$2" "$3" lmp -in "$5" -log none "${@:7}"
    cd ..
}

cat > in.salt <<'END'
units metal
atom_style charge
lattice sc 2.82
region box block 0 12 0 12 0 12
create_box 2 box
create_atoms 1 box
variable odd atom "round((x+y+z)/2.82)%2"
group anions variable odd
set group anions type 2
set type 1 charge 1
set type 2 charge -1
mass 1 23
mass 2 35.45
pair_style lj/cut/coul/long 8
pair_coeff 1 1 0.005 2.4
pair_coeff 2 2 0.005 4.2
kspace_style ${solver} 1e-4
velocity all create 900 1
fix 1 all nvt temp 900 900 0.1
thermo 20
dump 1 all atom 30 salt.dump
run 60
END
sed 's,coul/long,coul/msm,; s/1e-4/1e-2/; s/^run.*/run 20/; /^kspace_style/a kspace_modify pressure/scalar no' in.salt > in.msm
cat > in.temper <<'END'
variable t world 1.0 1.1 1.2 1.3
lattice fcc 0.8
region box block 0 6 0 6 0 6
create_box 1 box
create_atoms 1 box
mass 1 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
velocity all create $t 1
fix heat all nvt temp $t $t 0.5
temper 300 20 $t heat 3847 58382
END

program lammps "n-Body Methods" 20220106 openmpi
job salt_ewald "4 9" "molten salt, Ewald sum, with dumps" lmp -in in.salt -var solver ewald -log none
job salt_msm "2 6" "molten salt, multilevel summation" lmp -in in.msm -var solver msm -log none
job temper "4 8" "parallel tempering of four replicas" sh -c 'exec lmp -partition 4x$((OMPI_COMM_WORLD_SIZE / 4)) -in in.temper'
example micelle "4 12" "bonded lipids in two dimensions" micelle in.micelle 300
example rigid "3 8" "rigid bodies" rigid in.rigid 500
example srd "4 6" "colloids in a stochastic-rotation solvent" srd in.srd.mixture 100
example minimise "2 6" "melt in two dimensions, then energy minimisation" min in.min 200

program lammps "n-Body Methods" 2025.07.22 lammps
job v2025_salt_pppm "4 8" "molten salt, PPPM, with dumps" lmp -in in.salt -var solver pppm -log none
example v2025_pour "4 6" "grains poured into a box" pour in.pour 1500
