#!/usr/bin/env python3
"""Shows what the shim adds to a rank's file call, and to the start of a process without MPI. Each figure is the median
of alternated rounds.

Usage: outside_mpi.py [BUILD]
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from mpi_jobs import HERE, figures_in, mpi_tool, run_in, with_shim

STARTS = {"/bin/true": 3000, "/bin/bash -c :": 3000, "/usr/bin/python3 -Sc pass": 1500}


def microseconds_to_run(words: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    os.waitpid(os.posix_spawn(words[0], words, environment, file_actions=quiet), 0)
    return (time.perf_counter() - start) * 1e6


def show(what: str, bare: float, added: float, unit: str) -> None:
    print(f"| {what} | {bare:.0f} {unit} | {added:.0f} {unit} | {added / bare:.1%} |", flush=True)


def main(build: Path) -> None:
    print("| | Bare | Added | Share |\n|---|---|---|---|")
    for files in (1, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            program = [str(build / "programs" / "openmpi" / "filecost"), str(files)]
            figures = figures_in(run_in(folder, [mpi_tool("mpirun", "openmpi"), "-n", "1", *with_shim(build), *program]))
        show(f"`pwrite` of 8 bytes, {files:,} open", figures["bare"], figures["added"], "ns")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    preloaded = {"LD_PRELOAD": str(build / "lib" / "libtaushim.so")}
    for command, rounds in STARTS.items():
        words = command.split()
        if Path(words[0]).exists():
            pairs = [(microseconds_to_run(words, {}), microseconds_to_run(words, preloaded)) for _ in range(rounds)]
            show(f"`{command.rsplit('/', 1)[1]}`", statistics.median(bare for bare, _ in pairs),
                 statistics.median(ours - bare for bare, ours in pairs), "µs")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parent / "build").resolve())
