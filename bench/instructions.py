#!/usr/bin/env python3
"""Counts, with valgrind, the instructions that taushim adds to the probes and spends on a round of views."""

import argparse
import json
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from mpi_jobs import HERE, LAMMPS, mpi_tool, run_in, with_shim

# Work that taushim schedules by the clock would differ from run to run under valgrind, so it is turned off.
STEADY = ("TAUSHIM_TIMING=exact", "TAUSHIM_CALLERS=0", "TAUSHIM_SAMPLING=off")
# One process with no launcher and no network, which Open MPI would poll by the clock.
ALONE = ("OMPI_MCA_ess_singleton_isolated=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self", "OMPI_MCA_mpi_event_tick_rate=0")
PROGRAMS = {"callcost": 2000, "patterncost": 1000}
# Instructions that the caller of such work spends on calling it, and by how many that may differ between callers.
AROUND_A_SLOW_CALL = 8
AROUND_MARGIN = 4


class Count(NamedTuple):
    instructions: float
    # By how much it may be off. That is nearly zero on an idle machine, where few calls are slow.
    margin: float


def without_slow_calls(dump: str, repeats: int) -> Count:
    """The instructions in a file of callgrind's, less the extra work for calls and stretches that lasted long.

    Under valgrind any call may last that long, depending on the machine's speed and load.
    """
    [total] = re.findall(r"^totals: (\d+)", dump, re.M)
    slow = re.findall(r"^cfn=.*::(?:end_notable_call|look_up_stretch)\(.*\ncalls=(\d+).*\n\S+ (\d+)", dump, re.M)
    steady = int(total) - sum(int(inside) + AROUND_A_SLOW_CALL * int(calls) for calls, inside in slow)
    return Count(steady / repeats, AROUND_MARGIN * sum(int(calls) for calls, _ in slow) / repeats)


def per_repeat(prefix: list[str], program: Path, calls: int) -> dict[str, Count]:
    """Instructions for one repeat of each probe. Of a probe that runs several times, the least."""
    with tempfile.TemporaryDirectory() as folder:
        output = run_in(folder, [*prefix, *ALONE, *STEADY, "valgrind", "--tool=callgrind",
                                 "--toggle-collect=measure", "--zero-before=measure", "--dump-after=measure",
                                 "--compress-strings=no", "--callgrind-out-file=counts", str(program), str(calls)])
        counts: dict[str, Count] = {}
        for number, (probe, repeats) in enumerate(re.findall(r"^repeats (\w+) (\d+)$", output, re.M), 1):
            steady = without_slow_calls(Path(folder, f"counts.{number}").read_text(errors="replace"), int(repeats))
            counts[probe] = min(counts.get(probe, steady), steady)
    return counts


def probe_counts(build: Path, prefix: list[str]) -> dict[str, Count]:
    counts: dict[str, Count] = {}
    for program, calls in PROGRAMS.items():
        counts |= per_repeat(prefix, build / "programs" / "openmpi" / program, calls)
    del counts["two_clock_reads"]
    return counts


def count(prefix: list[str], function: str, program: list[str], ranks: int = 1) -> tuple[float, int]:
    """Instructions of the busiest rank inside `function`, and the rounds of views."""
    with tempfile.TemporaryDirectory() as folder:
        output = run_in(folder, [mpi_tool("mpirun", "openmpi"), "-n", str(ranks), *prefix, "valgrind", "--tool=callgrind",
                                 f"--toggle-collect={function}", *program])
        rounds = sum(path.read_text().count('"view":"mpi"') for path in Path(folder).glob("*/views.jsonl"))
    return max(int(number) for number in re.findall(r"Collected : (\d+)", output)), rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, nargs="?", default=HERE.parent / "build", help="the build folder")
    parser.add_argument("--json", action="store_true",
                        help="print only what is added to each probe without tracing, and its margin")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    bare_counts = {probe: each.instructions for probe, each in probe_counts(build, ["env"]).items()}
    if arguments.json:
        counts = probe_counts(build, with_shim(build))
        print(json.dumps({probe: [round(each.instructions - bare_counts[probe]), round(each.margin)]
                          for probe, each in counts.items()}))
        return
    modes = {"taushim": with_shim(build), "tracing": with_shim(build, "TAU_TRACE=1")}
    print("| probe | bare | " + " | ".join(modes) + " |\n|---|---|" + "---|" * len(modes))
    others = [probe_counts(build, prefix) for prefix in modes.values()]
    for probe, bare in bare_counts.items():
        print(f"| {probe} | {bare:.0f} | " + " | ".join(f"+{each[probe].instructions - bare:.0f}" for each in others) + " |")
    instructions, rounds = count(with_shim(build, "TAUSHIM_VIEW_PERIOD=1s"), "*PeriodicViews::on_alarm*", LAMMPS, ranks=2)
    print(f"\nA round of views in LAMMPS: {instructions / (rounds - 1):.0f} instructions, over {rounds - 1} rounds")


if __name__ == "__main__":
    main()
