# Debian: molds 0.3.1.
molecule() {
    printf '%s\n' THEORY "$1" THEORY_END "${@:2}" GEOMETRY "C 0 0 0" "C 1.53 0 0" "H -0.38 1.02 0" "H -0.38 -0.51 0.88" \
        "H -0.38 -0.51 -0.88" "H 1.91 -1.02 0" "H 1.91 0.51 0.88" "H 1.91 0.51 -0.88" GEOMETRY_END
}
molecule pm3 MD "total_steps 4" "dt 0.05" MD_END > md.in
molecule zindo/s CIS "davidson no" "active_occ 6" "active_vir 6" "nstates 4" CIS_END > cis.in
program molds "Dense Linear Algebra" 0.3.1 openmpi
job ethane_md "2 4" "PM3 molecular dynamics of ethane" molds md.in
job ethane_cis "3 6" "excited states of ethane with ZINDO/S" molds cis.in
