#!/usr/bin/env python3
"""Times the analysis of real traces of two lengths: by `taushim report`, and by `taushim-analyze` in 1, 2 and 5 processes."""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

from costs import cost_of
from mpi_jobs import HERE, crowded_launcher, run_in, with_shim


def launcher(ranks: int) -> list[str]:
    return [*crowded_launcher(), "--mca", "mpi_yield_when_idle", "1", "-n", str(ranks)]


def measure(build: Path, ranks: int, steps: int, rounds: int) -> None:
    command = str(build / "bin" / "taushim")
    with tempfile.TemporaryDirectory() as folder:
        run_in(folder, [*launcher(ranks), *with_shim(build, "TAU_TRACE=1", "TAU_PROFILE_FORMAT=none"),
                        str(build / "programs" / "openmpi" / "stencil"), str(steps)])
        [events] = re.findall(r"(\d+) events", run_in(folder, [command, "trace", "check"]))
        costs = [cost_of([command, "report", folder]) for _ in range(rounds)]
        rates = [int(events) / cost.cpu_seconds / 1e6 for cost in costs]
        print(f"{events} events: the report reads {max(rates):.1f} million a CPU second (median {statistics.median(rates):.1f}), "
              f"and holds {costs[0].megabytes:.0f} MB")
        for processes in 1, 2, 5:
            print(run_in(folder, [*launcher(processes), str(build / "bin" / "taushim-analyze")]), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--ranks", type=int, default=20)
    parser.add_argument("--steps", type=int, default=10000, help="of the longer trace, which is ten times the shorter")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    for steps in arguments.steps // 10, arguments.steps:
        measure(arguments.build, arguments.ranks, steps, arguments.rounds)


if __name__ == "__main__":
    main()
