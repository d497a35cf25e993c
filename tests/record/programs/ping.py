"""Three buffers of 1,000 bytes one way, and an object that pickles to 18 bytes the other."""

import pickle

from mpi4py import MPI

world = MPI.COMM_WORLD
MPI.pickle.PROTOCOL = 4
assert len(pickle.dumps("abc", 4)) == 18
for _ in range(3):
    if world.rank == 0:
        world.Send(bytes(1000), dest=1)
    else:
        world.Recv(bytearray(5000))
if world.rank == 0:
    assert world.recv() == "abc"
else:
    world.send("abc", dest=0)
