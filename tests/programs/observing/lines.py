"""Computes in Python, computes in a library and sleeps, and prints how long each took. It reaches MPI through ctypes."""
import ctypes
import sys
import time

mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
library = ctypes.CDLL(sys.argv[1])
totals = {"interpreted": 0.0, "native": 0.0, "asleep": 0.0}


def cpu_wait():
    with open("/proc/thread-self/schedstat") as counts:
        return int(counts.read().split()[1]) / 1e9


def interpreted():
    return sum([number * number % 7 for number in range(150000)])  # site: interpreted


def native():
    library.burn(12000)  # site: native


def asleep():
    time.sleep(0.012)  # site: asleep


mpi.MPI_Init(None, None)
while totals["native"] < float(sys.argv[2]):
    for step in interpreted, native, asleep:
        begin = time.monotonic() - cpu_wait()
        step()  # site: step
        totals[step.__name__] += time.monotonic() - cpu_wait() - begin
mpi.MPI_Finalize()
for name, seconds in totals.items():
    print(name, seconds)
