"""Runs cases of the corpus, and keeps a recording of each with the measured gain of its cure. scripts/corpus starts it."""
import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path

from cases import CASES
from jobs import BASE_ENVIRONMENT, BUILD, SOURCE, Report

HERE = Path(__file__).resolve().parent
# Recordings name their programs, sources and libraries. Those are copied here, so that no checkout's path is stored.
STAGE = Path("/tmp/taushim-corpus")
ROUNDS = 3
UNBOUND = "mpirun.openmpi --oversubscribe --bind-to none"
ENVIRONMENT = BASE_ENVIRONMENT | {
    "PATH": "/usr/bin:/bin", "HOME": str(STAGE), "PROGRAMS": f"{STAGE}/tests/corpus/programs", "OMP_NUM_THREADS": "1",
    "OPENMPI": "mpirun.openmpi --bind-to core -n 2", "MPICH": "mpirun.mpich -localhost 127.0.0.1 -bind-to core -n 2",
    "UNBOUND": UNBOUND, "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_pml": "ob1",
    "WM_PROJECT_DIR": "/usr/share/openfoam"}
NEIGHBOUR = """
import os, sys, time
os.sched_setaffinity(0, {1})
while True:
    until = time.monotonic() + 0.1 * float(sys.argv[1])
    while time.monotonic() < until:
        pass
    time.sleep(0.1 * (1 - float(sys.argv[1])))
"""


def set_stage():
    STAGE.mkdir()
    shutil.copytree(BUILD / "lib", STAGE / "lib", symlinks=True)
    shutil.copytree(HERE / "programs", STAGE / "tests/corpus/programs")
    (STAGE / "tests/programs").mkdir()
    shutil.copy(SOURCE / "tests/programs/scenario.h", STAGE / "tests/programs")


def shell(script, folder, **settings):
    done = subprocess.run(["timeout", "300", "bash", "-ec", script], cwd=folder, env=ENVIRONMENT | settings, check=False,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{script} failed:\n{done.stdout[-2000:]}")


@contextlib.contextmanager
def neighbour_that_takes(share):
    if share == 0:
        yield
        return
    with subprocess.Popen([sys.executable, "-c", NEIGHBOUR, str(share)]) as neighbour:
        try:
            yield
        finally:
            neighbour.terminate()


def run_job(job, folder, store, neighbour=0, **settings):
    """The job's report. If the launch made several runs, it is that of the one that began first."""
    with neighbour_that_takes(neighbour):
        shell(job, folder, LD_PRELOAD=f"{STAGE}/lib/libtaushim.so", TAUSHIM_DIR=str(store), **settings)
    return Report(min(store.glob("taushim-*"), key=lambda run: (run / "data/launch").stat().st_mtime_ns))


def seconds_of(case, report):
    return report["wall_seconds" if case.kind == "slow_start" else "seconds"]


def without_owner(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def record(case, folder):
    """Keeps the run of median length, and returns its label."""
    runs, cured = [], []
    for number in range(ROUNDS):
        runs.append(run_job(case.job, folder, folder / f"run-{number}", case.neighbour))
        if case.cured:
            cured.append(seconds_of(case, run_job(case.cured, folder, folder / f"cured-{number}")))
    kept = sorted(runs, key=lambda run: seconds_of(case, run))[ROUNDS // 2]
    with tarfile.open(HERE / "runs" / f"{case.name}.tar.xz", "w:xz") as archive:
        for path in sorted(path for path in (kept.folder / "data").iterdir() if path.is_file()):
            archive.add(path, f"data/{path.name}", filter=without_owner)
    seconds = seconds_of(case, kept)
    return {"seconds": round(seconds, 3), "gain_seconds": round(seconds - statistics.median(cured), 3) if cured else None}


def repeat(case, folder):
    """Prints the first findings of five new runs, of which two are traced, and whether their summaries have the same."""
    kinds = []
    for number in range(5):
        report = run_job(case.job, folder, folder / f"run-{number}", case.neighbour, TAU_TRACE=str(number % 2))
        summary = (report.folder / "summary.txt").read_text()
        kind = report["findings"][0]["kind"] if report["findings"] else "none"
        said = [line for line in summary.splitlines() if line.startswith("Gain: ") or line.startswith("Next: ")]
        agrees = f"#{kind}" in summary if report["findings"] else not said
        kinds.append(kind + ("" if agrees else " (not in its summary)"))
    print(f"| {case.name} | {case.kind} | {', '.join(kinds)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "repeat"])
    parser.add_argument("--keep", action="store_true", help=f"leave all runs in {STAGE}")
    parser.add_argument("names", nargs="*", help="default: all cases")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - {case.name for case in CASES}:
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    if not {0, 1} <= os.sched_getaffinity(0):
        parser.error("the jobs need CPUs 0 and 1")
    gains = json.loads((HERE / "gains.json").read_text())
    set_stage()
    try:
        for case in (case for case in CASES if case.name in (arguments.names or [case.name])):
            folder = STAGE / case.name
            folder.mkdir()
            try:
                shell(case.prepare, folder)
                if arguments.action == "repeat":
                    repeat(case, folder)
                    continue
                gains[case.name] = record(case, folder)
            except RuntimeError as error:
                print(f"{case.name} is skipped, since {error}", file=sys.stderr, flush=True)
                continue
            print(case.name, gains[case.name], flush=True)
            lines = ",\n".join(f" {json.dumps(name)}: {json.dumps(gain)}" for name, gain in sorted(gains.items()))
            (HERE / "gains.json").write_text(f"{{\n{lines}\n}}\n")
    finally:
        if not arguments.keep:
            shutil.rmtree(STAGE)


if __name__ == "__main__":
    main()
