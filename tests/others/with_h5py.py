"""All ranks write one HDF5 file together, and each reads another's part back."""
import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
with h5py.File("fields.h5", "w", driver="mpio", comm=world) as file:
    for step in range(100):
        field = file.create_dataset(f"step{step}", (world.size, 100_000), dtype="f8")
        with field.collective:
            field[world.rank] = numpy.sin(numpy.arange(100_000) * (step + world.rank))
with h5py.File("fields.h5", "r", driver="mpio", comm=world) as file:
    total = world.allreduce(sum(field[1 - world.rank].sum() for field in file.values()))
if world.rank == 0:
    print("result", total)
