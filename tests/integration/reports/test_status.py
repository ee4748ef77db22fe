"""`taushim status` and TAUSHIM_HANG_AFTER, on jobs that hang in known ways."""
import os
import re
import signal
import time
from pathlib import Path

import pytest

from jobs import COMMAND, Report, line_of, output_of, run_command
from live_jobs import LIVE_MODES, LiveJob, ends_as, eventually, status_of

RECEIVE = f"MPI_Recv at hangs.c:{line_of('hangs.c', 'receive')}"


def timeless(lines):
    """Without the stacks, which a thread has only once it has been sampled."""
    return [re.sub(r"for [\d.-]+ s", "for T", line) for line in lines if "  stack: " not in line]


def is_deadlocked(status):
    return status["deadlock"]


def has_waited(seconds, *ranks):
    return lambda status: all(status["ranks"][rank]["threads"][0]["seconds"] >= seconds for rank in ranks)


@pytest.mark.parametrize("live", LIVE_MODES)
@pytest.mark.needs_quiet_cpus
def test_a_receive_deadlock_is_told_live_in_the_log_and_after_death(openmpi, live):
    lines = [f"rank 0: {RECEIVE} for T; receive from rank 1, tag 7, on MPI_COMM_WORLD",
             f"rank 1: {RECEIVE} for T; receive from rank 0, tag 7, on MPI_COMM_WORLD",
             "deadlock: ranks 0-1 have waited for each other for T (0 -> 1 -> 0)"]
    started = time.time()
    with LiveJob(openmpi, 2, "hangs.c", "receive_pair", TAUSHIM_LIVE=live, TAUSHIM_HANG_AFTER="500ms") as job:
        status = job.status(is_deadlocked)
        assert status["state"] == "running" and timeless(job.lines()) == lines
        assert Report(job.run).counts(1) == {"MPI_Barrier": 5, "MPI_Recv": 1}
        eventually(lambda: "finds it" in job.output)
        said = timeless(line.removeprefix("taushim: ") for line in job.output.splitlines())
        assert sorted(line for line in said if line.startswith("rank")) == lines[:2]
        assert [line.strip() for line in said if line.startswith("  ")][:2] == lines[:2]
        assert job.output.count("finds it") == 1 and job.launcher.poll() is None
    dead = job.status(lambda status: status["state"] == "ended early")
    assert dead["deadlock"] and timeless(job.lines())[0] == lines[0].replace(": ", ": gone; last seen: ", 1)
    # The report includes the whole wait, although the rank stored nothing after the wait began.
    assert status["cycles"][0]["seconds"] <= Report(job.run).row(0, "MPI_Recv")["seconds"] <= time.time() - started


def test_a_longer_cycle_is_told_in_world_ranks(mpi):
    with LiveJob(mpi, 4, "hangs.c", "long_cycle") as job:
        status = job.status(lambda status: status["deadlock"] and status["collectives"])
    [cycle] = status["cycles"]
    assert (cycle["ranks"], cycle["path"], status["waited_for"]) == ([0, 1, 2], [0, 1, 2], [])
    threads = [rank["threads"][0] for rank in status["ranks"]]
    assert [thread["function"] for thread in threads] == ["MPI_Ssend", "MPI_Recv", "MPI_Wait", "MPI_Barrier"]
    assert (Path(threads[2]["file"]).name, threads[2]["line"]) == ("hangs.c", line_of("hangs.c", "wait"))
    waits = [thread["waits"][0] for thread in threads[:3]]
    assert [(wait["kind"], wait["peer"], wait["peer_in_communicator"], wait["tag"]) for wait in waits] == [
        ("send", 1, 1, 5), ("receive", 2, 0, "any"), ("receive", 0, 2, 6)]
    [name] = {wait["communicator"] for wait in waits}
    assert name.startswith("communicator ") and status["collectives"][0]["missing"] == [0, 1, 2]


def test_mismatched_collectives(openmpi):
    with LiveJob(openmpi, 2, "hangs.c", "mismatch") as job:
        job.status(is_deadlocked)
        assert timeless(job.lines())[2:] == [
            f"mismatch: collective 3 on MPI_COMM_WORLD is MPI_Barrier on rank 1 (scenario.h:{line_of('scenario.h', 'barriers')}) "
            f"but MPI_Bcast on rank 0 (hangs.c:{line_of('hangs.c', 'mismatch')})",
            "deadlock: ranks 0-1 have waited for each other for T (0 -> 1 -> 0)"]


