#!/usr/bin/env python3
"""Shows how taushim's control messages and memory grow with a job's ranks.

Usage: growth.py [BUILD]
"""

import re
import statistics
import sys
import tempfile
from pathlib import Path

from mpi_jobs import HERE, figures_in, mpi_tool, run_in, with_shim

TRAFFIC = re.compile(r"sent (\d+) control messages of (\d+) bytes, and received (\d+) of (\d+) bytes")


def run(build: Path, ranks: int, prefix: list[str]) -> tuple[str, int]:
    """What the job prints, and how many files it leaves."""
    with tempfile.TemporaryDirectory() as folder:
        output = run_in(folder, [mpi_tool("mpirun", "openmpi"), "--oversubscribe", "-n", str(ranks), *prefix,
                                 str(build / "programs" / "openmpi" / "jobcost")])
        return output, sum(path.is_file() for path in Path(folder).rglob("*"))


def main(build: Path) -> None:
    print("Sent plus received, on the median rank and the busiest.\n")
    print("| profiles | ranks | messages | kB | files | rank 0's added heap, MB |\n|---|---|---|---|---|---|")
    for profiles in ("profile", "merged"):
        for ranks in (4, 16, 64):
            output, files = run(build, ranks, with_shim(build, "TAU_VERBOSE=1", f"TAU_PROFILE_FORMAT={profiles}"))
            rows = [[int(number) for number in row] for row in TRAFFIC.findall(output)]
            messages, sizes = [row[0] + row[2] for row in rows], [(row[1] + row[3]) / 1000 for row in rows]
            heap = figures_in(output)["heap_mb"] - figures_in(run(build, ranks, [])[0])["heap_mb"]
            print(f"| {profiles} | {ranks} | {statistics.median(messages):.0f}, {max(messages)} | "
                  f"{statistics.median(sizes):.0f}, {max(sizes):.0f} | {files} | {heap:.1f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parent / "build").resolve())
