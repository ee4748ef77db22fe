"""Rank 1 has more work."""
import time

from mpi4py import MPI


def solve(comm):
    for _ in range(6):
        time.sleep(0.02 + 0.08 * comm.rank)
        comm.Barrier()  # site: late


solve(MPI.COMM_WORLD)
