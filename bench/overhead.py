#!/usr/bin/env python3
"""Measures what taushim, and any other tool, adds to MPI calls and to LAMMPS.

Each round runs every tool once, in a new order, and compares it with that round's bare run, so that a
machine's drift cancels. Cells are the median over the rounds, then the middle half of them.
"""

import argparse
import os
import random
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
FLOOR = "two_clock_reads"
BARE = "bare"

Figures = dict[str, float]
Round = dict[str, Figures]


def peer(text: str) -> tuple[str, list[str]]:
    name, _, prefix = text.partition("=")
    if not name.strip() or not prefix.strip() or name.strip() == BARE:
        raise argparse.ArgumentTypeError(f"expected NAME=COMMAND_PREFIX, found {text!r}")
    return name.strip(), shlex.split(prefix)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="the build folder")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--mpi", choices=["openmpi", "mpich"], action="append", help="default: each that is built")
    parser.add_argument("--no-lammps", action="store_true")
    parser.add_argument("--peer", type=peer, action="append", default=[], metavar="NAME=COMMAND_PREFIX",
                        help="another tool, as the words between mpirun and the program; runs with the first MPI")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("--rounds must be 2 or more")
    return arguments


def mpi_tool(name: str, mpi: str) -> str:
    return shutil.which(f"{name}.{mpi}") or name


def run_job(mpi: str, words: list[str]) -> Figures:
    """Runs in a folder of its own, and returns the figures that the program prints."""
    environment = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    command = [mpi_tool("mpirun", mpi), "-n", "2", "-bind-to", "core", *words]
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, errors="replace", timeout=900, check=False)
        wall_time = time.perf_counter() - start
    figures = {name: float(value) for name, value in re.findall(r"^callcost (\w+) (\S+)$", done.stdout, re.M)}
    if loop := re.search(r"Loop time of (\S+)", done.stdout):
        figures = {"lammps_loop": float(loop[1]), "lammps_wall": wall_time}
    if done.returncode != 0 or not figures:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return figures


def programs_for(mpi: str, build: Path, with_lammps: bool) -> list[list[str]]:
    folder = build / "programs" / mpi
    programs = [[str(folder / "callcost")]]
    if compiler := shutil.which(mpi_tool("mpif90", mpi)):
        subprocess.run([compiler, "-O2", HERE / "callcost.f90", "-o", folder / "callcost-fortran"], check=True)
        programs.append([str(folder / "callcost-fortran")])
    # Debian's LAMMPS is built for Open MPI.
    if with_lammps and mpi == "openmpi" and shutil.which("lmp"):
        programs.append(["lmp", "-in", str(HERE / "lammps-small.in"), "-log", "none"])
    return programs


def run_round(mpi: str, programs: list[list[str]], tools: dict[str, list[str]]) -> Round:
    figures: Round = {name: {} for name in tools}
    for program in programs:
        for name in random.sample(list(tools), len(tools)):
            figures[name] |= run_job(mpi, tools[name] + program)
    return figures


def spread(values: list[float], digits: int) -> str:
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def cell(rounds: list[Round], tool: str, probe: str) -> str:
    if tool == BARE:
        is_seconds = probe.startswith("lammps")
        return spread([each[BARE][probe] for each in rounds], 2 if is_seconds else 1) + (" s" if is_seconds else " ns")
    if probe.startswith("lammps"):
        return "x" + spread([each[tool][probe] / each[BARE][probe] for each in rounds], 2)
    return "+" + spread([(each[tool][probe] - each[BARE][probe]) / each[BARE][FLOOR] for each in rounds], 2)


def print_table(mpi: str, rounds: list[Round]) -> None:
    tools = list(rounds[0])
    print(f"\n{mpi}, {len(rounds)} rounds. + is added cost in floors of {cell(rounds, BARE, FLOOR)}; x is a ratio.\n")
    print("| probe | " + " | ".join(tools) + " |\n|---|" + "---|" * len(tools))
    for probe in rounds[0][BARE]:
        if probe != FLOOR:
            print(f"| {probe} | " + " | ".join(cell(rounds, tool, probe).replace("+-", "-") for tool in tools) + " |")


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    built = [mpi for mpi in ("openmpi", "mpich") if (build / "programs" / mpi / "callcost").exists()]
    if not built or not set(arguments.mpi or []) <= set(built):
        raise SystemExit(f"{build} has no callcost for that MPI; run scripts/build first")
    shim = ["env", f"LD_PRELOAD={build / 'lib' / 'libtaushim.so'}"]
    for index, mpi in enumerate(arguments.mpi or built):
        tools: dict[str, list[str]] = {BARE: [], "taushim": shim, "taushim tracing": [*shim, "TAU_TRACE=1"]}
        tools |= dict(arguments.peer if index == 0 else [])
        programs = programs_for(mpi, build, not arguments.no_lammps)
        print_table(mpi, [run_round(mpi, programs, tools) for _ in range(arguments.rounds)])


if __name__ == "__main__":
    main()
