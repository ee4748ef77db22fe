#!/usr/bin/env python3
"""Counts, with valgrind, the instructions that taushim adds to the call probes and spends on a round of views.

Usage: instructions.py [BUILD]
"""

import re
import sys
import tempfile
from pathlib import Path

from mpi_jobs import HERE, LAMMPS, mpi_tool, run_in, with_shim

PROBES = ("null_send", "self_message", "timer_pair")
CALLS = 5000
ROUNDS = 9  # As in probes.h.


def count(prefix: list[str], function: str, program: list[str], ranks: int = 1) -> tuple[float, int]:
    """Instructions of the busiest rank inside `function`, and the rounds of views."""
    with tempfile.TemporaryDirectory() as folder:
        output = run_in(folder, [mpi_tool("mpirun", "openmpi"), "-n", str(ranks), *prefix, "valgrind", "--tool=callgrind",
                                 f"--toggle-collect={function}", *program])
        rounds = sum(path.read_text().count('"view":"mpi"') for path in Path(folder).glob("*/views.jsonl"))
    return max(int(number) for number in re.findall(r"Collected : (\d+)", output)), rounds


def main(build: Path) -> None:
    program = [str(build / "programs" / "openmpi" / "callcost"), str(CALLS)]
    modes = {"taushim": with_shim(build), "tracing": with_shim(build, "TAU_TRACE=1")}
    print("| probe | bare | " + " | ".join(modes) + " |\n|---|---|" + "---|" * len(modes))
    for probe in PROBES:
        bare, *others = (count(prefix, probe, program)[0] / (CALLS * ROUNDS) for prefix in [["env"], *modes.values()])
        print(f"| {probe} | {bare:.0f} | " + " | ".join(f"+{each - bare:.0f}" for each in others) + " |")
    instructions, rounds = count(with_shim(build, "TAUSHIM_VIEW_PERIOD=1s"), "*PeriodicViews::on_alarm*", LAMMPS, ranks=2)
    print(f"\nA round of views in LAMMPS: {instructions / (rounds - 1):.0f} instructions, over {rounds - 1} rounds")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parent / "build").resolve())
