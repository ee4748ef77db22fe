"""The program waits only a limited time for a stalled file system, or for taushim on another rank."""
import contextlib
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from jobs import RUNTIME, SHIM, Report, preload, run_command
from live_jobs import LiveJob, eventually

STALL = "taushim: a file system has not answered"


@pytest.fixture
def server():
    """The process that serves the folder `store`, which a test may stop."""
    if shutil.which("bindfs") is None:
        pytest.skip("bindfs is not installed")
    for name in ("disk", "store"):
        Path(name).mkdir()
    with subprocess.Popen(["bindfs", "--no-allow-other", "-f", "disk", "store"], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: process.poll() is not None or Path("store").is_mount(), pause=0.02)
        if process.poll() is not None:
            pytest.skip(f"FUSE is refused: {process.stderr.read().strip()}")
        yield process
        process.send_signal(signal.SIGCONT)
        run_command(["fusermount", "-u", "-z", "store"])
        process.terminate()


def steered(mpi, ranks=2, **settings):
    return LiveJob(mpi, ranks, "steered.c", "steered", **{"TAUSHIM_DIR": Path("store").absolute() / "{user}" / "{date}",
                                                          "TAUSHIM_STORE_TIMEOUT": "1s"} | settings)


def ranks_in_this_folder():
    ranks = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cwd").readlink() == Path.cwd() and (process / "comm").read_text() == "steered\n":
                ranks.append(process)
    return ranks


def are_only_held_by_a_request(ranks):
    """Whether all have exited, but for a thread whose request the server took just before it stopped. Linux lets no thread
    die then. A thread that hangs while it exits, as by closing a file there, does not count."""
    exiting, states = 0x4, set()
    for rank in ranks:
        with contextlib.suppress(OSError):
            for thread in (rank / "task").iterdir():
                fields = (thread / "stat").read_text().rpartition(")")[2].split()
                is_held = fields[0] == "D" and thread.name != rank.name and not int(fields[6]) & exiting
                states.add("held" if is_held else fields[0])
    return states == {"Z", "held"}


def ends_with_one_line(job, server=None):
    ranks = ranks_in_this_folder()
    Path("go").touch()
    deadline = time.monotonic() + 20
    while job.launcher.poll() is None and time.monotonic() < deadline:
        if server and are_only_held_by_a_request(ranks):
            server.send_signal(signal.SIGCONT)
        time.sleep(0.05)
    assert job.launcher.wait(0) == 0
    ours = [line for line in job.output.splitlines() if line.startswith("taushim: ")]
    assert [line for line in job.output.splitlines() if line not in ours] == ["started", "done"]
    assert [line.startswith(STALL) for line in ours] == [True], job.output


MODES = pytest.mark.parametrize("settings", [
    {}, {"TAU_PROFILE_FORMAT": "merged"}, {"TAU_TRACE": 1, "TAU_MAX_RECORDS": 64, "TAUSHIM_VIEW_PERIOD": "10ms"}],
    ids=["default", "by_node", "trace_and_views"])


@MODES
def test_a_store_that_has_stalled_before_the_job(openmpi, server, settings):
    server.send_signal(signal.SIGSTOP)
    with steered(openmpi, **settings) as job:
        ends_with_one_line(job)


@MODES
@pytest.mark.parametrize("seconds", [0.1, 2.5], ids=["soon", "in_a_snapshot"])
def test_a_store_that_stalls_while_the_job_runs(mpich, server, settings, seconds):
    with steered(mpich, **settings) as job:
        eventually(lambda: "started" in job.output, pause=0.05)
        server.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        ends_with_one_line(job, server)
    [run] = Path("disk").glob("*/*/taushim-*")
    assert Report(run)["missing_ranks"] == []


def test_a_store_that_comes_back_gets_the_results(mpich, server):
    with steered(mpich, TAUSHIM_VIEW_PERIOD="10ms") as job:
        eventually(lambda: "started" in job.output, pause=0.05)
        server.send_signal(signal.SIGSTOP)
        eventually(lambda: STALL in job.output, pause=0.05)
        server.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        Path("go").touch()
        assert job.wait() == 0
    [run] = Path("disk").glob("*/*/taushim-*")
    assert Report(run)["complete"] and (run / "summary.txt").exists()


def test_a_file_of_settings_on_a_stalled_server(mpich, server):
    server.send_signal(signal.SIGSTOP)
    with steered(mpich, TAU_CONF=Path("store").absolute() / "tau.conf") as job:
        ends_with_one_line(job)


def ailing(mpi, *ailments):
    library = mpi.library("ailing_store.c", "libailing.so", "-Wl,--no-as-needed")
    words = mpi.launcher(1)[:-2]
    for ailment in ailments:
        words += ["-n", 1, "env", f"LD_PRELOAD={preload(SHIM, library)}", f"AILMENT={ailment}",
                  mpi.build("steered.c"), "steered", ":"]
    Path("go").touch()
    job = mpi.launch(["timeout", "-k", 2, 40, *words[:-1]])
    assert job.stdout == "started\ndone\n"
    return job


@pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer has its own stand-ins for these functions")
class TestAilingRanks:
    def test_a_rank_that_loses_the_folder_after_signing_while_its_neighbour_is_late(self, openmpi):
        assert any("the merge and the summary are skipped" in line for line in ailing(openmpi, "late", "broken").notices)

    def test_a_rank_that_loses_the_folder_still_takes_part(self, mpich):
        assert " on 2 ranks" in ailing(mpich, "none", "broken").stderr


@pytest.mark.parametrize("rank, copy, for_good", [(0, 1, 1), (1, 1, 1), (1, 1, 0), (1, 2, 0), (0, 3, 1)])
def test_a_rank_that_fails_to_copy_a_communicator_before_it_takes_part(mpi, rank, copy, for_good):
    mock = mpi.library("mock_mpi.c", "libfailing.so", "-DFAILING", "-Wl,--no-as-needed")
    Path("go").touch()
    program = mpi.build("steered.c", "-Wl,--no-as-needed", mock)
    job = mpi.launch(["timeout", "-k", 2, 30, *mpi.launcher(2), program, "steered"], FAIL_RANK=rank, FAIL_AT=copy,
                     FAIL_ONLY="copies", FAIL_FOR_GOOD=for_good)
    assert Path("failed").exists() and job.stdout == "started\ndone\n" and job.report["complete"]
    assert (job.run / "summary.txt").exists() != bool(for_good)
