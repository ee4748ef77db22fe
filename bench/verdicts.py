#!/usr/bin/env python3
"""Causes a fault in each of several real applications, follows the report's advice, and compares the promised gain with the
real one. It needs an idle machine, and Debian's lammps, gromacs, openfoam, openfoam-examples, hpcc, libpetsc-real-dev and
PETSc's examples; a case whose program is missing is skipped.
"""
import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from applications import write_water_box
from mpi_jobs import HERE, mpi_tool, run_in

Report = dict[str, Any]
CPUS = sorted(os.sched_getaffinity(0))[:2]
MPIRUN = [mpi_tool("mpirun", "openmpi"), "-n", "2"]
BOUND = [*MPIRUN, "--bind-to", "core"]


@dataclass
class Case:
    name: str
    fault: str
    program: str
    # Prepares the folder, and gives the launcher's words and the program's for the faulty or the mended run.
    prepare: Callable[[Path, bool], tuple[list[str], list[str]]]
    has_neighbour: bool = False


def shell(folder: Path, script: str) -> None:
    run_in(str(folder), ["bash", "-c", script])


def lammps(folder: Path, lines: str) -> tuple[list[str], list[str]]:
    (folder / "in").write_text(f"""units lj
processors * 1 1
lattice fcc 0.8442
region box block 0 32 0 12 0 12
region left block 1 15 0 12 0 12
create_box 1 box
create_atoms 1 region left
mass 1 1.0
velocity all create 0.7 1234 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neighbor 0.3 bin
fix 1 all nve
{lines}
run 400
""")
    return BOUND, ["lmp", "-in", "in", "-log", "none"]


BALANCE = "balance 1.0 shift x 20 1.0\n"


def lopsided_lammps(folder: Path, is_mended: bool) -> tuple[list[str], list[str]]:
    return lammps(folder, BALANCE if is_mended else "")


def writing_lammps(folder: Path, is_mended: bool) -> tuple[list[str], list[str]]:
    steps = 200 if is_mended else 1
    return lammps(folder, BALANCE + f"dump 1 all atom {steps} dump.bin\nrestart {steps} a.rst b.rst")


def threaded_gromacs(folder: Path, is_mended: bool) -> tuple[list[str], list[str]]:
    write_water_box(folder, 4, 200)
    threads = "1" if is_mended else "2"
    unbound = ["taskset", "-c", ",".join(map(str, CPUS)), *MPIRUN, "--bind-to", "none"]
    return unbound, ["env", f"OMP_NUM_THREADS={threads}", "gmx_mpi", "mdrun", "-ntomp", threads, "-pin", "off", "-notunepme"]


def lopsided_openfoam(folder: Path, is_mended: bool) -> tuple[list[str], list[str]]:
    [cavity] = Path("/usr/share/doc/openfoam-examples/examples").glob("incompressible/icoFoam/cavity/cavity")
    shutil.copytree(cavity, folder, dirs_exist_ok=True)
    side, header = 160, "FoamFile {{ version 2.0; format ascii; class {}; object {}; }}\n"
    owners = [int(cell >= side * side * (0.5 if is_mended else 0.9)) for cell in range(side * side)]
    (folder / "constant" / "owners").write_text(header.format("labelList", "owners") + f"({' '.join(map(str, owners))})")
    (folder / "system" / "decomposeParDict").write_text(
        header.format("dictionary", "decomposeParDict") + 'numberOfSubdomains 2; method manual; coeffs { dataFile "owners"; }')
    environment = ["env", "WM_PROJECT_DIR=/usr/share/openfoam"]
    shell(folder, f"sed -i 's/(20 20 1)/({side} {side} 1)/' system/blockMeshDict && "
                  "sed -i 's/^endTime.*/endTime 0.005;/; s/^deltaT.*/deltaT 0.0005;/; s/^writeInterval.*/writeInterval 1000;/' "
                  f"system/controlDict && {shlex.join(environment)} sh -c 'blockMesh && decomposePar'")
    return BOUND, [*environment, "icoFoam", "-parallel"]


def petsc(folder: Path, _is_mended: bool) -> tuple[list[str], list[str]]:
    source = next(Path("/usr/share/petsc").glob("**/ksp/ksp/tutorials/ex2.c"))
    shell(folder, f"{mpi_tool('mpicc', 'openmpi')} -g -O2 {source} -o ex2 $(pkg-config --cflags --libs PETSc) -lm")
    return BOUND, ["./ex2", "-m", "500", "-n", "500", "-ksp_type", "cg", "-ksp_rtol", "1e-30", "-ksp_max_it", "400"]


