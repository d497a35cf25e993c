# Debian: quantum-espresso and quantum-espresso-data 6.7. conda-forge: qe 7.5 in $ENVS/qe.
export ESPRESSO_PSEUDO=/usr/share/espresso/pseudo

# silicon CALCULATION SYSTEM K_POINTS
silicon() {
    cat <<END
&control calculation='$1', nstep=3, tprnfor=.true. /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=16, $2 /
&electrons conv_thr=1e-5 /
&ions /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.26 0.25 0.25
K_POINTS $3
END
}
silicon scf "nbnd=24" $'automatic\n2 2 2 1 1 1' > bands.in
silicon md "nosym=.true." gamma > md.in
silicon scf "input_dft='pbe0', nqx1=1, nqx2=1, nqx3=1" $'automatic\n1 1 1 1 1 1' > hybrid.in
cat > copper.in <<'END'
&control calculation='scf', tstress=.true. /
&system ibrav=2, celldm(1)=6.73, nat=1, ntyp=1, ecutwfc=20, ecutrho=120, nbnd=12, occupations='smearing', degauss=0.02 /
&electrons conv_thr=1e-5 /
ATOMIC_SPECIES
Cu 63.55 Cu.pz-d-rrkjus.UPF
ATOMIC_POSITIONS alat
Cu 0 0 0
K_POINTS automatic
3 3 3 0 0 0
END

program espresso "Spectral Methods" 6.7 openmpi
job si_scalapack "4 6" "SCF of silicon with many empty bands, diagonalised on four ranks (-nd 4)" pw.x -nd 4 -in bands.in
job cu_scalapack "8" "SCF of copper, ultrasoft, two pools, diagonalised on four ranks (-nd 4)" pw.x -nk 2 -nd 4 -in copper.in
job si_md "2 5" "molecular dynamics of silicon at the gamma point" pw.x -nd 1 -in md.in
job si_hybrid "4 6" "SCF of silicon with exact exchange, two band groups" pw.x -nb 2 -nd 1 -in hybrid.in

program espresso "Spectral Methods" 7.5 qe
job v7_cu_pools "4 6" "SCF of copper, ultrasoft, two pools" pw.x -nk 2 -nd 1 -in copper.in
job v7_md_elpa "4 5" "molecular dynamics of silicon, diagonalised by ELPA on four ranks (-nd 4)" pw.x -nd 4 -in md.in