@pytest.mark.needs_quiet_cpus
def test_a_rank_stuck_in_computation_is_named(openmpi):
    with LiveJob(openmpi, 4, "hangs.c", "last_computes", TAUSHIM_LIVE="snapshot") as job:
        last = job.status(has_waited(1.5, 0, 1, 2, 3))["ranks"][3]
        assert timeless(job.lines()) == [
            f"ranks 0-2: MPI_Allreduce at hangs.c:{line_of('hangs.c', 'allreduce')} for T; "
            "collective 2 on MPI_COMM_WORLD, which rank 3 has not entered",
            f"rank 3: asleep in pause for T, after MPI_Barrier at scenario.h:{line_of('scenario.h', 'barriers')}; "
            f"in compute_forever (hangs.c:{line_of('hangs.c', 'pause')})",
            f"waited for: rank 3 (process {last['pid']} on {os.uname().nodename})"]
        assert len(timeless(job.lines("--each"))) == 5
        assert b"last_computes" in Path(f"/proc/{last['pid']}/cmdline").read_bytes()
        os.kill(last["pid"], signal.SIGSTOP)
        assert job.status(lambda status: status["ranks"][3]["state"] == "stopped")["waited_for"] == [3]
        assert "rank 3 is stopped" in job.status(ends_as("stuck"))["ending"]["text"]


def test_a_rank_in_finalize_will_never_send(openmpi):
    with LiveJob(openmpi, 2, "hangs.c", "one_finalizes", TAUSHIM_HANG_AFTER=1) as job:
        status = job.status(is_deadlocked)
        assert status["cycles"][0]["ranks"] == [0, 1] and status["ranks"][0]["threads"][0]["activity"] == "finalizing"
        assert (status["ending"]["kind"], status["ending"]["rank"]) == ("left_early", 0)
        assert timeless(job.lines())[1] == f"rank 1: {RECEIVE} for T; receive from any rank, tag 3, on MPI_COMM_WORLD"
        eventually(lambda: "taushim: rank 0: MPI_Finalize at " in job.output)


@pytest.mark.needs_quiet_cpus
def test_a_polling_rank_says_what_for(openmpi):
    line = (f"rank 0: polling with MPI_Test at hangs.c:{line_of('hangs.c', 'test')} for T; "
            "receive from rank 1, tag 9, on MPI_COMM_WORLD")
    with LiveJob(openmpi, 2, "hangs.c", "one_polls", TAUSHIM_HANG_AFTER="500ms") as job:
        eventually(lambda: "taushim: " + line in timeless(job.output.splitlines()))
        eventually(lambda: timeless(job.lines())[0] == line)
        assert job.status()["waited_for"] == [1]


def test_a_slow_job_raises_no_alarm_and_is_not_disturbed(openmpi):
    with LiveJob(openmpi, 5, "hangs.c", "slow") as job:
        status = job.status(lambda status: status["cycles"] and has_waited(3, 0, 1)(status))
        [cycle] = status["cycles"]
        assert not status["deadlock"] and "deadlock" not in "".join(job.lines())
        assert (cycle["ranks"], cycle["doubt"]) == ([2, 3], "another thread of rank 2 may yet call MPI")
        Path("release").touch()
        assert job.wait() == 0
    assert job.lines() == ["ranks 0-4: finished"] and job.status()["state"] == "finished"


def test_a_job_that_was_suspended_is_not_stuck(openmpi):
    with LiveJob(openmpi, 2, "killed.c", "counted_loop", -1, 0, TAUSHIM_HANG_AFTER=2) as job:
        job.status()
        job.signal(signal.SIGSTOP)
        time.sleep(3)
        job.signal(signal.SIGCONT)
        time.sleep(1)
        assert job.output == "" and job.status()["cycles"] == []


def test_thread_support_alone_hides_no_deadlock(openmpi):
    with LiveJob(openmpi, 2, "hangs.c", "threaded_receive_pair") as job:
        assert job.status(lambda status: status["cycles"])["deadlock"]


def test_from_another_node_the_heartbeat_tells(openmpi):
    elsewhere = ["unshare", *(["--map-root-user"] if os.getuid() else []), "--pid", "--fork", "--mount-proc"]
    if run_command([*elsewhere, "true"]).returncode != 0:
        pytest.skip("this user cannot make a process namespace")

    def first_lines():
        return timeless(output_of(*elsewhere, COMMAND, "status", job.run).splitlines()[1:])

    with LiveJob(openmpi, 1, "hangs.c", "last_computes") as job:
        eventually(lambda: first_lines()[0].startswith("rank 0: asleep in pause for T"))
    assert first_lines()[0].startswith("rank 0: silent for T; last seen: asleep in pause for T")


def test_a_damaged_file_spoils_one_rank_alone(openmpi):
    run = openmpi.run(2, "processes.c", "hello").run
    (run / "data" / "ranks-1-1.dat").write_text("nonsense")
    first, second = status_of(run)["ranks"]
    assert (first["state"], second["state"]) == ("finished", "unknown")
    assert "ranks-1-1.dat: rank 1: not a taushim data file" in second["trouble"]
    refused = run_command([COMMAND, "status", run / "data"])
    assert refused.returncode == 1 and "not a taushim run" in refused.stderr
