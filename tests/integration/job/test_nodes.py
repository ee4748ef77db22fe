"""A node's ranks share a signature and a live file. Host names of their own stand for nodes."""
import shutil
import signal
import sys
from pathlib import Path

import pytest

from jobs import BUILD, COMMAND, RUNTIME, SOURCE, Report, output_of, run_command
from live_jobs import LIVE_MODES, LiveJob
from tau_files import merged_profile

sys.path.append(str(SOURCE / "bench"))
import growth  # noqa: E402

both_modes = pytest.mark.parametrize("live", LIVE_MODES)
needs_hosts = pytest.mark.skipif(run_command(["unshare", "--uts", "true"]).returncode != 0,
                                 reason="ranks cannot get host names of their own here")


def ring_of(ranks):
    return {(rank, (rank + 1) % ranks): (10, 4000 * (rank + 1)) for rank in range(ranks)}


@needs_hosts
@pytest.mark.parametrize("profiles, live", [("auto", "mapped"), ("merged", "snapshot")])
def test_each_node_writes_for_its_ranks(openmpi, profiles, live):
    ranks = growth.launch_on_nodes(6, 3, [openmpi.build("messages.c"), "ring"])
    job = openmpi.launch([*openmpi.launcher(0)[:-2], *ranks], TAU_PROFILE_FORMAT=profiles, TAUSHIM_LIVE=live)
    assert job.notices == [] and job.report["complete"] and job.report.matrix == ring_of(6)
    assert [row["host"] for row in job.report["ranks"]] == [f"node{rank // 2}" for rank in range(6)]
    assert {path.name for path in job.run.glob("data/*.dat")} == {f"ranks-{span}.dat" for span in ("0-0", "1-1", "2-3", "4-5")}
    if profiles == "merged":
        parts = merged_profile(job.run / "tauprofile.xml").iter("profile")
        assert [part.get("thread") for part in parts] == [f"{rank}.0.0" for rank in range(6)]
        Path("alone").mkdir()
        assert Report(shutil.copy(job.run / "tauprofile.xml", "alone")).counts(5) == job.report.counts(5)


@needs_hosts
@pytest.mark.skipif(bool(RUNTIME) or not shutil.which("strace"), reason="needs strace, and no sanitizer")
@both_modes
def test_changes_to_the_file_system_do_not_grow_with_the_ranks_of_a_node(live):
    # A rank that a loaded machine holds up acts as a node of its own, so the counts are compared for each node's file.
    few, many = (growth.count(BUILD, ranks, 1, f"TAUSHIM_LIVE={live}") for ranks in (2, 8))
    assert many.files_left == few.files_left and many.groups < 4
    assert many.changes - growth.CHANGES_OF_A_GROUP * many.groups == few.changes - growth.CHANGES_OF_A_GROUP * few.groups


def test_a_rank_without_the_shim_hangs_no_node(mpi):
    program = [mpi.build("messages.c"), "ring"]
    job = mpi.launch([*mpi.launcher(2), *program, ":", "-n", 1, "env", "-u", "LD_PRELOAD", *program])
    assert job.stdout == "ring done\n" and job.report["missing_ranks"] == [2] and "summary are skipped" in job.stderr


def age_of(rank, status):
    return status["ranks"][rank["rank"]]["age_seconds"]


@both_modes
@pytest.mark.needs_quiet_cpus
def test_status_goes_on_whichever_ranks_of_a_node_stop(openmpi, live):
    with LiveJob(openmpi, 2, "hangs.c", "receive_pair", TAUSHIM_LIVE=live) as job:
        status = job.status(lambda status: all(rank["threads"][0]["function"] == "MPI_Recv" for rank in status["ranks"]))
        assert len(list(job.run.glob("data/node-*.dat"))) == 1
        for stopped, other in (status["ranks"], status["ranks"][::-1]):
            output_of("kill", "-STOP", stopped["pid"])
            now = job.status(lambda status: age_of(stopped, status) > 2.5 + age_of(other, status))
            assert now["ranks"][stopped["rank"]]["threads"][0]["function"] == "MPI_Recv"
            output_of("kill", "-CONT", stopped["pid"])
        job.signal(signal.SIGKILL)
    assert [Report(job.run).counts(rank)["MPI_Barrier"] for rank in range(2)] == [5, 5]


@pytest.mark.parametrize("finished, killed",
                         [("ranges", "node"), ("by-node", "by-node-mapped"), ("by-node", "by-node-snapshots")])
def test_stored_runs_with_files_by_node_open_whole(finished, killed):
    """The ring on two nodes, and `receive_pair` on one until it was killed."""
    finished, killed = (SOURCE / "tests" / "fixtures" / f"format-1-{name}" for name in (finished, killed))
    assert Report(finished)["complete"] and Report(finished).matrix == ring_of(4)
    assert [Report(killed).counts(rank) for rank in range(2)] == [{"MPI_Barrier": 5, "MPI_Recv": 1}] * 2
    assert "MPI_Recv" in output_of(COMMAND, "status", killed)
