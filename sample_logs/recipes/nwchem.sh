# Debian: nwchem-openmpi, nwchem-mpich and nwchem-data 7.0.2.
water() {
    printf '%s\n' "start water" geometry "O 0 0 0" "H 0.76 0.59 0" "H -0.76 0.59 0" end basis "* library $1" end "${@:2}"
}
water 6-31g "task dft gradient" > dft.nw
water cc-pvdz "task mp2 energy" > mp2.nw
water sto-3g "task scf energy" > scf.nw

program nwchem "Dense Linear Algebra" 7.0.2 openmpi
job water_dft "3 4" "DFT gradient of water" nwchem.openmpi dft.nw
job water_mp2 "2 4" "MP2 energy of water" nwchem.openmpi mp2.nw
program nwchem "Dense Linear Algebra" 7.0.2 mpich
ARMCI_USE_WIN_ALLOCATE=0 ARMCI_STRIDED_METHOD=IOV ARMCI_IOV_METHOD=BATCHED \
    job water_scf "2" "Hartree-Fock energy of water" nwchem.mpich scf.nw
