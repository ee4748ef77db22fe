"""An mpi4py job: a pickled message, then four tasks for a pool."""
from mpi4py import MPI
from mpi4py.futures import MPICommExecutor

world = MPI.COMM_WORLD
if world.rank == 0:
    world.send({"answer": 42}, dest=1)
else:
    assert world.recv(source=0) == {"answer": 42}
with MPICommExecutor(world) as pool:
    if pool is not None:
        print(list(pool.map(abs, [-1, -2, -3, -4])))
