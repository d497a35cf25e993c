"""One function, called from two lines."""

from mpi4py import MPI


def total():
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])  # sum


for step in range(6):
    total()  # first
    if step % 2:
        total()  # second
