"""Runs other people's software on 2 ranks, with and without the shim, and prints a table. scripts/others starts it.

Usage: compare.py [PROGRAM...]
"""
import os
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from jobs import MPICH, MPICH_5, OPEN_MPI, OPEN_MPI_5, SHIM, SOURCE, Mpi, output_of

HERE = Path(__file__).resolve().parent
CONDA = SOURCE / "build" / "others"
ROUNDS = 5
# Looking up a job's sites at its end takes a few tenths of a second, so short jobs get an absolute allowance too.
MOST_SLOWER, MOST_SECONDS_MORE = 1.1, 0.5


@dataclass
class Case:
    program: str
    origin: str
    mpi: Mpi
    words: list
    result: str = r"^result .*"
    settings: dict = field(default_factory=dict)


def from_conda_forge(program, folder, mpi, words, *rest):
    own = replace(OPEN_MPI_5 if mpi == "openmpi" else MPICH_5, name=mpi, tools=f"{CONDA / folder}/bin/{{}}")
    own.environment = own.environment | {"UCX_MEM_EVENTS": "yes"}  # As a user has it. The tests turn it off for speed.
    return Case(program, "conda-forge", own, [own.tool(words[0]), *words[1:]], *rest)


def cases():
    lammps = ["-in", SOURCE / "bench" / "lammps-small.in", "-log", "none"]
    # NWChem's ranks take tasks as they come, so its last digits vary.
    physics, energy = r"(?s)\n *Step .*?(?=Loop time)", r"Total DFT energy = +-\d+\.\d{7}"
    scripts = ["mpi4py", "petsc4py", "h5py", "mumps"]
    [petsc] = Path("/usr/lib/petscdir").glob("*/*-real")
    for script in scripts:
        yield Case(script, "Debian", OPEN_MPI, ["/usr/bin/python3", HERE / f"with_{script}.py"], settings={"PETSC_DIR": petsc})
    yield Case("lammps", "Debian", OPEN_MPI, ["/usr/bin/lmp", *lammps], physics)
    for mpi in OPEN_MPI, MPICH:
        yield Case("nwchem", "Debian", mpi, [f"/usr/bin/nwchem.{mpi.name}", HERE / "water.nw"], energy)
    for name in "openmpi", "mpich":
        for script in scripts:
            yield from_conda_forge(script, name, name, ["python", HERE / f"with_{script}.py"])
    yield from_conda_forge("lammps", "lammps", "openmpi", ["lmp", *lammps], physics)
    yield from_conda_forge("nwchem", "nwchem", "openmpi", ["nwchem", HERE / "water.nw"], energy,
                           {"NWCHEM_BASIS_LIBRARY": f"{CONDA}/nwchem/share/nwchem/libraries/"})
    yield from_conda_forge("meep", "meep", "mpich", ["python", HERE / "with_meep.py"])


def run_once(case, shim):
    """Returns the job's status and result, its seconds, and what taushim recorded."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if case.program == "mumps":
            output_of("cc", "-shared", "-fPIC", HERE / "mumps_solver.c", "-ldmumps_seq", "-o", "libsolver.so")
        start = time.monotonic()
        job = case.mpi.launch([*case.mpi.launcher(2), *case.words], status=None, shim=shim, OMP_NUM_THREADS=1, **case.settings)
        seconds = time.monotonic() - start
        is_whole = len(job.runs) == 1 and job.report["complete"] and job.notices == []
        calls = sum(row["calls"] for row in job.report["calls"]) if is_whole else 0
        os.chdir(HERE)
    return (job.status, re.findall(case.result, job.stdout, re.M)), seconds, calls


def compare(case):
    """Returns whether the shim made no difference."""
    bare, ours = zip(*((run_once(case, ()), run_once(case, (SHIM,))) for _ in range(ROUNDS)))
    expected = bare[0][0]
    bare_seconds, our_seconds = (statistics.median(seconds for _, seconds, _ in runs) for runs in (bare, ours))
    calls = min(calls for _, _, calls in ours)
    fault = ("fails without the shim" if expected[0] != 0 or not expected[1] else
             "differs" if any(outcome != expected for outcome, _, _ in bare + ours) else
             "is not measured" if calls == 0 else
             "is slower" if our_seconds > MOST_SLOWER * bare_seconds + MOST_SECONDS_MORE else "")
    version = re.search(r"\d+\.\d+\.\d+", output_of(case.mpi.tool("mpirun"), "--version", environment=case.mpi.environment))[0]
    print(f"| {case.program} | {case.origin} | {case.mpi.name} {version} | {bare_seconds:.2f} s | {our_seconds:.2f} s | "
          f"{calls:,} | {fault or 'same'} |", flush=True)
    return not fault


def main(programs):
    print("| Program | From | MPI | Bare | Measured | Calls | Result and status |\n|---|---|---|---|---|---|---|")
    chosen = [case for case in cases() if case.program in (programs or [case.program])]
    for case in chosen:
        if not Path(case.words[0]).exists():
            print(f"Skipped, since it is not installed: {case.words[0]}", file=sys.stderr)
    return not all([compare(case) for case in chosen if Path(case.words[0]).exists()])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
