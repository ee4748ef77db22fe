#!/usr/bin/env python3
"""Times `taushim trace merge` on made-up traces, beside TAU's tau_merge if one is given.

The tools take turns, so that a machine's drift cancels. The outputs must agree up to event ids.
"""

import argparse
import os
import re
import resource
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RECORD = struct.Struct("=i20s")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build")
    parser.add_argument("--files", type=int, default=1024)
    parser.add_argument("--records", type=int, default=50_000_000, help="in all; each takes 72 bytes of TMPDIR")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tau-merge", type=Path, help="the peer")
    return parser.parse_args()


def measure(words: list[str], folder: Path) -> Cost:
    start = time.monotonic()
    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            said.seek(0)
            sys.exit(f"{words[0]} failed:\n{said.read()[-2000:].decode(errors='replace')}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def names_in(table: Path) -> dict[int, str]:
    return {int(number): name for number, name in re.findall(r'^(\d+) .*?"(.*)"', table.read_text(), re.M)}


def agree(ours: Path, theirs: Path) -> bool:
    our_names, their_names = names_in(ours.with_suffix(".edf")), names_in(theirs.with_suffix(".edf"))
    if ours.stat().st_size != theirs.stat().st_size:
        return False
    with ours.open("rb") as first, theirs.open("rb") as second:
        while block := first.read(RECORD.size << 16):
            pairs = zip(RECORD.iter_unpack(block), RECORD.iter_unpack(second.read(len(block))))
            if any(a[1] != b[1] or our_names[a[0]] != their_names[b[0]] for a, b in pairs):
                return False
    return True


def main() -> None:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    # tau_merge keeps every trace and every event table open.
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 2 * arguments.files + 100), most_files))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([build / "bench" / "merge" / "make-traces", folder, str(arguments.files), str(arguments.records)],
                       check=True)
        traces = [f"tautrace.{rank}.0.0.trc" for rank in range(arguments.files)]
        tools = {"taushim": [str(build / "bin" / "taushim"), "trace", "merge", *traces, "-o", "taushim.trc"]}
        if arguments.tau_merge:
            tools["tau_merge"] = [str(arguments.tau_merge.resolve()), "-m", "tau_merge.edf", *traces, "tau_merge.trc"]
        costs: dict[str, list[Cost]] = {tool: [] for tool in tools}
        for _ in range(arguments.rounds):
            for tool, words in tools.items():
                (folder / f"{tool}.trc").unlink(missing_ok=True)
                os.sync()
                costs[tool].append(measure(words, folder))

        records = (folder / "taushim.trc").stat().st_size // RECORD.size
        print(f"{records:,} records from {arguments.files:,} files; medians of {arguments.rounds} rounds\n")
        print("| Tool | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
        seconds = {tool: statistics.median(cost.seconds for cost in each) for tool, each in costs.items()}
        for tool, each in costs.items():
            print(f"| {tool} | {seconds[tool]:.2f} | {statistics.median(cost.cpu_seconds for cost in each):.2f} "
                  f"| {max(cost.megabytes for cost in each):.0f} |")
        if arguments.tau_merge:
            if not agree(folder / "taushim.trc", folder / "tau_merge.trc"):
                sys.exit("The outputs differ.")
            print(f"\nThe outputs agree, and taushim is {seconds['tau_merge'] / seconds['taushim']:.1f} times as fast.")


if __name__ == "__main__":
    main()
