"""Runs the benchmarks' MPI jobs."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAMMPS = ["lmp", "-in", str(HERE / "lammps-small.in"), "-log", "none"]


def mpi_tool(name: str, mpi: str) -> str:
    return shutil.which(f"{name}.{mpi}") or name


def program_for(name: str, mpi: str) -> str | None:
    """The program of that name on PATH, if it is linked with that MPI."""
    path = shutil.which(mpi_tool(name, mpi))
    libraries = run_in(".", ["ldd", path], may_fail=True) if path else ""
    return path if re.search(r"libmpi\.so\.40" if mpi == "openmpi" else r"libmpi(ch)?\.so\.12", libraries) else None


def two_ranks(mpi: str, has_threads: bool = False) -> list[str]:
    """Starts two ranks on a core each, or unbound and yielding if they have two threads each."""
    start = [mpi_tool("mpirun", mpi), "-n", "2", "--bind-to", "none" if has_threads else "core", "env"]
    return start + (["OMPI_MCA_mpi_yield_when_idle=1", "OMP_WAIT_POLICY=passive"] if has_threads else ["OMP_NUM_THREADS=1"])


def crowded_launcher() -> list[str]:
    """Open MPI's launcher, set up for more ranks than there are cores and for shared memory alone."""
    return [mpi_tool("mpirun", "openmpi"), "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader",
            "--mca", "pml", "ob1"]


def with_shim(build: Path, *settings: str) -> list[str]:
    return ["env", f"LD_PRELOAD={build / 'lib' / 'libtaushim.so'}", *settings]


def run_in(folder: str, command: list[str], may_fail: bool = False) -> str:
    """Runs the command, and returns its standard output and standard error."""
    environment = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace", timeout=900, check=False)
    if done.returncode != 0 and not may_fail:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def figures_in(output: str) -> dict[str, float]:
    return {name: float(value) for name, value in re.findall(r"^callcost (\w+) (\S+)$", output, re.M)}
