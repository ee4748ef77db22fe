"""Generated code calls MPI from its lines 1 and 6 in turn. Each code object is freed, so the next may get its addresses."""
from mpi4py import MPI

for turn in range(1000):
    exec(compile("\n" * (turn % 2 * 5) + "world.Barrier()", "generated.py", "exec"), {"world": MPI.COMM_WORLD})
