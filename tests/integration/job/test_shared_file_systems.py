"""Two nodes whose caches remember that a name was missing, as NFS clients do."""
import shutil
from pathlib import Path

import pytest

from jobs import SHIM, Report, preload, run_command


@pytest.fixture
def mounts():
    """Two mounts of the folder `server`, each with its own cache."""
    if shutil.which("bindfs") is None:
        pytest.skip("bindfs is not installed")
    made = []
    try:
        for name in ("server", "a", "b"):
            Path(name).mkdir()
        for name in ("a", "b"):
            words = ["bindfs", "--no-allow-other", "-o", "negative_timeout=30,entry_timeout=30,attr_timeout=30", "server", name]
            done = run_command(words)
            if done.returncode != 0:
                pytest.skip(f"FUSE is refused: {done.stderr.strip()}")
            made.append(Path(name).resolve())
        yield made
    finally:
        for mount in made:
            run_command(["fusermount", "-u", "-z", mount])


def launch(mpi, mounts, late, measured=(0, 1, 2, 3), **settings):
    """Even ranks use the first mount and odd ranks the second. Rank `late` starts 0.3 s after the others."""
    words = mpi.launcher(1)[:-2]
    for rank in range(4 if late is None else 2):
        own = [f"LD_PRELOAD={preload(SHIM)}"] * (rank in measured)
        words += ["-n", 1, "env", f"TAUSHIM_DIR={mounts[rank % 2]}", *own, "sh", "-c",
                  f"sleep {0.3 * (rank == late)}; exec {mpi.build('messages.c')} ring", ":"]
    job = mpi.launch(["timeout", "-k", 5, 30, *words[:-1]], shim=(), **settings)
    assert job.stdout == "ring done\n"
    return job


@pytest.mark.parametrize("late", [0, 1, None])
def test_one_whole_run(mpi, mounts, late):
    job = launch(mpi, mounts, late)
    [run] = Path("server").iterdir()
    assert job.notices == [] and (run / "summary.txt").exists() and Report(run)["complete"]


def test_a_name_that_a_node_has_found_missing_and_that_is_used_twice(mpi, mounts):
    for name in ("taushim-job", "taushim-job-2"):
        assert not any((mount / name).exists() for mount in mounts)
    for name in ("taushim-job", "taushim-job-2"):
        assert launch(mpi, mounts, 1, TAUSHIM_JOB_ID="job").notices == []
        assert Report(Path("server", name))["complete"]


@pytest.mark.parametrize("late", [0, 1])
def test_a_rank_without_the_shim(mpi, mounts, late):
    [notice] = launch(mpi, mounts, late, measured=[0]).notices
    assert "merge and the summary are skipped" in notice
