# Debian: esys-particle 2.3.5.
cat > run.py <<'END'
import os, sys
from esys.lsm import *
from esys.lsm.util import Vec3, BoundingBox
from esys.lsm.geometry import *
workers = int(os.environ["OMPI_COMM_WORLD_SIZE"]) - 1
run = LsmMpi(numWorkerProcesses=workers, mpiDimList=[2, workers // 2, 1])
run.initNeighbourSearch(particleType="NRotSphere", gridSpacing=2.5, verletDist=0.2)
run.setNumTimeSteps(100)
run.setTimeStepSize(0.001)
run.setSpatialDomain(BoundingBox(Vec3(-2, -2, -2), Vec3(14, 14, 14)))
block = CubicBlock(dimCount=[10, 10, 6], radius=0.5)
run.createParticles(block)
if sys.argv[1] == "bonded":
    run.createConnections(ConnectionFinder(maxDist=0.01, bondTag=1, pList=block))
    run.createInteractionGroup(NRotBondPrms(name="bonds", normalK=1000.0, breakDistance=5.0, tag=1, scaling=True))
    run.createFieldSaver(ParticleScalarFieldSaverPrms(fieldName="e_kin", fileName="energy", fileFormat="SUM",
                                                      beginTimeStep=0, endTimeStep=100, timeStepIncr=5))
else:
    run.createInteractionGroup(NRotElasticPrms(name="contacts", normalK=1000.0, scaling=True))
    run.createWall(name="floor", posn=Vec3(0, -0.5, 0), normal=Vec3(0, 1, 0))
    run.createInteractionGroup(NRotElasticWallPrms(name="wall", wallName="floor", normalK=1000.0))
run.createInteractionGroup(GravityPrms(name="gravity", acceleration=Vec3(0, -98, 0)))
run.run()
END
program esys_particle "n-Body Methods" 2.3.5 openmpi
job bonded "3 5" "falling block of bonded spheres, with energy output" esysparticle run.py bonded
job settle "5 7" "loose spheres settling on a floor" esysparticle run.py loose
