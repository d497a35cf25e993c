# Debian: python3-meep-openmpi 1.25.0.
cat > run.py <<'END'
import sys
import meep as mp
source = [mp.Source(mp.GaussianSource(0.3, fwidth=0.2), mp.Ez, mp.Vector3(-1))]
glass = mp.Medium(epsilon=12)
if sys.argv[1] == "guide":
    guide = [mp.Block(mp.Vector3(mp.inf, 1, mp.inf), material=glass)]
    run = mp.Simulation(mp.Vector3(16, 8), 10, geometry=guide, sources=source, boundary_layers=[mp.PML(1)])
    run.add_flux(0.3, 0.2, 20, mp.FluxRegion(mp.Vector3(5), mp.Vector3(0, 2)))
else:
    run = mp.Simulation(mp.Vector3(3, 3, 3), 8, geometry=[mp.Sphere(0.7, material=glass)], sources=source, k_point=mp.Vector3(0.1))
run.run(until=15)
END
program meep "Structured Grids" 1.25.0 openmpi
job waveguide "3 6" "waveguide in two dimensions, with absorbing edges" /usr/bin/python3 run.py guide
job crystal "2 4" "periodic lattice of spheres in three dimensions" /usr/bin/python3 run.py crystal
