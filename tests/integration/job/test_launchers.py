"""Imitates launchers that are not installed, by setting their variables. scripts/launchers tests the real Slurm."""
import re

import pytest

from jobs import SHIM, Report, preload

UUID = "9d260000-7c26-e807-8fb4-050000430af0"
# For each launcher: its variables in two launches, and a pattern for the names of the runs.
LAUNCHERS = {
    "flux": ([{"FLUX_JOB_ID": job, "FLUX_TASK_RANK": 0, "SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
              for job in ("ƒ3ETxsR9H", "f38rBqEWT")], r"taushim-f3\w{7}-[0-9a-f]{8}"),
    "pals": ([{"PALS_APID": UUID[:-1] + last, "PBS_JOBID": "812.server"} for last in "01"], r"taushim-812-[0-9a-f]{8}"),
    "intel": ([{"I_MPI_HYDRA_UUID": UUID[:-1] + last, "PMI_RANK": 0, "MPI_LOCALNRANKS": 2} for last in "01"],
              r"taushim-[0-9a-f]{8}"),
}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_each_launch_is_one_run(openmpi, launcher):
    launches, name = LAUNCHERS[launcher]
    for variables in launches:
        # Without OMPI_COMM_WORLD_SIZE, taushim does not see that Open MPI launched the rank.
        job = openmpi.launch([*openmpi.launcher(2), "env", "-u", "OMPI_COMM_WORLD_SIZE", f"LD_PRELOAD={preload(SHIM)}",
                              *(f"{key}={value}" for key, value in variables.items()),
                              openmpi.build("processes.c"), "hello"], shim=())
        assert job.notices == [] and re.fullmatch(name, job.run.name) and job.report["complete"]
        assert not [path for path in job.run.rglob("*") if path.is_file() and UUID[:-1].encode() in path.read_bytes()]


@pytest.mark.parametrize("variables", [{"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}, {"TAUSHIM_JOB_ID": "7.0"},
                                       {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "TAUSHIM_ALL_RANKS": "on"}], ids=str)
def test_programs_of_one_rank_that_share_an_id_keep_their_runs(mpich, variables):
    one = f"{mpich.build('processes.c')} hello"
    job = mpich.launch(["sh", "-c", f"{one} & {one} & {one} & wait; {one}"], **variables)
    assert job.notices == [] and len(job.runs) == 4 and all(run.name.startswith("taushim-7.0") for run in job.runs)
    assert all(Report(run)["complete"] and Report(run).counts(0)["MPI_Barrier"] == 1 for run in job.runs)
