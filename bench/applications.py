"""Inputs for the real applications that several benchmarks run."""

from pathlib import Path

from mpi_jobs import run_in


def write_water_box(folder: Path, nanometres: float, steps: int) -> None:
    """Prepares the input for `gmx_mpi mdrun` in that folder."""
    (folder / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spc.itp"\n'
                                      "[ system ]\nwater\n[ molecules ]\n")
    (folder / "grompp.mdp").write_text(f"nsteps = {steps}\ndt = 0.001\ncoulombtype = PME\n")
    run_in(str(folder), ["gmx", "solvate", "-cs", "spc216", "-box", str(nanometres), "-p", "topol.top", "-o", "conf.gro"])
    run_in(str(folder), ["gmx", "grompp", "-maxwarn", "3"])
