"""How jobs that die are said to have ended."""
import json
import os
import signal
import time
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, SOURCE, Report, line_of, output_of, run_command
from live_jobs import LIVE_MODES, LiveJob, ends_as

pytestmark = pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer has its own handlers and address space")
FAULT = line_of("deaths.c", "fault")


def under_run(mpi, *arguments, before=(), **settings):
    """The job, and the ending of its report, which `taushim run` must have printed too."""
    job = mpi.launch([*before, COMMAND, "run", "--", *mpi.launcher(2), mpi.build("deaths.c"), *arguments], shim=(), status=None,
                     **settings)
    ending = job.report["ending"]
    assert job.status != 0 and f"taushim: {ending['text']}" in job.stderr
    return job, ending


def facts(ending, *keys):
    return tuple(ending[key] for key in keys)


@pytest.mark.parametrize("live", LIVE_MODES)
def test_a_segfault_names_its_rank_and_line(mpi, live):
    job = mpi.run(2, "deaths.c", "segfault", status=None, TAUSHIM_LIVE=live)
    assert job.status == mpi.run(2, "deaths.c", "segfault", status=None, shim=()).status
    ending = job.report["ending"]
    assert facts(ending, "kind", "rank", "signal", "function", "line") == ("crashed", 1, signal.SIGSEGV, "bad_store", FAULT)
    assert output_of(COMMAND, "report", job.run).startswith("Rank 1 crashed (SIGSEGV")
    [row] = json.loads(output_of(COMMAND, "runs", ".", "--format", "json"))
    assert row["ending"] == "crashed"


def test_a_segfault_that_no_handler_sees(mpi):
    _, ending = under_run(mpi, "silent_segfault")
    assert facts(ending, "kind", "rank", "signal", "function") == ("crashed", 1, signal.SIGSEGV, "bad_store")
    assert not ending["place_is_exact"] and "TAUSHIM_CRASH_SITE" in ending["next_step"]
    # Without the launcher's status, the signal is unknown.
    ending = mpi.run(2, "deaths.c", "silent_segfault", status=None).report["ending"]
    assert facts(ending, "kind", "rank", "signal", "function") == ("killed", 1, None, "bad_store")


def test_the_crash_site_is_found_on_request_and_the_signal_passed_on(mpi):
    job, ending = under_run(mpi, "own_handler", TAUSHIM_CRASH_SITE="on")
    assert job.stdout.count("handled") == 1 and facts(ending, "kind", "line") == ("crashed", FAULT)
    _, ending = under_run(mpi, "overflow", TAUSHIM_CRASH_SITE="on")
    assert facts(ending, "kind", "rank", "signal", "function") == ("crashed", 1, signal.SIGSEGV, "recurse")


@pytest.mark.parametrize("how, kind, code, number", [("exit", "left_early", 3, None), ("mpi", "aborted", 7, None),
                                                     ("abort", "crashed", None, 6), ("assert", "crashed", None, 6)])
def test_a_rank_that_gives_up(mpi, how, kind, code, number):
    _, ending = under_run(mpi, "gives_up", how)
    assert facts(ending, "kind", "rank", "code", "signal", "line") == (kind, 1, code, number, line_of("deaths.c", how))


@pytest.mark.needs_quiet_cpus
def test_a_job_that_fails_as_it_starts_gets_no_advice(openmpi):
    def findings(how):
        job = openmpi.run(2, "deaths.c", "gives_up", how, status=None, PBS_JOBID=1, PBS_NP=64)
        return [finding["kind"] for finding in job.report["findings"]]

    assert findings("exit") == [] and "unused_cpus" in findings("never")


def test_a_rank_that_skips_its_exit_handlers_was_not_killed(mpi):
    _, ending = under_run(mpi, "slips_away")
    assert ending["code"] == 99 and not ending["place_is_exact"]
    # A launcher that ends all ranks at once leaves no sign of which went first.
    assert facts(ending, "kind", "rank") == ("left_early", 1) or "_exit looks the same" in ending["text"]


def test_an_error_in_a_call_is_an_abort(mpi):
    _, ending = under_run(mpi, "gives_up", "send")
    assert ending["kind"] == "aborted" and f"MPI_Send at deaths.c:{line_of('deaths.c', 'bad send')}" in "".join(ending["details"])


def test_a_crash_after_finalize_is_not_healthy(mpi):
    job, ending = under_run(mpi, "crash_after_finalize")
    assert facts(ending, "kind", "signal") == ("crashed", signal.SIGSEGV) and "healthy" not in job.report["verdict"]


