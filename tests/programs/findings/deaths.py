"""A Python job whose rank 1 raises, spins or waits on a lock, as its argument says."""
import sys
import threading

from mpi4py import MPI


def converge():
    residual = float("nan")
    while not residual < 1e-9:
        residual *= 0.5


held = threading.Lock()
held.acquire()
for step in range(20):
    if MPI.COMM_WORLD.rank == 1 and step == 10:
        if sys.argv[1] == "raise":
            raise KeyError("dt")
        if sys.argv[1] == "spin":
            converge()
        held.acquire()  # site: lock
    MPI.COMM_WORLD.allreduce(step)
