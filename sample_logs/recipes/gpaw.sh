# Debian: gpaw 22.8.0 and gpaw-data.
cat > run.py <<'END'
import sys
from ase.build import bulk, molecule
from gpaw import GPAW, PW
loose = dict(convergence=dict(energy=0.1, density=0.05, eigenstates=0.1))
if sys.argv[1] == "pw":
    atoms = bulk("Si")
    atoms.calc = GPAW(mode=PW(150), kpts=(3, 3, 3), **loose)
else:
    atoms = molecule("H2O", vacuum=2.4)
    atoms.calc = GPAW(mode=sys.argv[1], h=0.25, **loose)
atoms.get_forces()
END
program gpaw "Structured Grids" 22.8.0 openmpi
job water_fd "2 4" "forces in water, finite differences" /usr/bin/python3 /usr/bin/gpaw python run.py fd
job si_pw "2 4" "forces in silicon, plane waves and k-points" /usr/bin/python3 /usr/bin/gpaw python run.py pw
