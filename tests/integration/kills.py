"""Kills a job at a random moment, and holds what it left against the program's own account.

Run by itself it makes as many kills as it is told: kills.py 500 [mapped] [snapshot]
"""
import itertools
import math
import os
import random
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from jobs import COMMAND, MPICH, OPEN_MPI, Report, output_of
from live_jobs import LIVE_MODES, LiveJob, eventually, status_of
from tau_files import Profile, Trace

FUNCTIONS = ["MPI_Barrier", "MPI_Allreduce", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Iprobe"]
LOOPING, FINALIZING = 1, 2


class Ledger:
    """As killed.c keeps it."""

    def __init__(self, path):
        data = path.read_bytes()
        self.pid, self.phase, moments, *counts = struct.unpack_from("15q", data)
        self.begun, self.done = dict(zip(FUNCTIONS, counts)), dict(zip(FUNCTIONS, counts[6:]))
        self.history = list(struct.iter_unpack("7q", data[120:120 + 56 * moments]))

    def done_by(self, instant):
        before = [counts for nanoseconds, *counts in self.history if nanoseconds <= instant * 1e9]
        return dict(zip(FUNCTIONS, before[-1] if before else [0] * 6))


def phase_in(path):
    with open(path, "rb") as ledger:
        return struct.unpack("2q", ledger.read(16).ljust(16, b"\0"))[1]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill_at_random(mpi, live, at_finalize, seed, folder):
    """Returns what the kill hit, or None if the job ended first, and the seconds of calls that it lost.

    `live` is a value of TAUSHIM_LIVE."""
    chance = random.Random(seed)
    rounds = 50 if at_finalize else -1
    pause = 2000 if live != "mapped" else chance.choice([0, 0, 50])
    longest_delay = 0.1 if at_finalize else 2.5 if live != "mapped" else 0.05
    delay = longest_delay * (chance.random() ** 3 if at_finalize else chance.random())
    victims = chance.choice([[0], [1], [0, 1]])
    how = chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV])
    ledgers = [folder / f"ledger-{rank}" for rank in range(2)]
    settings = {"TAUSHIM_LIVE": live, "TAU_TRACE": int(chance.random() < 0.7),
                "TAU_MAX_RECORDS": chance.choice([64, 1000, 65536]),
                "TAU_PROFILE_FORMAT": chance.choice(["auto", "auto", "merged", "none"])}
    with LiveJob(mpi, 2, "killed.c", "counted_loop", rounds, pause, folder=folder, **settings) as job:
        for phase in [LOOPING, FINALIZING][:1 + at_finalize]:
            eventually(lambda: all(path.exists() and phase_in(path) >= phase for path in ledgers), pause=0.0005)
        pids = [Ledger(ledgers[rank]).pid for rank in victims]
        time.sleep(delay)
        for pid in pids:
            try:
                os.kill(pid, how)
            except ProcessLookupError:
                pass  # It finished first.
        eventually(lambda: not any(is_running(Ledger(path).pid) for path in ledgers))
        try:
            was_hit = job.launcher.wait(10) != 0
        except subprocess.TimeoutExpired:
            # Open MPI 4's launcher now and then hangs after a rank has died in MPI_Finalize.
            print(f"seed {seed}: the launcher hangs although its ranks have ended")
            job.launcher.kill()
            was_hit = job.wait() != 0
    job.status(lambda status: status["state"] != "running")
    hit, lost = check_remains(job.run, live, settings["TAU_TRACE"], [Ledger(path) for path in ledgers])
    return hit if was_hit else None, lost


def check_remains(run, live, is_traced, ledgers):
    asked = time.time()
    status, report = status_of(run), Report(run)
    converted = run.parent / "converted"
    output_of(COMMAND, "convert", run, "--to", "tau", "-o", converted)
    assert not report["complete"] or all(ledger.phase == FINALIZING for ledger in ledgers)
    lost = 0
    for rank, ledger in enumerate(ledgers):
        state = status["ranks"][rank]
        known_until = asked - state["age_seconds"]
        is_current = live == "mapped" or state["state"] == "finished"
        least = ledger.done if is_current else ledger.done_by(known_until)
        counts = report.counts(rank)
        traced = Trace(converted, rank).calls if is_traced else counts
        timers = Profile(converted / f"profile.{rank}.0.0").timers
        for function in FUNCTIONS:
            assert least[function] <= counts.get(function, 0) <= ledger.begun[function], (rank, function)
            assert counts.get(function, 0) == getattr(timers.get(f"{function}()  "), "calls", 0), (rank, function)
            assert least[function] <= traced.get(function, 0) <= ledger.begun[function], (rank, function)
        assert sum(ledger.begun.values()) - sum(ledger.done.values()) <= 1
        if not is_current and ledger.history:
            lost = max(lost, ledger.history[-1][0] / 1e9 - known_until)
    sealed = sum(rank["state"] == "finished" for rank in status["ranks"])
    if not any(ledger.phase == FINALIZING for ledger in ledgers):
        return "the loop", lost
    return ["finalize, no file final", "finalize, one file final", "finalize, both files final"][sealed], lost


def main(kills, modes):
    def attempt(seed):
        mpi, live = [OPEN_MPI, MPICH][seed % 2], modes[seed // 6 % len(modes)]
        with tempfile.TemporaryDirectory() as folder:
            try:
                return live, *kill_at_random(mpi, live, seed % 3 == 0, seed, Path(folder))
            except Exception as error:
                raise AssertionError(f"seed {seed}") from error

    hits, most_lost = Counter(), 0
    seeds = itertools.count()
    with ThreadPoolExecutor(3) as pool:
        while hits.total() < kills:
            for live, hit, lost in pool.map(attempt, itertools.islice(seeds, kills - hits.total())):
                hits[live, hit] += hit is not None
                most_lost = max(most_lost, lost)
    hits = +hits
    for (live, hit), count in sorted(hits.items()):
        print(f"{count:4} kills, {live}, in {hit}")
    print(f"Every folder opened and every count was right. A snapshot lacked at most {math.ceil(most_lost * 10) / 10} s.")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:] or LIVE_MODES)
