"""Python jobs with one known fault each. Usage: scripts.py SCENARIO [cured]"""
import importlib
import os
import sys

import numpy as np

IS_CURED = sys.argv[-1] == "cured"


def world():
    """The first call starts MPI."""
    return importlib.import_module("mpi4py.MPI").COMM_WORLD


def solve(values, steps):
    for _ in range(steps):
        values = np.sin(values)
        world().allreduce(values.sum())


def arrays():
    world()
    solve(np.arange(1e6), 250)


def loop():
    values = [float(i) for i in range(400000)]
    array = np.array(values)
    world()
    for _ in range(120):
        total = 0.0
        if IS_CURED:
            total = (array * array + 0.5).sum()
        else:
            for value in values:
                total += value * value + 0.5
        world().allreduce(total)


def elements():
    old, new = np.random.rand(60000), np.zeros(60000)
    world()
    for _ in range(60):
        if IS_CURED:
            new[1:-1] = np.sqrt(0.5 * (old[:-2] + old[2:]))
        else:
            for i in range(1, len(old) - 1):
                new[i] = np.sqrt(0.5 * (old[i - 1] + old[i + 1]))
        world().allreduce(new.sum())


def short_steps():
    """Python's bursts are so short that a sample's line is often read only in the next call of NumPy."""
    values = np.random.rand(40000)
    world()
    for _ in range(60):
        for _ in range(120):
            shift = sum([0.001 * i for i in range(400)])
            np.sin(values + shift, out=values)
        world().allreduce(values.sum())


def make_mesh():
    mesh = np.random.default_rng(1).random((900000, 6))
    np.savetxt("mesh.txt", mesh)
    np.save("mesh.npy", mesh)


def read_mesh():
    return np.load("mesh.npy") if IS_CURED else np.genfromtxt("mesh.txt")


def serial_setup():
    mesh = world().bcast(read_mesh() if world().rank == 0 else None)
    solve(mesh[world().rank::world().size].copy(), 60)


def late_mpi():
    for name in "scipy.stats", "scipy.signal", "sympy", "matplotlib.figure":
        if not IS_CURED:
            importlib.import_module(name)
    solve(np.arange(1e6), 40)


def early_mpi():
    world()
    late_mpi()


def pickles():
    records = [(i, float(i), str(i)) for i in range(50000)]
    array = np.zeros((50000, 3))
    values = np.arange(5e5)
    for _ in range(100):
        values = np.sin(values)
        if IS_CURED:
            world().Sendrecv_replace(array, 1 - world().rank)
        else:
            world().sendrecv(records, 1 - world().rank)


def many_files():
    folder = f"cases.{os.getpid()}"
    os.makedirs(folder)
    with open(f"{folder}/all.bin", "wb") as one:
        for i in range(20000):
            if i % 1000 == 0:
                world().Barrier()
            result = np.sin(np.arange(64.0) * i).tobytes()
            if IS_CURED:
                one.write(result)
                continue
            os.makedirs(f"{folder}/{i}", exist_ok=True)
            with open(f"{folder}/{i}/result.tmp", "wb") as file:
                file.write(result)
            os.rename(f"{folder}/{i}/result.tmp", f"{folder}/{i}/result.bin")


def hdf5_columns():
    first = 200 * world().rank
    with importlib.import_module("h5py").File("out.h5", "w", driver="mpio", comm=world()) as file:
        data, block = file.create_dataset("u", (3000, 400), "f8"), np.random.rand(3000, 200)
        if IS_CURED:
            with data.collective:
                data[:, first:first + 200] = block
        else:
            for column in range(200):
                data[:, first + column] = block[:, column]


def task(seed):
    return float(np.sort(np.random.default_rng(seed).random(400000))[7])


def farm():
    with importlib.import_module("mpi4py.futures").MPIPoolExecutor() as pool:
        print(sum(pool.map(task, range(100))))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
