#!/usr/bin/env python3
"""Measures what taushim, and any other tool, adds to MPI calls and to LAMMPS.

Each round runs every tool once, in a new order. A cell is the median of each round's difference, and then the middle
half of them. paired.py is more precise for the patterns that it has.
"""

import argparse
import csv
import random
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from mpi_jobs import HERE, LAMMPS, figures_in, mpi_tool, run_in, with_shim

CLOCK_READS = "two_clock_reads"
BARE = "bare"
MODES: dict[str, list[str]] = {
    "taushim": [], "exact": ["TAUSHIM_TIMING=exact"], "tracing": ["TAU_TRACE=1"], "6 frames": ["TAU_CALLSITE_DEPTH=6"],
    "sampling": ["TAU_SAMPLING=1"], "views at 100 ms": ["TAUSHIM_VIEW_PERIOD=100ms"]}

Figures = dict[str, float]
Round = dict[str, Figures]


def peer(text: str) -> tuple[str, list[str]]:
    name, _, prefix = text.partition("=")
    if not name.strip() or not prefix.strip() or name.strip() in (BARE, *MODES):
        raise argparse.ArgumentTypeError(f"expected NAME=COMMAND_PREFIX, found {text!r}")
    return name.strip(), shlex.split(prefix)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="the build folder")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--calls", type=int, default=20000, help="in each timed loop of a call probe")
    parser.add_argument("--mpi", choices=["openmpi", "mpich"], action="append", help="default: each that is built")
    parser.add_argument("--no-lammps", action="store_true")
    parser.add_argument("--peer", type=peer, action="append", default=[], metavar="NAME=COMMAND_PREFIX",
                        help="another tool, as the words between mpirun and the program; runs with the first MPI")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds must be 2 or more")
    if arguments.calls < 1:
        parser.error("--calls must be 1 or more")
    return arguments


@dataclass
class Program:
    words: list[str]
    tools: list[str]
    placement: tuple[str, ...] = ("-n", "2", "-bind-to", "core")


def journal_bytes_per_call(build: Path, folder: str) -> Figures:
    size = sum(path.stat().st_size for path in Path(folder).glob("taushim-*/data/*.journal"))
    if size == 0:
        return {}
    # The last part of a journal is still in its rank's data file.
    size += sum(path.stat().st_size for path in Path(folder).glob("taushim-*/data/*.dat"))
    table = run_in(folder, [str(build / "bin" / "taushim"), "report", "--format", "csv"])
    return {"lammps_journal_bytes": size / sum(int(row["calls"]) for row in csv.DictReader(table.splitlines()))}


def run_job(build: Path, command: list[str], is_peer: bool) -> Figures:
    """Runs a job in a new folder, and returns the figures that it prints, even if another tool then crashes it."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        output = run_in(folder, command, may_fail=is_peer)
        wall_time = time.perf_counter() - start
        if loop := re.search(r"Loop time of (\S+)", output):
            return {"lammps_loop": float(loop[1]), "lammps_wall": wall_time} | journal_bytes_per_call(build, folder)
    return figures_in(output)


def programs_for(mpi: str, build: Path, peers: list[str], calls: int, with_lammps: bool) -> list[Program]:
    folder = build / "programs" / mpi
    usual = [BARE, "taushim"]
    programs = [Program([str(folder / "callcost"), str(calls)], [*usual, "exact", "tracing", "6 frames", *peers]),
                Program([str(folder / "patterncost"), str(calls)], [*usual, "exact", "tracing", *peers]),
                Program([str(folder / "threadcost")], usual, ("-n", "1", "-bind-to", "none")),
                Program([str(folder / "jobcost")], usual)]
    if compiler := shutil.which(mpi_tool("mpif90", mpi)):
        subprocess.run([compiler, "-O2", HERE / "programs" / "callcost.f90", "-o", folder / "callcost-fortran"], check=True)
        programs.append(Program([str(folder / "callcost-fortran")], usual))
    # Debian's LAMMPS is built for Open MPI.
    if with_lammps and mpi == "openmpi" and shutil.which("lmp"):
        programs.append(Program(LAMMPS, [*usual, "tracing", "sampling", "views at 100 ms", *peers]))
    return programs


def run_round(mpi: str, build: Path, programs: list[Program], tools: dict[str, list[str]]) -> Round:
    figures: Round = {name: {} for name in tools}
    for program in programs:
        for name in random.sample(program.tools, len(program.tools)):
            command = [mpi_tool("mpirun", mpi), *program.placement, *tools[name], *program.words]
            figures[name] |= run_job(build, command, is_peer=name not in (BARE, *MODES))
    return figures


def spread(values: list[float], digits: int) -> str:
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def unit_of(probe: str) -> str:
    units = {"_loop": "s", "_wall": "s", "_ms": "ms", "_mb": "MB", "_bytes": "B a call"}
    return next((unit for suffix, unit in units.items() if probe.endswith(suffix)), "ns")


def cell(rounds: list[Round], tool: str, probe: str) -> str:
    unit = unit_of(probe)
    if any(probe not in each[tool] for each in rounds):
        return ""
    if tool == BARE or probe not in rounds[0][BARE]:
        return f"{spread([each[tool][probe] for each in rounds], 2 if unit == 's' else 1)} {unit}"
    if unit == "s":
        return "x" + spread([each[tool][probe] / each[BARE][probe] for each in rounds], 3)
    return f"+{spread([each[tool][probe] - each[BARE][probe] for each in rounds], 1)} {unit}"


def print_table(mpi: str, rounds: list[Round]) -> None:
    tools = [tool for tool, figures in rounds[0].items() if figures]
    print(f"\n{mpi}, {len(rounds)} rounds. + is added cost, and x is a ratio. "
          f"Two clock reads take {cell(rounds, BARE, CLOCK_READS)}.\n")
    print("| probe | " + " | ".join(tools) + " |\n|---|" + "---|" * len(tools))
    for probe in dict.fromkeys(probe for tool in tools for probe in rounds[0][tool] if probe != CLOCK_READS):
        print(f"| {probe} | " + " | ".join(cell(rounds, tool, probe).replace("+-", "-") for tool in tools) + " |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    built = [mpi for mpi in ("openmpi", "mpich") if (build / "programs" / mpi / "callcost").exists()]
    if not built or not set(arguments.mpi or []) <= set(built):
        raise SystemExit(f"{build} has no callcost for that MPI; run scripts/build first")
    for index, mpi in enumerate(arguments.mpi or built):
        peers = {name: ["env", "CALLCOST_NO_TIMERS=1", *prefix] for name, prefix in (arguments.peer if index == 0 else [])}
        tools: dict[str, list[str]] = {BARE: []}
        tools |= {name: with_shim(build, *settings) for name, settings in MODES.items()} | peers
        programs = programs_for(mpi, build, list(peers), arguments.calls, not arguments.no_lammps)
        print_table(mpi, [run_round(mpi, build, programs, tools) for _ in range(arguments.rounds)])


if __name__ == "__main__":
    main()
