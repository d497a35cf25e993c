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
sed "/^timestep/q" in.shear > in.common
{ cat in.common; printf '%s\n' "set type 1 diameter 0.004" "variable v atom random(-1,1,15485863)" "velocity all set v_v v_v v_v" "fix move all nve/sphere" "thermo 100" "run 400"; } > in.agitated
{ sed 's/^boundary.*/boundary f f f/; /^create_atoms/d; /^set type/d' in.common; cat; } > in.hopper <<'END'
fix weight all gravity 9.81 vector 0 0 -1
fix floor all wall/gran model hertz tangential history primitive type 1 zplane 0
region top block 0.01 0.05 0.01 0.05 0.03 0.05 units box
fix grain all particletemplate/sphere 15485863 atom_type 1 density constant 2500 radius constant 0.002
fix mix all particledistribution/discrete 15485867 1 grain 1.0
fix pour all insert/pack seed 32452843 distributiontemplate mix vel constant 0 0 -0.5 insert_every 500 overlapcheck yes all_in yes particles_in_region 200 region top
fix move all nve/sphere
thermo 200
run 1200
END
program liggghts "n-Body Methods" 3.8.0 openmpi
job compress "3 8" "DEM, a periodic packing in a shrinking box, with dumps" liggghts -in in.shear -log none
job agitated 4 "DEM, a periodic packing with random velocities" liggghts -in in.agitated -log none
job insertion 2 "DEM, grains inserted above a floor" liggghts -in in.hopper -log none
