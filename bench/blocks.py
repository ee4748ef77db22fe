#!/usr/bin/env python3
"""Measures how much a tool's wrappers slow real applications under Open MPI, by alternating blocks inside one job.

See alternate.c. What a tool does on its own threads falls on both kinds of block; observing.py measures that.
Two rows check the method: one without a tool, and one with a known delay.
"""

import argparse
import math
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from applications import write_water_box
from mpi_jobs import HERE, mpi_tool, run_in

BOUND = ["--bind-to", "core"]
KNOWN_DELAY_NS = 2000
STEPS_FOR_DELAY = 25  # As in alternate.c.


@dataclass
class Application:
    name: str
    prepare: Callable[[Path], object]
    placement: list[str]
    words: list[str]
    block_ns: int


def applications() -> list[Application]:
    """LAMMPS makes short calls, HPCC polls, and GROMACS has two threads on each rank."""
    small = (HERE / "lammps-small.in").read_text().replace("run 40000", "run 400000")
    hpcc = "  out 8 1 2000 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8  0 1200 0 40 ".replace(" ", "\n")
    return [Application("LAMMPS", lambda folder: (folder / "in").write_text(small), BOUND,
                        ["lmp", "-in", "in", "-log", "none"], 500_000),
            Application("HPCC", lambda folder: (folder / "hpccinf.txt").write_text(hpcc), BOUND, ["hpcc"], 500_000),
            Application("GROMACS", lambda folder: write_water_box(folder, 2.6, 5000),
                        ["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "-x", "OMP_WAIT_POLICY=passive"],
                        ["gmx_mpi", "mdrun", "-ntomp", "2", "-pin", "off", "-notunepme"], 10_000_000)]


def pairs_of(application: Application, preload: list[str], settings: list[str]) -> list[tuple[int, int]]:
    """The progress in each pair of blocks, without the tool and with it."""
    with tempfile.TemporaryDirectory() as folder:
        application.prepare(Path(folder))
        output = run_in(folder, [mpi_tool("mpirun", "openmpi"), "-n", "2", *application.placement, "env",
                                 f"LD_PRELOAD={':'.join(preload)}", f"BLOCK_NS={application.block_ns}", *settings,
                                 *application.words])
    return [(int(bare), int(tool)) for bare, tool in re.findall(r"^pair (\d+) (\d+)$", output, re.M)]


def slowdown(pairs: list[tuple[int, int]]) -> str:
    """Each pair of blocks has the same weight, so a program's phases count by their duration. The margin is a 95% interval."""
    shares = [(bare - tool) / (bare + tool) for bare, tool in pairs]
    mean, error = statistics.fmean(shares), statistics.stdev(shares) / math.sqrt(len(shares))
    return f"{(1 + mean) / (1 - mean) - 1:+.2%} ± {1.96 * 2 * error / (1 - mean) ** 2:.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--runs", type=int, default=4, help="of each tool; more narrow the margins")
    parser.add_argument("--peer", action="append", default=[], metavar="'NAME LIBRARY [VARIABLE=VALUE...]'")
    parser.add_argument("applications", nargs="*", help="LAMMPS, HPCC or GROMACS; default: all")
    arguments = parser.parse_args()
    switch, shim = (str(arguments.build / path) for path in ("programs/openmpi/libalternate.so", "lib/libtaushim.so"))
    tools: dict[str, tuple[list[str], list[str]]] = {
        "no tool": ([switch], []), "known delay": ([switch], [f"DELAY_NS={KNOWN_DELAY_NS}"]),
        "taushim": ([switch, shim], []), "tracing": ([switch, shim], ["TAU_TRACE=1"])}
    tools |= {name: ([switch, library], settings) for name, library, *settings in map(str.split, arguments.peer)}
    print("| application | tool | slower by |\n|---|---|---|")
    for application in applications():
        if arguments.applications and application.name not in arguments.applications:
            continue
        if not shutil.which(application.words[0]):
            print(f"| {application.name} | is not installed | |")
            continue
        for name, (preload, settings) in tools.items():
            pairs = [pair for _ in range(arguments.runs) for pair in pairs_of(application, preload, settings)]
            if name == "known delay":
                delayed = statistics.fmean(tool for _, tool in pairs) / STEPS_FOR_DELAY * KNOWN_DELAY_NS / application.block_ns
                name += f" of {delayed / (1 - delayed):.2%}"
            print(f"| {application.name} | {name} | {slowdown(pairs)} |", flush=True)


if __name__ == "__main__":
    main()