def crowded_hpcc(folder: Path, is_mended: bool) -> tuple[list[str], list[str]]:
    lines = "  out 8 1 1000 1 80 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8  0 1200 0 40 ".replace(" ", "\n")
    (folder / "hpccinf.txt").write_text(lines)
    one_core = [*MPIRUN, "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1", "taskset", "-c", str(CPUS[0])]
    return BOUND if is_mended else one_core, ["hpcc"]


CASES = [Case("LAMMPS", "atoms in half of the box", "lmp", lopsided_lammps),
         Case("LAMMPS", "output at every step", "lmp", writing_lammps),
         Case("GROMACS", "a thread for each core on each rank", "gmx_mpi", threaded_gromacs),
         Case("OpenFOAM", "90% of the cells on one rank", "icoFoam", lopsided_openfoam),
         Case("PETSc", "a busy neighbour", "pkg-config", petsc, has_neighbour=True),
         Case("HPCC", "both ranks on one core", "hpcc", crowded_hpcc)]


def run_case(case: Case, folder: Path, words: list[str], is_mended: bool) -> str:
    if is_mended or not case.has_neighbour:
        return run_in(str(folder), words)
    with subprocess.Popen(["taskset", "-c", str(CPUS[1]), "sh", "-c", "while :; do :; done"]) as neighbour:
        try:
            return run_in(str(folder), words)
        finally:
            neighbour.terminate()


def measure(case: Case, is_mended: bool, arguments: argparse.Namespace) -> tuple[list[Report], list[str]]:
    """The reports of all rounds, and what each job printed."""
    command = str(arguments.build / "bin" / "taushim")
    preload = ":".join(filter(None, [str(arguments.build / "lib" / "libtaushim.so"), arguments.talp]))
    settings = [f"LD_PRELOAD={preload}", *(["DLB_ARGS=--talp --talp-summary=pop-metrics"] if arguments.talp else [])]
    reports, outputs = [], []
    with tempfile.TemporaryDirectory() as name:
        launcher, program = case.prepare(Path(name), is_mended)
        for _ in range(arguments.rounds):
            outputs.append(run_case(case, Path(name), [*launcher, "env", *settings, *program], is_mended))
            reports.append(json.loads(run_in(name, [command, "report", "--format", "json", "--table", "ranks"])))
        if arguments.verbose:
            print(run_in(name, [command, "report", "--top", "3"]).split("\nof run")[0])
    return reports, outputs


def distance_from_talp(reports: list[Report], outputs: list[str]) -> str:
    labels = {"parallel": "MPI Parallel efficiency", "load_balance": "Load Balance", "communication": "Communication efficiency"}
    distances = []
    for report, output in zip(reports, outputs):
        for key, label in labels.items():
            if theirs := re.search(rf"{label}:\s+([\d.]+)", output, re.I):
                distances.append(abs(float(theirs[1]) - report["efficiency"][key]))
    return f"{max(distances):.3f}" if distances else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=HERE.parent / "build")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--talp", metavar="LIBRARY", help="DLB's libdlb_mpi.so, which then measures the same runs")
    parser.add_argument("--verbose", action="store_true", help="print each case's findings")
    parser.add_argument("applications", nargs="*", help="default: all")
    arguments = parser.parse_args()
    print("| Application | Fault | Findings | Run | Promised gain | Real gain | Error | From TALP |\n|" + "---|" * 8)
    for case in CASES:
        if not shutil.which(case.program) or (arguments.applications and case.name not in arguments.applications):
            continue
        (faulty, said), (mended, said_mended) = measure(case, False, arguments), measure(case, True, arguments)
        before = statistics.median(report["seconds"] for report in faulty)
        real = before - statistics.median(report["seconds"] for report in mended)
        promised = statistics.median(report["findings"][0]["gain_seconds"] if report["findings"] else 0 for report in faulty)
        kinds = " or ".join(sorted({", ".join(f"`{each['kind']}`" for each in report["findings"]) for report in faulty}))
        print(f"| {case.name} | {case.fault} | {kinds} | {before:.2f} s | {promised:.2f} s | {real:.2f} s | "
              f"{promised / real - 1:+.0%} | {distance_from_talp(faulty + mended, said + said_mended)} |", flush=True)


if __name__ == "__main__":
    main()
