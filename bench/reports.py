#!/usr/bin/env python3
"""Times `taushim report` on synthetic runs of two sizes, ten times apart, and prints a Markdown table."""
import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

from costs import Cost, cost_of

GROWTH = 10


def print_row(name: str, ranks: int, costs: list[Cost], smaller: list[Cost]) -> None:
    times = [cost.seconds for cost in costs]
    growth = statistics.median(cost.cpu_seconds / other.cpu_seconds for cost, other in zip(costs, smaller))
    print(f"| {name} | {ranks:,} | {statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f}) "
          f"| {statistics.median(cost.cpu_seconds for cost in costs):.2f} | {growth:.1f} "
          f"| {max(cost.megabytes for cost in costs):.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[1] / "build")
    parser.add_argument("--ranks", type=int, default=16384, help="of the larger run")
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--formats", nargs="+", default=["text", "html", "csv", "json"])
    options = parser.parse_args()

    sizes = [max(1, options.ranks // GROWTH), options.ranks]
    with tempfile.TemporaryDirectory() as scratch:
        runs = [f"{scratch}/small", f"{scratch}/large"]
        for ranks, run in zip(sizes, runs):
            subprocess.run([options.build / "bench" / "scale" / "synthesize", run, f"--ranks={ranks}",
                            f"--sites={options.sites}", "--everything"], check=True)
        os.sync()  # Or writing them back would share the machine with the first rounds.
        print("| Format | Ranks | Seconds, median (range) | CPU seconds | CPU growth | Peak MB |\n" + "|---" * 6 + "|")
        for name in options.formats:
            commands = [[str(options.build / "bin" / "taushim"), "report", run, "--format", name] for run in runs]
            rounds = [[cost_of(command) for command in commands] for _ in range(options.rounds)]
            for index, ranks in enumerate(sizes):
                print_row(name, ranks, [costs[index] for costs in rounds], [costs[0] for costs in rounds])


if __name__ == "__main__":
    main()
