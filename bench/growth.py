#!/usr/bin/env python3
"""Counts taushim's control messages, and with strace its operations on the run's file system, as a job grows.

Operations on TAU's profiles are left out. Nodes are simulated by host names, which needs root. Usage: growth.py [BUILD]
"""

import re
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mpi_jobs import HERE, crowded_launcher, run_in, with_shim

TRAFFIC = re.compile(r"sent (\d+) control messages of (\d+) bytes, and received (\d+) of (\d+) bytes")
CHANGE = re.compile(r"^\S+ (mkdir|rename|unlink|rmdir|link)|O_CREAT")
TAUS_FILE = re.compile(r"profile\.\d+\.0\.|tauprofile\.xml")
# For the live file and the signature of ranks that have gathered: each is made and removed, and so is a guard.
CHANGES_OF_A_GROUP = 6
SIZES = [(2, 1), (16, 1), (64, 1), (2, 2), (16, 4), (64, 4)]


@dataclass
class FileWork:
    """`changes` are creates, renames and removals. `looks` are all other calls that take a path."""
    changes: int
    looks: int

    def __str__(self) -> str:
        return f"{self.changes} + {self.looks}"


def work_in(calls: list[str]) -> FileWork:
    changes = sum(bool(CHANGE.search(line)) for line in calls)
    return FileWork(changes, len(calls) - changes)


@dataclass
class Counts:
    start: FileWork
    end: FileWork
    files_left: int
    groups: int
    messages: list[int]
    kilobytes: list[float]

    @property
    def changes(self) -> int:
        return self.start.changes + self.end.changes


def launch_on_nodes(ranks: int, nodes: int, rank_command: list[str]) -> list[str]:
    """The words after Open MPI's launcher and its options."""
    words: list[str] = []
    for node in range(nodes):
        words += ["-n", str(ranks // nodes), "unshare", "--uts", "sh", "-c", f'hostname node{node} && exec "$@"', "sh",
                  "env", f"OMPI_COMM_WORLD_LOCAL_SIZE={ranks // nodes}", *rank_command, ":"]
    return words[:-1]


def count(build: Path, ranks: int, nodes: int, *settings: str) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "store")
        store.mkdir()
        command = ["strace", "-ff", "--seccomp-bpf", "-qq", "-ttt", "-e", "trace=%file", "-o", f"{folder}/calls",
                   *with_shim(build, "TAU_VERBOSE=1", f"TAUSHIM_DIR={store}", *settings),
                   str(build / "programs" / "openmpi" / "jobcost")]
        output = run_in(folder, [*crowded_launcher(), *launch_on_nodes(ranks, nodes, command)])
        calls = [line for log in Path(folder).glob("calls.*") for line in log.read_text().splitlines()
                 if f'"{store}' in line and not TAUS_FILE.search(line)]
        [middle] = map(float, re.findall(r"^middle (\S+)$", output, re.M))
        start, end = (work_in([line for line in calls if (float(line.split()[0]) > middle) == is_late])
                      for is_late in (False, True))
        rows = [[int(number) for number in row] for row in TRAFFIC.findall(output)]
        return Counts(start, end, sum(path.is_file() and not TAUS_FILE.search(path.name) for path in store.rglob("*")),
                      len(set(re.findall(r"records to (\S+)", output))),
                      [row[0] + row[2] for row in rows], [(row[1] + row[3]) / 1000 for row in rows])


def main(build: Path) -> None:
    print("The start and the end have changes + look-ups. Messages and kB are sent plus received, on the median rank and the "
          "busiest.\n")
    print("| live data | ranks | nodes | start | end | files left | messages | kB |\n|---|---|---|---|---|---|---|---|")
    for live in ("snapshot", "mapped"):
        for ranks, nodes in SIZES:
            each = count(build, ranks, nodes, f"TAUSHIM_LIVE={live}")
            print(f"| {live} | {ranks} | {nodes} | {each.start} | {each.end} | {each.files_left} | "
                  f"{statistics.median(each.messages):.0f}, {max(each.messages)} | "
                  f"{statistics.median(each.kilobytes):.0f}, {max(each.kilobytes):.0f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parent / "build").resolve())
