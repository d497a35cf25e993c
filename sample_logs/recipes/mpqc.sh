# Debian: mpqc 2.3.1.
water() { printf '%s\n' "method: $1" "basis: $2" "optimize: $3" molecule: "  O 0 0 0" "  H 0.76 0.59 0" "  H -0.76 0.59 0"; }
water HF STO-3G yes > optimise.in
water MP2 '6-31G*' no > mp2.in
OPTIONS=(-messagegrp '<MPIMessageGrp>:()' -threadgrp '<ProcThreadGrp>:()')
program mpqc "Dense Linear Algebra" 2.3.1 openmpi
job water_optimise "2 4" "Hartree-Fock geometry optimisation of water" mpqc "${OPTIONS[@]}" optimise.in
job water_mp2 "2 3" "MP2 energy of water" mpqc -messagegrp '<MPIMessageGrp>:()' mp2.in
