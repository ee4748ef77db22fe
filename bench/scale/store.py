"""Writes a store of runs that never ran, and optionally times `taushim runs` on it.

Each run has only its launch file and its record. One host is slow in the middle of the year, and one user's program
becomes slower with a new library, so the right answers are known.
"""

import argparse
import json
import os
import random
import subprocess
import time
from pathlib import Path

FIRST_DAY = 1_767_225_600  # 2026-01-01
YEAR = 365 * 86400
SLOW_HOST = "node0017"
SLOW_SPAN = (0.4, 0.7)
SLOW_PACE = 1.3
CHANGED_USER = 3
CHANGED_AT = 0.6
CHANGED_RATIO = 1.25
PROGRAMS = ["lmp", "gmx_mpi", "pw.x", "nwchem", "simpleFoam", "ocean.py", "elk-lapw", "cp2k.psmp"]
CURES = {
    "imbalance": "Use fewer ranks, or the program's own load balancing. In the source, spread the work more evenly.",
    "slow_library": "Link an optimised BLAS, such as OpenBLAS or MKL, or load its module before the job starts.",
    "file_io": "Write less often, or to a faster file system. In the source, write in larger pieces.",
    "tiny_messages": "Use fewer ranks, so that each has more work between its messages. In the source, combine them.",
}


def record_of(chance: random.Random, user: int, age: float, hosts: int, job: int) -> str:
    """`age` is the share of the year that has passed. A user runs two jobs, again and again."""
    variant = chance.randrange(2)
    own = random.Random(2 * user + variant)
    nodes, usual_seconds = own.choice([2, 3, 4, 8]), own.uniform(300, 4000)
    kind, gain = own.choice([*CURES, "", ""]), own.uniform(0.03, 0.4)
    has_changed = user == CHANGED_USER and variant == 0 and age > CHANGED_AT
    first = chance.randrange(hosts)
    paces = {f"node{(first + i) % hosts:04}": chance.lognormvariate(0, 0.03) for i in range(nodes)}
    # Uneven loads make any host look slow now and then.
    if chance.random() < 0.15:
        paces[chance.choice(list(paces))] *= 1.3
    if SLOW_HOST in paces and SLOW_SPAN[0] < age < SLOW_SPAN[1]:
        paces[SLOW_HOST] *= SLOW_PACE
    seconds = usual_seconds * (1 + chance.lognormvariate(-3.5, 0.7)) * (CHANGED_RATIO if has_changed else 1)
    cores = 32 * nodes
    text = f"The ranks lose {gain:.0%} of their time at step_{user} (solver.f90:{job % 900}), most of all on rank {job % cores}."
    causes = [{"kind": kind, "text": text, "where": "solver.f90:88", "gain_seconds": gain * seconds, "idle_share": 0}]
    row = {
        "version": 1, "ended": "finished", "ending": "finished", "ending_text": "The job finished.",
        "program": PROGRAMS[(user + variant) % len(PROGRAMS)], "user": f"user{user:03}", "account": f"project{user // 4:02}",
        "start": FIRST_DAY + age * YEAR, "job": str(job), "arguments_key": variant,
        "ranks": cores, "seconds": seconds, "wall_seconds": seconds + 2,
        "seconds_before_run": 2, "efficiency": 0.9 - gain, "allocated_cpus": cores, "cores": cores, "busy_cores": cores,
        "cpu_seconds": cores * seconds, "useful_seconds": (0.9 - gain) * cores * seconds, "memory_use": 0.3,
        "causes": causes * 2 if kind else []}
    traits = {"Library libblas": "/opt/netlib/libblas.so.3" if has_changed else "/opt/openblas/libblas.so.3",
              "MPI Library Version": "Open MPI v5.0.8", "OMP_NUM_THREADS": "1", "Build ID": f"{user:040x}"}
    details = {"cures": CURES, "traits": traits, "budget": {"compute": 0.8 * seconds, "waiting": 0.2 * seconds}, "mpi_calls": 1e6}
    return "".join(json.dumps(line) + "\n" for line in (row, paces, details))


def write_store(top: Path, runs: int) -> None:
    chance = random.Random(runs)
    users, hosts = max(8, runs // 500), max(24, runs // 200)
    for job in range(1, runs + 1):
        user, age = chance.randrange(users), job / runs
        start = FIRST_DAY + round(age * YEAR)
        data = top / f"user{user:03}" / time.strftime("%F", time.gmtime(start)) / f"taushim-{job}.0" / "data"
        data.mkdir(parents=True)
        (data / "launch").write_text(f"{job}\n{start}000000000\n{job:x}\n")
        (data / "row.json").write_text(record_of(chance, user, age, hosts, job))


def measure(command: str, top: Path) -> None:
    for words in ("--format csv", "--format json", "--sort lost", "--by user", "--hosts", "--history", "--format html"):
        began = time.monotonic()
        child = subprocess.Popen([command, "runs", top, *words.split()], stdout=subprocess.DEVNULL)
        usage = os.wait4(child.pid, 0)[2]
        print(f"{words:14} {time.monotonic() - began:5.1f} s {usage.ru_maxrss / 1000:5.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It is written unless it exists.")
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--time", metavar="TAUSHIM", help="The command to time.")
    options = parser.parse_args()
    if not options.folder.exists():
        write_store(options.folder, options.runs)
    if options.time:
        measure(options.time, options.folder)


if __name__ == "__main__":
    main()