@pytest.mark.needs_quiet_cpus
def test_a_rank_that_is_killed_as_its_memory_rises(mpi):
    ending = mpi.run(2, "deaths.c", "leaks", 300, status=None).report["ending"]
    assert facts(ending, "kind", "rank", "function") == ("killed", 1, "leak") and "Its memory had risen" in ending["text"]


def test_out_of_address_space(mpi):
    ending = mpi.run(2, "deaths.c", "leaks_under_ulimit", 1000, status=None).report["ending"]
    assert facts(ending, "kind", "rank", "function") == ("out_of_memory", 1, "leak") and "ulimit -v" in ending["text"]


@pytest.fixture
def memory_group():
    """The start of a command that runs in a new control group of 300 MiB, below ours."""
    lines = [line.split(":") for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = next((f"/sys/fs/cgroup/memory{path}" for _, names, path in lines if names == "memory"), f"/sys/fs/cgroup{lines[-1][2]}")
    group = Path(own) / f"taushim-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError:
        pytest.skip("this user cannot make a control group")
    try:
        limits = [group / name for name in ("memory.max", "memory.limit_in_bytes", "memory.memsw.limit_in_bytes")]
        if not any(path.exists() for path in limits):
            pytest.skip("our control group does not pass on the memory controller")
        for path, value in [*((path, 300 << 20) for path in limits), (group / "memory.swap.max", 0)]:
            if path.exists():
                path.write_text(str(value))
        yield ["sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "sh"]
    finally:
        while (group / "cgroup.procs").read_text():
            time.sleep(0.1)
        group.rmdir()


def test_out_of_memory_in_a_control_group(mpi, memory_group):
    _, ending = under_run(mpi, "leaks", 1000, before=memory_group)
    assert facts(ending, "kind", "rank", "signal") == ("out_of_memory", 1, signal.SIGKILL) and "of 300 MiB" in ending["text"]
    job = mpi.launch([*memory_group, *mpi.launcher(2), mpi.build("deaths.c"), "leaks", 1000], status=None)
    assert facts(job.report["ending"], "kind", "rank", "function") == ("out_of_memory", 1, "leak")


@pytest.mark.parametrize("seconds_left, kind", [(1, "time_limit"), (1000, "killed")])
@pytest.mark.needs_quiet_cpus
def test_the_end_of_the_allocation_leaves_the_findings_whole(openmpi, seconds_left, kind):
    with LiveJob(openmpi, 2, "deaths.c", "uneven_for_ever", SLURM_JOB_END_TIME=int(time.time()) + seconds_left) as job:
        job.status()
        time.sleep(2)
    job.status(ends_as(kind))
    report = Report(job.run)
    assert report["findings"] and report["stretches"] and "stopped advancing" not in report["verdict"]


def test_the_timeout_command_is_a_time_limit(openmpi):
    job = openmpi.launch([COMMAND, "run", "--", "timeout", 3, *openmpi.launcher(2), openmpi.build("deaths.c"), "uneven_for_ever"],
                         shim=(), status=124)
    assert "taushim: The job reached its time limit." in job.stderr


def test_run_tells_of_its_own_job_alone(openmpi):
    # The command makes a run that seems to be another user's, and then fails.
    job = openmpi.launch([COMMAND, "run", "--", "env", "-u", "TAUSHIM_COMMAND_ID", *openmpi.launcher(2),
                          openmpi.build("deaths.c"), "gives_up", "exit"], shim=(), status=3)
    assert "left the program" not in job.stderr and not (job.run / "data" / "command.json").exists()


def test_copies_of_a_program_without_mpi(mpi):
    done = run_command([COMMAND, "run", "--", *mpi.launcher(2), "true"], environment=mpi.environment)
    assert done.returncode == 0 and "ran 2 copies of a program that never started MPI" in done.stderr


def test_stored_runs_of_a_crash_and_of_a_failure_open_whole():
    """`segfault` of deaths.c under `taushim run`, and `fails_at_the_end` of faults.c."""
    crashed = Report(SOURCE / "tests" / "fixtures" / "format-1-crashed")
    assert facts(crashed["ending"], "kind", "rank", "signal", "place_is_exact") == ("crashed", 1, signal.SIGSEGV, True)
    assert crashed.counts(1) == {"MPI_Allreduce": 5}
    failed = Report(SOURCE / "tests" / "fixtures" / "format-1-failed")
    assert facts(failed["ending"], "kind", "rank", "code") == ("finished", 1, 3) and failed["complete"]
