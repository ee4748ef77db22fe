"""Each rank solves systems of its own with serial MUMPS, which is loaded before the real MPI."""
import ctypes
import importlib

solve = ctypes.CDLL("./libsolver.so").solve
solve.argtypes, solve.restype = [ctypes.c_double], ctypes.c_double
world = importlib.import_module("mpi4py.MPI").COMM_WORLD
results = world.gather((world.rank, sum(solve(world.rank + step) for step in range(30))))
if world.rank == 0:
    print("result", results)
