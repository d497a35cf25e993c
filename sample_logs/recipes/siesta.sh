# conda-forge: siesta 5.4.2 (Open MPI) in $ENVS/siesta. Debian: abinit-data, for a pseudopotential.
cp /usr/share/abinit/psp/14_Si_oncv.psml Si.psml
# silicon SETTING...
silicon() {
    printf '%s\n' "NumberOfSpecies 1" "NumberOfAtoms 2" "LatticeConstant 5.43 Ang" "PAO.BasisSize SZ" "MeshCutoff 40 Ry" \
        "%block ChemicalSpeciesLabel" "1 14 Si" "%endblock ChemicalSpeciesLabel" \
        "%block LatticeVectors" "0.0 0.5 0.5" "0.5 0.0 0.5" "0.5 0.5 0.0" "%endblock LatticeVectors" \
        "AtomicCoordinatesFormat Fractional" "%block AtomicCoordinatesAndAtomicSpecies" "0.0 0.0 0.0 1" "0.26 0.25 0.25 1" \
        "%endblock AtomicCoordinatesAndAtomicSpecies" "MaxSCFIterations 4" "SCF.MustConverge false" "$@"
}
silicon "kgrid.Cutoff 7 Ang" "Diag.ParallelOverK true" > kpoints.fdf
silicon "MD.TypeOfRun Verlet" "MD.FinalTimeStep 2" > md.fdf
program siesta "Dense Linear Algebra" 5.4.2 siesta
job si_kpoints "2 4" "SCF of silicon, parallel over k-points" siesta kpoints.fdf
job si_md "2 4" "molecular dynamics of silicon at the gamma point, with ScaLAPACK" siesta md.fdf
