#!/usr/bin/env python3
"""Shows the share of real applications' CPU time that is taushim's: its code in the ranks' threads, and its own threads.

Whole runs vary too much to compare their times, so `perf` samples each run and sorts the samples. That misses what
taushim does to the caches, and the kernel's part in its samples. Needs perf, and root for the kernel's samples.
The applications must be on PATH, built for the chosen MPI. MPICH's mpi4py comes from `scripts/setup others`.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from applications import write_water_box
from mpi_jobs import HERE, program_for, run_in, two_ranks, with_shim

MELT = """units lj
lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
fix 1 all nve
"""
WATER = """start water
geometry
O 0 0 0.117
H 0 0.757 -0.469
H 0 -0.757 -0.469
end
basis
* library aug-cc-pvqz
end
dft
xc b3lyp
direct
end
task dft energy
"""
JACOBI = """import numpy as np
from mpi4py import MPI
world = MPI.COMM_WORLD
grid = np.random.default_rng(world.rank).random((502, 1000))
for step in range(9000):
    world.Sendrecv(grid[1], 1 - world.rank, recvbuf=grid[-1], source=1 - world.rank)
    grid[1:-1, 1:-1] = (grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2]) / 4
    world.allreduce(grid[1].sum())
"""
PYTHONS = {"openmpi": Path("/usr/bin/python3"), "mpich": HERE.parent / "build/others/mpich/bin/python"}
LAMMPS = ["lmp", "-in", "in", "-log", "none"]


def text_file(name: str, text: str) -> Callable[[Path], object]:
    return lambda folder: (folder / name).write_text(text)


APPLICATIONS: dict[str, tuple[Callable[[Path], object], list[str]]] = {
    "LAMMPS": (text_file("in", MELT + "run 3000\n"), LAMMPS),
    "LAMMPS-dump": (text_file("in", MELT + "dump 1 all custom 4 dump.txt id x y z vx vy vz\nrun 1200\n"), LAMMPS),
    "GROMACS": (lambda folder: write_water_box(folder, 4, 3000),
                ["gmx_mpi", "mdrun", "-ntomp", "2", "-pin", "off", "-notunepme"]),
    "NWChem": (text_file("water.nw", WATER), ["nwchem", "water.nw"]),
    "ESPRESSO": (text_file("in", re.sub(r"ecutwfc *= *[\d.]+", "ecutwfc = 50",
                                        (HERE.parent / "tests/corpus/programs/silicon.in").read_text())),
                 ["pw.x", "-in", "in"]),
    "NumPy": (text_file("jacobi.py", JACOBI), ["python", "jacobi.py"]),
}


def shares_in(report: str) -> tuple[float, float, float]:
    """In the ranks' threads, in taushim's threads, and in its helper at the end; each as a share of the rest."""
    wrappers = threads = helper = rest = 0
    for count, thread, library in re.findall(r"^ *[\d.]+%? *\| *(\d+) *\|(.*?) *\|(.*)$", report, re.M):
        if thread == "taushim-helper":
            helper += int(count)
        elif thread.startswith("taushim"):
            threads += int(count)
        elif library.startswith(("libtaushim", "libunwind")):
            wrappers += int(count)
        else:
            rest += int(count)
    return wrappers / rest, threads / rest, helper / rest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--mpi", choices=list(PYTHONS), default="openmpi")
    parser.add_argument("applications", nargs="*", help=f"{', '.join(APPLICATIONS)}; default: all")
    arguments = parser.parse_args()
    print("| application | seconds | in the ranks' threads | taushim's threads | together | the helper, once |")
    print("|---" * 6 + "|")
    for name in arguments.applications or APPLICATIONS:
        prepare, (command, *words) = APPLICATIONS[name]
        program = str(PYTHONS[arguments.mpi]) if command == "python" else program_for(command, arguments.mpi)
        if not program or not Path(program).exists():
            print(f"| {name} | is not installed for this MPI |")
            continue
        with tempfile.TemporaryDirectory() as folder:
            prepare(Path(folder))
            began = time.monotonic()
            launcher = two_ranks(arguments.mpi, has_threads="-ntomp" in words)
            run_in(folder, ["perf", "record", "-o", "samples", "-F", "1499", *launcher,
                            *with_shim(arguments.build), program, *words])
            seconds = time.monotonic() - began
            wrappers, threads, helper = shares_in(
                run_in(folder, ["perf", "report", "-i", "samples", "-n", "-t", "|", "--sort", "comm,dso"]))
        print(f"| {name} | {seconds:.0f} | {wrappers:.2%} | {threads:.2%} | {wrappers + threads:.2%} | {helper:.2%} |",
              flush=True)


if __name__ == "__main__":
    main()
