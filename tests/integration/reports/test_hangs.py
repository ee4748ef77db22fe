"""Hangs that get a name and a place, and slow jobs that must not."""
import contextlib
import re
import shutil
from pathlib import Path

import pytest

from jobs import COMMAND, OPEN_MPI, PROGRAMS, Report, line_of, output_of, run_command
from live_jobs import LiveJob, ends_as, eventually, status_of

PYTHON = Path("/usr/bin/python3")


@contextlib.contextmanager
def side_by_side(mpi, source, *scenarios, **settings):
    """A job of two ranks for each scenario. They run at once, since each must wait for seconds."""
    with contextlib.ExitStack() as stack:
        for name in scenarios:
            Path(name).mkdir()
        yield [stack.enter_context(LiveJob(mpi, 2, *source, name, folder=Path(name).resolve(), **settings)) for name in scenarios]


def at(label):
    return f"hangs.c:{line_of('hangs.c', label)}"


def test_files_windows_roots_and_tags(mpi):
    with side_by_side(mpi, ["hangs.c"], "close_and_broadcast", "fence_and_barrier", "roots", "wrapped_tags") as jobs:
        # One call of `status` must outlast the doubt.
        jobs[3].status(lambda status: status["cycles"])
        assert status_of(jobs[3].run, "--wait", 60)["deadlock"]
        close, fence, roots, tags = ("\n".join(job.status(ends_as("deadlock"))["ending"]["details"]) for job in jobs)
    assert re.search(rf"rank 0: MPI_File_close at {at('close')} .*; collective 2 on file \w+, which rank 1 has not", close)
    assert re.search(rf"rank 0: MPI_Win_fence at {at('fence')} .*; collective 2 on window \w+, which rank 1 has not", fence)
    assert f"MPI_Reduce with root 0 on rank 0 ({at('roots')}) but MPI_Reduce with root 1 on rank 1" in roots
    assert (f"rank 0 waits in MPI_Recv at {at('receive')} for tag 1000, but a message with another tag or communicator is there; "
            f"rank 1 last sent to it in MPI_Isend at {at('wrapped')}") in tags


def test_threads_at_a_barrier_wait_for_the_one_in_mpi(mpi):
    with LiveJob(mpi, 2, mpi.build("hybrid_hang.c", "-fopenmp"), "barrier_after_receive") as job:
        status = job.status(ends_as("deadlock"))
    assert (status["ending"]["call"], status["ending"]["line"]) == ("MPI_Recv", line_of("hybrid_hang.c", "receive"))
    rank = status["ranks"][0]
    assert [stack["state"] for stack in [rank["threads"][0]["stack"], *rank["other_threads"]]] == ["in_openmp"] * 2
    assert "thread 0: waiting in OpenMP for other threads" in status["ending"]["details"][0]


@pytest.mark.needs_quiet_cpus
def test_python_that_raises_spins_or_waits_on_a_lock(openmpi):
    if run_command([PYTHON, "-c", "import mpi4py"]).returncode != 0:
        pytest.skip("needs Debian's python3-mpi4py")
    with side_by_side(OPEN_MPI, [PYTHON, PROGRAMS / "deaths.py"], "raise", "spin", "lock") as (raises, spins, locks):
        left = raises.status(ends_as("left_early"))["ending"]
        assert left["rank"] == 1 and "MPI_Finalize at Python's exit" in left["text"] and "traceback" in left["next_step"]
        assert "deadlock" not in "".join(raises.lines()[1:])
        stuck = locks.status(ends_as("stuck"))["ending"]
        assert (stuck["rank"], Path(stuck["file"]).name, stuck["line"]) == (1, "deaths.py", line_of("deaths.py", "lock"))
        assert any(line.startswith("rank 1: asleep on a lock for") for line in locks.lines())
        status = spins.status(lambda status: (status["ranks"][1]["threads"][0]["stack"] or {}).get("function") == "converge")
        assert (status["ending"]["kind"], status["waited_for"]) == ("running", [1])
        assert status["ranks"][1]["threads"][0]["stack"]["state"] == "running"


def test_a_slow_job_is_never_called_stuck(mpi):
    with side_by_side(mpi, ["hangs.c"], "long_computation", "long_transfer", "waits_for_child") as jobs:
        # Past every doubt that ends with time.
        def has_waited_long():
            statuses = [job.status() for job in jobs]
            assert [(status["ending"]["kind"], status["deadlock"]) for status in statuses] == [("running", False)] * 3
            return min(status["ranks"][0]["threads"][0]["seconds"] for status in statuses) > 12

        eventually(has_waited_long, pause=1)
        assert "in one_long_loop (hangs.c:" in "".join(jobs[0].lines())
        assert "rank 1: asleep until a child process ends" in "".join(jobs[2].lines())
        told = run_command([COMMAND, "watch", "--once", jobs[0].run]).stderr
        assert "No rank has finished a call for" in told and "All ranks' time so far" in told and "waited for: rank 1" in told
        for job in jobs:
            (job.folder / "release").touch()
        assert [job.wait() for job in jobs] == [0] * 3
    assert [Report(job.run)["ending"]["kind"] for job in jobs] == ["finished"] * 3


@pytest.mark.needs_quiet_cpus
def test_a_deadlock_opens_the_report_and_gives_no_advice(mpi):
    with LiveJob(mpi, 2, "deaths.c", "uneven_then_deadlock") as job:
        job.status(ends_as("deadlock"))
    job.status(lambda status: status["state"] == "ended early")
    report, line = Report(job.run), line_of("deaths.c", "deadlock")
    assert (report["ending"]["kind"], report["ending"]["line"]) == ("deadlock", line)
    assert output_of(COMMAND, "report", job.run).startswith("The job was deadlocked.")
    # The steps before the hang take at least 1.2 s, and are uneven.
    assert "before the job stopped advancing" in report["verdict"] and report["findings"]
    advanced = report["seconds"] - report["ending"]["stalled_seconds"]
    assert all(finding["line"] != line and finding["gain_limit_seconds"] < advanced for finding in report["findings"])
    assert re.search(r" deadlock +\w", output_of(COMMAND, "runs", "."))
    shutil.rmtree(job.run)

    with LiveJob(mpi, 2, "hangs.c", "receive_pair") as job:
        job.status(ends_as("deadlock"))
        assert Report(job.run)["findings"] == []
