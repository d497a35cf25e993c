# Debian: liggghts 3.8.0.
cat > in.shear <<'END'
atom_style granular
atom_modify map array
boundary p p p
newton off
communicate single vel yes
units si
region box block 0 0.06 0 0.06 0 0.06 units box
create_box 1 box
lattice sc 0.005
create_atoms 1 box
set type 1 diameter 0.0049 density 2500
neighbor 0.001 bin
fix m1 all property/global youngsModulus peratomtype 5e6
fix m2 all property/global poissonsRatio peratomtype 0.45
fix m3 all property/global coefficientRestitution peratomtypepair 1 0.5
fix m4 all property/global coefficientFriction peratomtypepair 1 0.3
pair_style gran model hertz tangential history
pair_coeff * *
timestep 1e-5
fix move all nve/sphere
fix squeeze all deform 10 z erate -10
thermo 50
dump 1 all custom 200 grains.dump id x y z
run 600
END
program liggghts "n-Body Methods" 3.8.0 openmpi
job compress "3 8" "DEM, a periodic packing in a shrinking box, with dumps" liggghts -in in.shear -log none
