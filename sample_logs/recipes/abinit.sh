# Debian: abinit and abinit-data 9.6.2.
cat > relax.abi <<END
acell 3*10.2 rprim 0 .5 .5 .5 0 .5 .5 .5 0
ntypat 1 znucl 14 natom 2 typat 1 1 xred 0 0 0 .26 .25 .25
ecut 5 ngkpt 3 3 3 nshiftk 1 shiftk 0 0 0 nstep 5 toldfe 1e-5 chksymbreak 0 chksymtnons 0
ionmov 2 ntime 2
pseudos "$(find /usr/share/abinit -name '14si.pspnc' | head -1)"
END
sed 's/^ionmov.*/ndtset 2 getwfk2 1 kptopt2 2 rfphon2 1 rfatpol2 1 1 rfdir2 1 0 0 nqpt2 1 qpt2 0 0 0/' relax.abi > phonon.abi
BEFORE="rm -f *.abo*"
program abinit "Spectral Methods" 9.6.2 openmpi
job si_relax "2 5" "relaxation of silicon, parallel over k-points" abinit relax.abi
job si_phonon "2 7" "phonon of silicon by perturbation theory" abinit phonon.abi
