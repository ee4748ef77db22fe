"""Rank 1 has more work."""
import time

import numpy as np
from mpi4py import MPI

VALUES = np.ones(100000)


def solve(comm):
    for _ in range(6):
        end = time.monotonic() + 0.02 + 0.08 * comm.rank
        while time.monotonic() < end:
            np.sin(VALUES, out=VALUES)
        comm.Barrier()  # site: late


solve(MPI.COMM_WORLD)
