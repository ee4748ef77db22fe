"""Where the run begins and ends, for each way to start and end MPI. Calls that were not recorded get no verdict."""
import re
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, output_of
from tau_files import Profile, Trace


def shares_in(text):
    return [float(share) for share in re.findall(r"([\d.]+)%", text)]


def check_arithmetic(job, least_seconds):
    text = output_of(COMMAND, "report", job.run)
    assert max(shares_in(text)) <= 100 and max(shares_in(job.stderr), default=0) <= 100 and "add up" not in text
    # The calls that start and end MPI are outside the run. Only the critical path may name one, in "computing before ...".
    assert not re.search("(?<!before )MPI_Session_(init|finalize)|MPI_T_", text + job.stderr)
    for row in job.report["ranks"]:
        assert row["seconds"] - row["mpi_seconds"] >= least_seconds


def ranks_for(mpi, scenario):
    """Skips a scenario that the MPI cannot run even without the shim."""
    if scenario == "around_world" and mpi.name.startswith("intel"):
        pytest.skip("Intel MPI refuses MPI_Init while a session is open")
    if scenario not in ("one_after_another", "then_world") or mpi.name.startswith("mpich5"):
        return 2
    if mpi.abi == "openmpi":
        pytest.skip("when Open MPI 5 starts again, it now and then hangs or crashes, even on one rank")
    if mpi.run(1, "sessions.c", scenario, shim=(), status=None).status != 0:
        pytest.skip("this MPI cannot start again after its last session has ended, as MPICH 4.0 cannot")
    return 2


@pytest.mark.needs_quiet_cpus
def test_the_tools_interface_lies_outside_the_run(mpi):
    job = mpi.run(1, "awkward.c", "tools_interface")
    check_arithmetic(job, 0.02)
    assert job.report["efficiency"]["parallel"] > 0.5 and job.report.counts(0)["MPI_T_cvar_get_num"] == 100000


@pytest.mark.parametrize("scenario", ["one", "disconnected", "strict"])
def test_a_job_with_a_session_alone_gets_the_merge_and_the_summary(sessions, scenario):
    job = sessions.run(2, "sessions.c", scenario, TAU_PROFILE_FORMAT="merged", TAU_TRACE=1)
    check_arithmetic(job, 0.02)
    assert job.notices == [] and job.stderr.count(" on 2 ranks") == 1 and job.report["complete"]
    assert [path.name for path in job.run.glob("*profile*")] == ["tauprofile.xml"]
    for rank in range(2):
        assert job.report.counts(rank).items() >= {"MPI_Barrier": 2, "MPI_Session_finalize": 1}.items()
        assert Trace(job.run, rank).calls["MPI_Barrier"] == 2
    output_of(COMMAND, "trace", "check", job.run)


@pytest.mark.parametrize("scenario", ["one_after_another", "overlapping", "then_world", "around_world", "inside_world"])
def test_every_use_of_mpi_is_in_one_run(sessions, scenario):
    ranks = ranks_for(sessions, scenario)
    job = sessions.run(ranks, "sessions.c", scenario)
    check_arithmetic(job, 0.04)
    assert job.report["complete"] and f" on {ranks} rank" in job.stderr and job.report["dropped"] == 0
    assert all("still in use after the summary" in notice for notice in job.notices)
    assert scenario == "around_world" or bool(job.notices) == (scenario in ("one_after_another", "overlapping"))
    for rank in range(ranks):
        assert job.report.counts(rank)["MPI_Barrier"] == 4
        assert Profile(job.run / f"profile.{rank}.0.0").timers["MPI_Barrier()  "].calls == 4
    assert job.report["metadata"]["shared"]["Executable"].endswith("sessions")


def test_sessions_that_never_span_the_job_say_why_there_is_no_summary(sessions):
    job = sessions.run(2, "sessions.c", "never_together")
    # One rank of a node prints the notice, but if it has already ended, another prints it again.
    [notice] = set(job.notices)
    assert "no communicator of the whole job" in notice and job.report["complete"]


def test_a_trace_that_fills_its_buffer_before_mpi_init_is_whole(mpi):
    job = mpi.run(1, mpi.instrumented("timers.c"), "before_init", TAU_TRACE=1, TAU_MAX_RECORDS=1024)
    assert job.notices == [] and job.report["notes"] == []
    assert Trace(job.run, 0).calls.items() >= {"early": 100000, "MPI_Barrier": 1}.items()


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer refuses RTLD_DEEPBIND")
@pytest.mark.parametrize("ending", [[], ["unload"]])
def test_a_plugin_that_is_opened_with_deepbind_is_measured(mpi, ending):
    plugin = mpi.library("library.c", "opened.so", "-DBARRIER=opened_barrier")
    # Without -fPIC the program has its own copy of MPI_COMM_WORLD, which such a plugin does not see.
    report = mpi.run(1, mpi.build("awkward.c", "-fPIC"), "deep_plugin", plugin, 1, *ending).report
    assert report.counts(0) == {"MPI_Barrier": 2} and report["notes"] == []


def test_calls_that_are_left_out_get_no_verdict(openmpi):
    Path("list").write_text("BEGIN_EXCLUDE_LIST\nMPI_Allreduce\nEND_EXCLUDE_LIST\n")
    job = openmpi.run(1, "awkward.c", "bit_of_everything", TAU_SELECT_FILE="list")
    report = job.report
    assert any("TAU_SELECT_FILE left out" in note for note in report["notes"])
    # The program naps, and on a busy machine it waits for a CPU. Such a finding takes the place of the verdict.
    kinds = {finding["kind"] for finding in report["findings"]}
    assert kinds <= {"cpu_contention", "sleeping"}
    assert kinds or report["verdict"].startswith("No verdict: TAU_SELECT_FILE left out")
