"""A job is light on the file server, leaves another tool's files alone, and stores no secret."""
import re
import shutil
import signal
from pathlib import Path

import pytest

from jobs import COMMAND, RUNTIME, SOURCE, Report, output_of
from live_jobs import LiveJob, eventually


@pytest.mark.skipif(bool(RUNTIME) or not shutil.which("strace"), reason="needs strace, and no sanitizer")
@pytest.mark.parametrize("profiles", ["profile", "merged"])
def test_nothing_is_renamed_between_folders(mpich, profiles):
    Path("out").mkdir()
    Path("out/profile.7.0.0").write_text("earlier")
    words = ["strace", "-ff", "-o", "calls", "-e", "trace=rename,renameat,renameat2", mpich.build("processes.c"), "hello"]
    job = mpich.launch([*mpich.launcher(2), *words], PROFILEDIR="out", TAU_PROFILE_FORMAT=profiles, TAUSHIM_LIVE="snapshot")
    renames = re.findall(r'"(/[^"]*)", (?:AT_FDCWD, )?"([^"]*)"', "".join(path.read_text() for path in Path().glob("calls.*")))
    assert len(renames) >= 3 and all(Path(old).parent == Path(new).parent for old, new in renames)
    assert job.report["complete"] and Path("out/earlier-1/profile.7.0.0").read_text() == "earlier"


def test_a_snapshot_makes_no_new_file(openmpi):
    def files():
        return {(path, path.stat().st_ino) for path in job.run.glob("data/*.dat")}

    def calls():
        return Report(job.run).counts(1).get("MPI_Bcast", 0)

    with LiveJob(openmpi, 2, "steered.c", "steered", TAUSHIM_LIVE="snapshot") as job:
        eventually(lambda: "started" in job.output, pause=0.05)
        # Holding the files open keeps a new file from reusing one of their inode numbers.
        held, first, changed = [path.open() for path, _ in files()], files(), (job.run / "data").stat().st_mtime_ns
        for _ in range(2):
            before = calls()
            eventually(lambda: calls() > before)
        assert files() == first and len(held) == 1
        assert (job.run / "data").stat().st_mtime_ns == changed
        job.signal(signal.SIGKILL)


@pytest.mark.parametrize("name", ["snapshots", "node-snapshots"])
def test_stored_snapshots_open_whole_and_survive_a_torn_write(name):
    """The fixtures are runs of `receive_pair` in hangs.c that were killed."""
    run = Path(shutil.copytree(SOURCE / "tests" / "fixtures" / f"format-1-{name}", "run"))
    whole = [{"MPI_Barrier": 5, "MPI_Recv": 1}] * 2
    assert [Report(run).counts(rank) for rank in range(2)] == whole and "MPI_Recv" in output_of(COMMAND, "status", run)
    for torn in (4096 + 1000, 4096 + 65536 + 1000):
        copy = Path(shutil.copytree(run, f"torn-{torn}"))
        for path in copy.glob("data/*.dat"):
            with path.open("r+b") as file:
                file.seek(torn)
                file.write(b"\xff" * 500)
        assert [Report(copy).counts(rank) for rank in range(2)] == whole


def test_under_flux_ranks_work_by_node(openmpi):
    flux = dict(FLUX_TASK_RANK=0, FLUX_JOB_SIZE=3, FLUX_JOB_NNODES=1)
    job = openmpi.launch([*openmpi.launcher(3), "env", "-u", "OMPI_COMM_WORLD_LOCAL_SIZE", openmpi.build("processes.c"), "hello"],
                         TAU_VERBOSE=1, **flux)
    files = re.findall(r"records to (\S+)", job.stderr)
    assert job.report["complete"] and len(set(files)) < len(files) == 3


@pytest.mark.parametrize("flags", [[], ["-rdynamic"], ["-s"]], ids=["static", "exported", "stripped"])
def test_the_real_taus_files_stay(mpich, flags):
    Path("out").mkdir()
    Path("out/profile.0.0.0").write_text("theirs\n")
    job = mpich.run(2, mpich.build("beside_tau.c", *flags), TAU_TRACE=1, TRACEDIR="out", TAU_PROFILE_FORMAT="merged",
                    PROFILEDIR="out")
    theirs = ["profile.0.0.0", "tauprofile.xml", "tautrace.0.0.0.trc", "tautrace.1.0.0.trc"]
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == dict.fromkeys(theirs, "theirs\n")
    assert all((job.run / name).exists() for name in theirs[1:]) and job.report.counts(1) == {"MPI_Barrier": 1}


@pytest.mark.parametrize("live", ["mapped", "snapshot"])
def test_secrets_among_the_arguments_are_in_no_file(mpich, live):
    words = ["--password", "hunter2a", "--api-token=hunter2b",
             "https://user:hunter2c@example.invalid/x?access_token=hunter2d&n=5"]
    runs = [mpich.run(1, "processes.c", scenario, *words, status=None, TAUSHIM_LIVE=live).run
            for scenario in ("hello", "flush_and_die")]
    output_of(COMMAND, "report", runs[0], "-o", "page.html")
    assert not [path for path in Path().rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]
    assert Report(runs[0])["metadata"]["shared"]["Command Line"].endswith(
        "--password *** --api-token=*** https://user:***@example.invalid/x?access_token=***&n=5")
