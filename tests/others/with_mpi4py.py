"""Messages, collectives, windows and files, in the forms that mpi4py chooses for its library."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
other, total = 1 - world.rank, 0.0
values, received = array("d", range(1000)), array("d", [0.0] * 1000)
window = MPI.Win.Allocate(8000, comm=world)
file = MPI.File.Open(world, "values.dat", MPI.MODE_CREATE | MPI.MODE_RDWR)
for step in range(20000):
    values[step % 1000] += world.rank
    MPI.Request.Waitall([world.Irecv(received, other), world.Isend(values, other)])
    total += sum(received) + world.allreduce(step) + len(world.bcast({"step": [step] * 10}))
    if step % 100 == 0:
        window.Fence()
        window.Put(values, other)
        window.Fence()
        file.Write_at_all(8000 * world.rank, window.tomemory())
file.Sync()
world.Barrier()
file.Read_at_all(8000 * other, received)
file.Close()
window.Free()
if world.rank == 0:
    print("result", total, sum(received))
