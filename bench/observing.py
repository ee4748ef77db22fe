#!/usr/bin/env python3
"""Shows what watching a rank adds to a compute-bound run, by CPU clocks: the time of taushim's threads, the time
that the rank's own thread loses to interrupts, and resident memory. Each figure is the median of alternated runs.

Usage: observing.py [BUILD [SECONDS [openmpi|mpich]]]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from mpi_jobs import HERE, figures_in, mpi_tool, run_in, with_shim

ROUNDS = 5
FIGURES = ("other_threads", "interrupts", "resident")


def main(build: Path, seconds: str, mpi: str) -> None:
    program = [str(build / "programs" / mpi / "observecost"), seconds]
    modes = {"bare": ["env"], "default": with_shim(build), "TAUSHIM_SAMPLING=off": with_shim(build, "TAUSHIM_SAMPLING=off")}
    runs: dict[str, list[dict[str, float]]] = {mode: [] for mode in modes}
    for _ in range(ROUNDS):
        for mode, prefix in modes.items():
            with tempfile.TemporaryDirectory() as folder:
                runs[mode].append(figures_in(run_in(folder, [mpi_tool("mpirun", mpi), "-n", "1", *prefix, *program])))

    bare = runs.pop("bare")
    print("| added by | taushim's threads | interrupts | CPU time in all | memory |\n|---|---|---|---|---|")
    for mode, measured in runs.items():
        threads, interrupts, memory = (statistics.median(ours[name] - theirs[name] for ours, theirs in zip(measured, bare))
                                       for name in FIGURES)
        print(f"| {mode} | {threads:.2f}% | {interrupts:.2f}% | {threads + interrupts:.2f}% | {memory:.1f} MiB |")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parent / "build").resolve(),
         sys.argv[2] if len(sys.argv) > 2 else "10", sys.argv[3] if len(sys.argv) > 3 else "openmpi")
