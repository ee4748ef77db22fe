"""The application runs as it would without us, whatever it does with its process."""
import shutil
from pathlib import Path

import pytest

from jobs import MPICH_5, RUNTIME, Report, output_of
from tau_files import Profile, Trace


def test_state_queries_outside_init_and_finalize(mpi):
    job = mpi.run(1, "processes.c", "state_queries")
    assert job.stdout == "finalized 1\n" * 2
    assert job.report.counts(0) == {"MPI_Initialized": 1, "MPI_Barrier": 1}


def test_children_neither_write_nor_count(mpi):
    job = mpi.run(2, "processes.c", "children")
    assert job.report.counts(0) == {"MPI_Barrier": 2} and job.notices == []
    assert sorted(path.name for path in job.run.glob("profile.*")) == ["profile.0.0.0", "profile.1.0.0"]


def test_relative_folders_survive_a_chdir(mpi):
    job = mpi.run(2, "processes.c", "change_folder", TAUSHIM_DIR="runs/new", PROFILEDIR="profiles/a", TAU_TRACE=1)
    assert job.run.parent == Path("runs/new").resolve() and job.report["complete"]
    assert Profile(Path("profiles/a/profile.1.0.0")).timers["MPI_Barrier()  "].calls == 1
    assert Trace(job.run, 1).calls["MPI_Barrier"] == 1


def test_a_spawned_job_has_a_run_of_its_own(mpi):
    if mpi.name == "mpich" and mpi.run(1, "processes.c", "spawn", shim=(), status=None).status != 0:
        pytest.skip("this MPICH cannot spawn")
    reports = [Report(run) for run in mpi.run(1, "processes.c", "spawn").runs]
    assert sorted("MPI_Send" in report.counts(0) for report in reports) == [False, True]
    assert all(report["complete"] and report.matrix == {} for report in reports)


def test_each_of_the_jobs_that_mpich_5_spawns_has_a_run_of_its_own():
    if not MPICH_5.is_installed or not Path(MPICH_5.tool("python")).exists():
        pytest.skip("scripts/setup installs it where there is micromamba")
    Path("job.py").write_text("""import sys
from mpi4py import MPI
if MPI.Comm.Get_parent():
    MPI.Comm.Get_parent().Disconnect()
else:
    for _ in range(2):
        MPI.COMM_WORLD.Spawn(sys.executable, ["job.py"], 2).Disconnect()
""")
    job = MPICH_5.launch([*MPICH_5.launcher(1), MPICH_5.tool("python"), "job.py"])
    assert job.notices == [] and sorted(len(Report(run)["ranks"]) for run in job.runs) == [1, 2, 2]


def test_callbacks_may_communicate_inside_finalize(mpi):
    job = mpi.run(2, "processes.c", "finalize_callback", TAU_CALLPATH=1, TAU_TRACE=1)
    assert job.report.moved(0, "MPI_Recv") == (1, 0, 4) and job.report.counts(1)["MPI_Barrier"] == 1
    timers = Profile(job.run / "profile.0.0.0").timers
    assert timers["MPI_Finalize()   => MPI_Barrier()  "].calls == 1 and timers["MPI_Finalize()  "].subroutines == 2
    assert Trace(job.run, 0).calls["MPI_Barrier"] == 1


def test_errors_reach_the_application_and_move_nothing(mpi):
    job = mpi.run(1, "processes.c", "errors", TAU_TRACE=1, TAU_CALLPATH=1)
    assert job.report.moved(0, "MPI_Send") == (3, 0, 0) and job.report.counts(0)["MPI_Error_class"] == 3
    assert Profile(job.run / "profile.0.0.0").timers[".TAU application => MPI_Barrier()  "].calls == 2
    assert Trace(job.run, 0).calls["MPI_Send"] == 3


@pytest.fixture(scope="session")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    output_of("localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8")
    return {"LOCPATH": folder, "LC_ALL": "de_DE.UTF-8"}


@pytest.mark.parametrize("live", ["mapped", "snapshot"])
def test_errno_signals_traps_and_locale_are_untouched(mpi, german, live):
    bare = mpi.run(1, "processes.c", "process_state", shim=(), **german)
    job = mpi.run(1, "processes.c", "process_state", TAU_TRACE=1, TAU_MAX_RECORDS=64, TAUSHIM_LIVE=live, **german)
    assert job.stdout == bare.stdout and "de_DE.UTF-8 1,5" in job.stdout
    assert job.report.counts(0) == {"MPI_Send": 100000}


def test_files_ignore_a_global_cpp_locale(openmpi, german):
    job = openmpi.run(2, "german.cpp", **german)
    assert job.stdout == "1.234,5 2,5\n" * 2
    assert Profile(job.run / "profile.1.0.0").timers["MPI_Barrier()  "].calls == 1500
    assert " 3000 " in job.stderr and "." in job.stderr.splitlines()[1].split("%")[0]


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer cannot follow a throw in a C++ runtime that is loaded after it")
@pytest.mark.parametrize("depth", [1, 6])
def test_a_cpp_plugin_can_throw(mpi, depth):
    plugin = mpi.library("throwing.cpp", "throwing.so")
    job = mpi.run(1, "processes.c", "throwing_plugin", plugin, TAU_CALLSITE_DEPTH=depth)
    assert job.stdout == "plain\nthrough MPI\n"
    assert job.report.counts(0)["MPI_Barrier"] == 2


@pytest.mark.parametrize("live", ["mapped", "snapshot"])
@pytest.mark.parametrize("scenario, barriers", [("exit_early", 5), ("abort_job", 5), ("flush_and_die", 4)])
def test_a_rank_that_never_finalizes_leaves_its_data(mpi, live, scenario, barriers):
    ranks = 2 if scenario == "abort_job" else 1
    bare = mpi.run(ranks, "processes.c", scenario, shim=(), status=None)
    job = mpi.run(ranks, "processes.c", scenario, status=None, TAUSHIM_LIVE=live)
    # Hydra reports either the abort's code or the signal that it then sends. In Open MPI 4's launcher, a sanitizer
    # may find a use after free of the launcher's own.
    assert job.status == bare.status or scenario == "abort_job" and (mpi.name == "mpich" or RUNTIME)
    assert not job.report["complete"] and job.report.counts(ranks - 1)["MPI_Barrier"] == barriers


def test_odd_names_and_arguments_stay_text(openmpi):
    program = Path('./a "b" [c] <d> &\ne').resolve()
    shutil.copy(openmpi.build("processes.c"), program)
    words = ["hello", "]]>", "é\t<x>", *map(str, range(2000))]
    job = openmpi.launch([program, *words], TAU_TRACE=1, TAU_CALLSITE=1)
    command = " ".join([str(program), *words])
    assert Profile(job.run / "profile.0.0.0").metadata["Command Line"] == command
    assert job.report["metadata"]["shared"]["Command Line"] == command
    assert Trace(job.run, 0).calls["MPI_Barrier"] == 1
