"""Bytes, peers and requests of point-to-point calls."""
from pathlib import Path

import pytest

from jobs import SHIM, line_of
from tau_files import Message, Profile, Trace


def test_ring_has_exact_counts_bytes_and_matrix(mpi):
    job = mpi.run(4, "messages.c", "ring")
    assert job.stdout == "ring done\n" and job.notices == []
    report = job.report
    assert report["complete"] and report["dropped"] == 0
    assert report.matrix == {(rank, (rank + 1) % 4): (10, 4000 * (rank + 1)) for rank in range(4)}
    for rank in range(4):
        assert report.counts(rank) == dict(MPI_Isend=10, MPI_Recv=10, MPI_Wait=10, MPI_Allreduce=10, MPI_Bcast=1)
        assert report.moved(rank, "MPI_Recv") == (10, 0, 4000 * ((rank - 1) % 4 + 1))
        assert report.moved(rank, "MPI_Bcast") == ((1, 70000, 0) if rank == 0 else (1, 0, 70000))
        [site] = report.sites(rank, "MPI_Isend")
        assert (site["caller"], Path(site["file"]).name) == ("ring", "messages.c")
        assert site["line"] == line_of("messages.c", "ring send")
    sizes = [row for row in report["sizes"] if (row["rank"], row["function"]) == (2, "MPI_Isend")]
    assert [(row["min_bytes"], row["max_bytes"], row["count"]) for row in sizes] == [(1024, 2047, 10)]


def test_wildcard_receive_has_true_source_tag_and_size(mpi):
    job = mpi.run(3, "messages.c", "wildcard", TAU_TRACE=1)
    assert job.report.matrix == {(0, 2): (1, 12)}
    assert job.report.moved(2, "MPI_Recv") == (1, 0, 12)
    assert Trace(job.run, 2).receives == [Message(peer=0, tag=77, size=12)]


def test_null_peers_are_calls_without_messages(mpi):
    job = mpi.run(3, "messages.c", "open_chain", TAU_TRACE=1)
    report = job.report
    assert report.matrix == {(0, 1): (2, 28), (1, 2): (2, 28)}
    assert [report.moved(rank, "MPI_Irecv") for rank in range(3)] == [(1, 0, 0), (1, 0, 20), (1, 0, 20)]
    assert [report.moved(rank, "MPI_Sendrecv") for rank in range(3)] == [(1, 8, 0), (1, 8, 8), (1, 0, 8)]
    assert Trace(job.run, 0).receives == [] and Trace(job.run, 2).sends == []


def test_a_real_message_past_four_gibibytes(mpi):
    report = mpi.run(2, "messages.c", "five_gibibytes").report
    assert report.matrix == {(0, 1): (1, 5 << 30)}
    assert report.moved(1, "MPI_Recv") == (1, 0, 5 << 30)


def test_huge_sends_never_wrap(mpi):
    job = mpi.run(1, "messages.c", "huge_sends", shim=(SHIM, mpi.library("swallow_sends.c", "mock.so")), TAU_TRACE=1)
    assert job.report.moved(0, "MPI_Send") == (1, 3221225472, 0)
    assert job.report.moved(0, "MPI_Ssend") == (5000, 5242880000, 0)
    trace = Trace(job.run, 0)
    assert trace.sends[:2] == [Message(0, 0, 2**26 - 1), Message(0, 65535, 2**20)]
    assert trace.values("Message size sent to all nodes") == [0, 3221225472, 0]
    assert len(job.notices) == 2 and "64 MiB" in job.notices[0] and "tags past 65535" in job.notices[1]


def test_cancelled_freed_and_inactive_requests(mpi):
    report = mpi.run(2, "messages.c", "cancel_and_free").report
    assert report.matrix == {(0, 1): (2, 36), (1, 0): (2, 36)} and report["dropped"] == 0
    assert report.moved(0, "MPI_Irecv") == (2, 0, 28)
    assert report.moved(0, "MPI_Start") == (1, 0, 8)


def test_polls_are_counted_exactly(mpi):
    job = mpi.run(1, "messages.c", "polls")
    assert job.report.moved(0, "MPI_Test") == (int(job.stdout), 0, 0)
    assert job.report.moved(0, "MPI_Irecv") == (1, 0, 12)


def test_an_excluded_poll_still_records_its_message(mpi):
    Path("select").write_text("BEGIN_EXCLUDE_LIST\nMPI_Test()\nEND_EXCLUDE_LIST\n")
    job = mpi.run(1, "messages.c", "polls", TAU_SELECT_FILE="select", TAU_TRACE=1)
    assert job.report.counts(0) == {"MPI_Irecv": 1, "MPI_Send": 1}
    assert job.report.moved(0, "MPI_Irecv") == (1, 0, 12)
    trace = Trace(job.run, 0)
    assert trace.receives == [Message(0, 0, 12)] and len(trace.records) < 1000


def test_a_reused_communicator_handle_has_no_stale_ranks(mpi):
    expected = {(rank, (rank + 1) % 3): (20, 80) for rank in range(3)}
    expected |= {(rank, (rank - 1) % 3): (20, 160) for rank in range(3)}
    assert mpi.run(3, "messages.c", "reused_communicator").report.matrix == expected


def test_intercommunicator_peers_come_from_the_remote_group(mpi):
    job = mpi.run(3, "messages.c", "intercommunicator", TAU_TRACE=1)
    report = job.report
    assert report.matrix == {(0, 2): (1, 16)}
    assert Trace(job.run, 2).receives == [Message(0, 0, 16)]
    assert [report.moved(rank, "MPI_Bcast") for rank in range(3)] == [(1, 0, 24), (1, 0, 0), (1, 24, 0)]


def test_pcontrol_switches_recording_off_and_on(mpi):
    job = mpi.run(2, "messages.c", "switched_off_and_on", TAU_TRACE=1)
    report = job.report
    assert report.counts(0) == {"MPI_Barrier": 2, "MPI_Irecv": 1, "MPI_Pcontrol": 2}
    assert report.moved(0, "MPI_Irecv") == (1, 0, 4)
    assert report.matrix == {} and report["complete"] and report["dropped"] == 0
    assert Trace(job.run, 0).calls["MPI_Barrier"] == 2


@pytest.mark.needs_quiet_cpus
def test_waiting_for_a_late_rank_is_timed(mpi):
    for clock in ("auto", "monotonic"):
        job = mpi.run(2, "messages.c", "late_rank", TAUSHIM_CLOCK=clock)
        report = job.report
        assert 0.8 < report.row(1, "MPI_Barrier")["seconds"] <= report["seconds"] < 3
        assert report["efficiency"]["load_balance"] < 0.7
        timers = Profile(job.run / "profile.1.0.0").timers
        whole = timers[".TAU application"].inclusive
        assert abs(sum(timer.exclusive for timer in timers.values()) - whole) < 1e-6 * whole
        assert "% of the run" in job.stderr
