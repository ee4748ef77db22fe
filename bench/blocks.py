#!/usr/bin/env python3
"""Measures how much a tool's wrappers slow real applications, by alternating blocks inside one job.

See alternate.c. What a tool does on its own threads falls on both kinds of block; observing.py measures that.
Two rows check the method: one without a tool, and one with a known delay. The applications must be on PATH, built for the
chosen MPI.
"""

import argparse
import math
import re
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from applications import write_water_box
from mpi_jobs import HERE, program_for, run_in, two_ranks

KNOWN_DELAY_NS = 2000
STEPS_FOR_DELAY = 25  # As in alternate.c.


@dataclass
class Application:
    name: str
    prepare: Callable[[Path], object]
    words: list[str]
    block_ns: int
    has_threads: bool = False


def applications() -> list[Application]:
    """LAMMPS makes short calls, HPCC polls, and GROMACS has two threads on each rank."""
    small = (HERE / "lammps-small.in").read_text().replace("run 40000", "run 400000")
    hpcc = "  out 8 1 2000 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8  0 1200 0 40 ".replace(" ", "\n")
    return [Application("LAMMPS", lambda folder: (folder / "in").write_text(small),
                        ["lmp", "-in", "in", "-log", "none"], 500_000),
            Application("HPCC", lambda folder: (folder / "hpccinf.txt").write_text(hpcc), ["hpcc"], 500_000),
            Application("GROMACS", lambda folder: write_water_box(folder, 2.6, 5000),
                        ["gmx_mpi", "mdrun", "-ntomp", "2", "-pin", "off", "-notunepme"], 10_000_000, has_threads=True)]


def pairs_of(application: Application, mpi: str, preload: list[str], settings: list[str]) -> list[tuple[int, int]]:
    """The progress in each pair of blocks, without the tool and with it."""
    with tempfile.TemporaryDirectory() as folder:
        application.prepare(Path(folder))
        output = run_in(folder, [*two_ranks(mpi, application.has_threads), f"LD_PRELOAD={':'.join(preload)}",
                                 f"BLOCK_NS={application.block_ns}", *settings, *application.words])
    return [(int(bare), int(tool)) for bare, tool in re.findall(r"^pair (\d+) (\d+)$", output, re.M)]


def slowdown(pairs: list[tuple[int, int]]) -> str:
    """Each pair of blocks has the same weight, so a program's phases count by their duration. The margin is a 95% interval."""
    shares = [(bare - tool) / (bare + tool) for bare, tool in pairs]
    mean, error = statistics.fmean(shares), statistics.stdev(shares) / math.sqrt(len(shares))
    return f"{(1 + mean) / (1 - mean) - 1:+.2%} ± {1.96 * 2 * error / (1 - mean) ** 2:.2%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--mpi", choices=["openmpi", "mpich"], default="openmpi")
    parser.add_argument("--runs", type=int, default=4, help="of each tool; more narrow the margins")
    parser.add_argument("--peer", action="append", default=[], metavar="'NAME LIBRARY [VARIABLE=VALUE...]'")
    parser.add_argument("applications", nargs="*", help="LAMMPS, HPCC or GROMACS; default: all")
    arguments = parser.parse_args()
    switch, shim = (str(arguments.build / path) for path in (f"programs/{arguments.mpi}/libalternate.so", "lib/libtaushim.so"))
    tools: dict[str, tuple[list[str], list[str]]] = {
        "no tool": ([switch], []), "known delay": ([switch], [f"DELAY_NS={KNOWN_DELAY_NS}"]),
        "taushim": ([switch, shim], []), "tracing": ([switch, shim], ["TAU_TRACE=1"])}
    tools |= {name: ([switch, library], settings) for name, library, *settings in map(str.split, arguments.peer)}
    print("| application | tool | slower by |\n|---|---|---|")
    for application in applications():
        if arguments.applications and application.name not in arguments.applications:
            continue
        if not (program := program_for(application.words[0], arguments.mpi)):
            print(f"| {application.name} | is not installed for this MPI | |")
            continue
        application.words[0] = program
        for name, (preload, settings) in tools.items():
            pairs = [pair for _ in range(arguments.runs) for pair in pairs_of(application, arguments.mpi, preload, settings)]
            if name == "known delay":
                delayed = statistics.fmean(tool for _, tool in pairs) / STEPS_FOR_DELAY * KNOWN_DELAY_NS / application.block_ns
                name += f" of {delayed / (1 - delayed):.2%}"
            print(f"| {application.name} | {name} | {slowdown(pairs)} |", flush=True)


if __name__ == "__main__":
    main()
