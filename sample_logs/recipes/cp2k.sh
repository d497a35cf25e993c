# Debian: cp2k and cp2k-data 2023.1.

# water RUN_TYPE METHOD KINDS
water() {
    cat <<END
&GLOBAL
RUN_TYPE $1
PRINT_LEVEL LOW
&END
&MOTION
&MD
STEPS 3
&END
&GEO_OPT
MAX_ITER 2
&END
&END
&FORCE_EVAL
$2
&SUBSYS
&CELL
ABC 5 5 5
&END
&COORD
O 0 0 0
H 0.76 0.59 0
H -0.76 0.59 0
&END
$3
&END
&END
END
}
lines() { tr ';' '\n' <<< "$1"; }
KINDS=$(lines "&KIND O;BASIS_SET SZV-GTH;POTENTIAL GTH-PADE-q6;&END;&KIND H;BASIS_SET SZV-GTH;POTENTIAL GTH-PADE-q1;&END")
DFT="&DFT;BASIS_SET_FILE_NAME GTH_BASIS_SETS;POTENTIAL_FILE_NAME GTH_POTENTIALS;&MGRID;CUTOFF 80;&END;&XC;&XC_FUNCTIONAL PADE;&END;&END"
water MD "$(lines "$DFT;&SCF;MAX_SCF 3;&END;&END")" "$KINDS" > md.inp
water ENERGY "$(lines "$DFT;&SCF;MAX_SCF 4;&END;&KPOINTS;SCHEME MONKHORST-PACK 2 2 2;&END;&END")" "$KINDS" > kpoints.inp
water ENERGY "$(lines "$DFT;&QS;LS_SCF;&END;&LS_SCF;MAX_SCF 3;PURIFICATION_METHOD TRS4;&END;&END")" "$KINDS" > linear.inp
water GEO_OPT "$(lines "&DFT;&QS;METHOD XTB;&END;&SCF;MAX_SCF 5;&END;&END")" "" > xtb.inp

program cp2k "Sparse Linear Algebra" 2023.1 openmpi
job water_md "2 4" "DFT molecular dynamics of one water molecule" cp2k.psmp -i md.inp
job water_kpoints "2 4" "DFT energy of a periodic water molecule, with k-points" cp2k.psmp -i kpoints.inp
job water_linear "3 4" "DFT energy of water, linear-scaling SCF" cp2k.psmp -i linear.inp
job water_xtb "2 6" "geometry optimisation of water with xTB" cp2k.psmp -i xtb.inp
