#!/usr/bin/env python3
"""Shows what tools add to patterns of MPI calls in long loops. See programs/paired.c. A cell is the median over runs."""

import argparse
import re
import shlex
import statistics
import tempfile
from pathlib import Path

from mpi_jobs import HERE, mpi_tool, run_in, with_shim


def medians_of(command: list[str], runs: int) -> dict[str, list[float]]:
    """For each pattern: the bare time, the added time, and their ratio within a run."""
    figures: dict[str, list[tuple[float, float, float]]] = {}
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            output = run_in(folder, command, may_fail=True)
        for name, bare, added in re.findall(r"^(\w+) bare (\S+) added (\S+)$", output, re.M):
            figures.setdefault(name, []).append((float(bare), float(added), float(added) / float(bare)))
    return {name: [statistics.median(column) for column in zip(*rows)] for name, rows in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer", action="append", default=[], metavar="NAME=COMMAND_PREFIX", help="built for Open MPI")
    arguments = parser.parse_args()
    modes: dict[str, list[str]] = {
        "taushim": [], "every call timed": ["TAUSHIM_TIMING=exact"], "tracing": ["TAU_TRACE=1"]}
    for mpi in "openmpi", "mpich":
        program = arguments.build / "programs" / mpi / "paired"
        if not program.exists():
            continue
        tools = {name: with_shim(arguments.build, *settings) for name, settings in modes.items()}
        if mpi == "openmpi":
            tools |= {peer.partition("=")[0]: shlex.split(peer.partition("=")[2]) for peer in arguments.peer}
        columns = [medians_of([mpi_tool("mpirun", mpi), "-n", "1", *prefix, str(program)], arguments.runs)
                   for prefix in tools.values()]
        print(f"\n| {mpi} | bare, ns | {' | '.join(tools)} |\n|---|---|{'---|' * len(tools)}")
        for name, (bare, _, _) in columns[0].items():
            cells = [f"{column[name][2]:.2f} ({column[name][1]:.0f} ns)" if name in column else "" for column in columns]
            print(f"| `{name}` | {bare:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
