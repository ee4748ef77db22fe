from pathlib import Path

import pytest

from jobs import RUNTIME, SHIM, preload
from tau_files import Trace


def latencies(job, ranks):
    """Microseconds from each send of a ring to its receive."""
    def times(rank, name):
        return [record.time for record in Trace(job.run, rank).records if record.name == name]

    return [received - sent for rank in range(ranks)
            for sent, received in zip(times(rank, "MESSAGE_SEND"), times((rank + 1) % ranks, "MESSAGE_RECV"), strict=True)]


@pytest.mark.parametrize("skewed", [0, 1])
@pytest.mark.needs_quiet_cpus
def test_a_skewed_drifting_clock_is_corrected(openmpi, skewed):
    """Over the run, the drift alone is 4 ms or more."""
    library = openmpi.library("skewed_clock.c", "libskewed.so")
    program = [openmpi.build("busy.c"), "ping_pong"]
    ranks = [["env", f"LD_PRELOAD={preload(SHIM, ahead=[library] * (rank == skewed))}", *program] for rank in (0, 1)]
    words = [*openmpi.launcher(1), *ranks[0], ":", "-n", 1, *ranks[1]]
    assert min(latencies(openmpi.launch(words, TAU_TRACE=1, TAU_SYNCHRONIZE_CLOCKS=0), 2)) < -4_900_000
    corrected = sorted(latencies(openmpi.launch(words, TAU_TRACE=1), 2))
    assert len(corrected) == 199 and corrected[0] > -100


def test_ranks_of_one_node_keep_their_common_clock(mpi):
    assert min(latencies(mpi.run(3, "busy.c", "ping_pong", TAU_TRACE=1), 3)) >= 0


def test_polls_are_counted_exactly_though_not_all_are_timed(mpi):
    job = mpi.run(1, "busy.c", "polls")
    report = job.report
    assert report.counts(0) == dict(MPI_Iprobe=1000000, MPI_Test=1000001, MPI_Irecv=1, MPI_Send=1)
    assert report.moved(0, "MPI_Irecv") == (1, 0, 4)
    # The loop's time is that of the polls and of our wrapper, which costs about as much as a poll of MPICH's. So this is only
    # a rough check. tests/unit/runtime/polls_test.cpp checks the estimate on a made-up clock.
    assert (0.1 if RUNTIME else 0.25) < report.row(0, "MPI_Iprobe")["seconds"] / float(job.stdout) <= 1.001


@pytest.mark.parametrize("excluded", [False, True])
def test_a_trace_does_not_grow_with_polls(mpi, excluded):
    Path("select").write_text("BEGIN_EXCLUDE_LIST\n" + "MPI_Test\n" * excluded + "END_EXCLUDE_LIST\n")
    job = mpi.run(1, "busy.c", "polls", TAU_TRACE=1, TAU_SELECT_FILE="select")
    trace = Trace(job.run, 0)
    assert trace.calls["MPI_Iprobe"] + trace.calls["MPI_Test"] < 1000 and trace.receives == [(0, 1, 4)]
    assert job.report.counts(0).get("MPI_Test") == (None if excluded else 1000001)
