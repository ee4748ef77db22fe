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
