"""Calls MPI from Python: through mpi4py, or with an argument through ctypes."""

import ctypes
import sys

if len(sys.argv) == 1:
    from mpi4py import MPI
    barrier, finalize = MPI.COMM_WORLD.Barrier, MPI.Finalize
else:
    world = ctypes.byref(ctypes.c_int.in_dll(ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL), "ompi_mpi_comm_world"))
    process = ctypes.CDLL(None)
    process.MPI_Init(None, None)
    barrier, finalize = process.MPI_Barrier, process.MPI_Finalize
arguments = () if len(sys.argv) == 1 else (world,)


def exchange():
    barrier(*arguments)  # site: exchange


class Solver:
    def größe(self, steps):
        for _ in range(steps):
            yield exchange()  # site: generator


def solve():
    return list(Solver().größe(7))  # site: solve


solve()  # site: first
for _ in range(3):
    exchange()  # site: second
finalize()
