"""An ordinary mpi4py program."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
values, sums = array("d", [1.0] * 100), array("d", [0.0] * 100)
for _ in range(7):
    world.Allreduce(values, sums)
for _ in range(3):
    world.Sendrecv(values, 1 - world.rank, recvbuf=sums)
total = world.allreduce(1.0)
if world.rank == 0:
    print(total, flush=True)
