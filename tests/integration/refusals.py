"""Makes each place where a rank asks for something fail in turn, and checks that the job does not notice.

Usage: refusals.py [MPI [MODE...]]    runs every place, which takes long; the tests run a seeded sample.
"""
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path

from jobs import COMMAND, MPICH, OPEN_MPI, OPEN_MPI_5, SHIM, preload, run_command

WORKLOAD = ("awkward.c", "bit_of_everything")
MODES = {
    "default": (WORKLOAD, {}),
    "trace": (WORKLOAD, {"TAU_TRACE": 1, "TAU_MAX_RECORDS": 64, "TAU_CALLSITE": 1, "TAU_COMM_MATRIX": 1}),
    "snapshot": (WORKLOAD, {"TAUSHIM_LIVE": "snapshot", "TAUSHIM_VIEW_PERIOD": "10ms", "TAUSHIM_HANG_AFTER": "60s",
                            "PROFILEDIR": "profiles", "TAU_VERBOSE": 1, "TAUSHIM_SUMARY": "misspelt"}),
    "merged": (WORKLOAD, {"TAU_PROFILE_FORMAT": "merged", "TAU_SAMPLING": 1, "TAU_CALLSITE_DEPTH": 4}),
    "otf2": (WORKLOAD, {"TAU_TRACE": 1, "TAU_TRACE_FORMAT": "otf2"}),
    "timers": (("timers.c", "one_of_each"), {"TAU_TRACE": 1, "TAU_CALLPATH": 1}),
    "session": (("sessions.c", "disconnected"), {}),
}


class Refusals:
    """Runs jobs of two ranks in the current folder. The requests of `rank` are the ones that fail."""

    def __init__(self, mpi, mode, rank):
        (source, scenario), self.settings = MODES[mode]
        self.mpi, self.rank = mpi, rank
        self.program = [mpi.instrumented(source) if source == "timers.c" else mpi.build(source), scenario]
        self.refuser = mpi.build("refuse.c", "-shared", "-fPIC", "-O2", "-w", name="refuse.so", compiler="cc")
        self.bare = mpi.launch([*mpi.launcher(2), *self.program], shim=())
        self.counts = self.launch("listing").report.counts(rank)
        self.places = dict(line.split() for line in Path("listing/places").read_text().splitlines())

    def launch(self, folder, *refusal):
        words = self.mpi.launcher(1)[:-2]
        for rank in range(2):
            own = [f"LD_PRELOAD={preload(self.refuser, SHIM)}", *refusal] if rank == self.rank else []
            words += ["-n", 1, "env", *own, *self.program, ":"]
        Path(folder).mkdir()
        os.chdir(folder)
        try:
            # UCX's memory hooks would bypass the mmap of refuse.c.
            return self.mpi.launch(["timeout", "-k", 2, 20, *words[:-1]], status=None, UCX_MEM_EVENTS="no", **self.settings)
        finally:
            os.chdir("..")

    def check(self, place, for_good):
        """Runs a job with one place refused, and returns whether the job reached that place."""
        folder = f"{place}-{for_good}"
        job = self.launch(folder, f"REFUSE={place}", *["REFUSE_FOR_GOOD=1"] * for_good)
        what = f"{self.places[place]} at {place}{' for good' * for_good} on rank {self.rank}: {job.stderr}"
        assert (job.status, job.stdout) == (0, self.bare.stdout), what
        reports = [run_command([COMMAND, "report", run, "--format", "json"]) for run in job.runs]
        readable = [json.loads(done.stdout) for done in reports if done.returncode == 0]
        # If every write fails, the rank cannot print a notice either.
        has_said = job.notices or self.places[place] == "write" and for_good
        assert readable or has_said, what
        for report in readable:
            counts = {row["function"]: row["calls"] for row in report["calls"] if row["rank"] == self.rank}
            assert counts.items() >= self.counts.items() or report["notes"] or has_said, what
        was_reached = Path(folder, "refused").exists()
        shutil.rmtree(folder)
        return was_reached

    def sample(self, count, seed):
        """Picks `count` places: up to half of them with different functions, and the rest at random."""
        places = sorted(self.places)
        random.Random(seed).shuffle(places)
        one_of_each = list({self.places[place]: place for place in places}.values())
        return list(dict.fromkeys(one_of_each[:count // 2] + places))[:count]


def main(name="mpich", *modes):
    mpi = next(each for each in (MPICH, OPEN_MPI, OPEN_MPI_5) if each.name == name)
    failures, tried = 0, set()
    for mode in modes or [mode for mode in MODES if mode != "session" or mpi != OPEN_MPI]:
        for rank in range(2):
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                refusals, reached = Refusals(mpi, mode, rank), 0
                places = [place for place in refusals.places if (rank, place) not in tried]
                tried |= {(rank, place) for place in places}
                for place in places:
                    for for_good in (False, True):
                        try:
                            reached += refusals.check(place, for_good)
                        except Exception as failure:
                            failures += 1
                            print(f"{mode}, {place}: {failure}", flush=True)
                print(f"{mode}, rank {rank}: {len(places)} new places, {reached} refusals", flush=True)
    return failures != 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
