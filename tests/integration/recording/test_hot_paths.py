"""The hot path skips lookups and clock readings where it can. Counts, bytes and stalls must still be right."""
from collections import Counter
from pathlib import Path

import pytest

from jobs import SHIM, line_of
from live_jobs import LiveJob
from tau_files import Trace


def run_layered(mpi, scenario, **settings):
    layer = mpi.library("inside_calls.c", "libinside.so")
    return mpi.run(1, mpi.build("hot_paths.c", "-rdynamic"), scenario, shim=(SHIM, layer), **settings)


def received_at(job, *labels):
    received = Counter()
    for row in job.report["sites"]:
        received[row["line"]] += row["bytes_received"]
    return [received[line_of("hot_paths.c", label)] for label in labels]


def test_a_handle_is_reused_before_the_call_that_freed_it_returns(mpi):
    job = run_layered(mpi, "one_handle", TAU_TRACE=1)
    assert received_at(job, "first", "second", "third") == [80, 160, 240] and job.report["dropped"] == 0
    assert Trace(job.run, 0, 0).receives == [(0, 1, 4), (0, 3, 12)] * 20


def test_threads_drain_their_own_arrays(mpi):
    job = mpi.run(1, "hot_paths.c", "threads_drain")
    assert received_at(job, "small", "large") == [6100 * 4, 3 * 6100 * 8] and job.report["dropped"] == 0


def test_a_request_that_ends_unseen_takes_nothing_from_the_next(mpi):
    assert received_at(mpi.run(1, "hot_paths.c", "unseen_ends"), "unseen", "seen") == [0, 800]


def test_status_lists_what_is_left_after_a_loop_of_waits(mpi):
    with LiveJob(mpi, 1, "hot_paths.c", "starves") as job:
        status = job.status(lambda status: any(thread["function"] == "MPI_Waitany" and thread["seconds"] > 0.5
                                               for thread in status["ranks"][0]["threads"]))
    [thread] = status["ranks"][0]["threads"]
    left = [1000, *range(301, 320, 2), *range(320, 600)]
    assert [wait["tag"] for wait in thread["waits"]] == left[:31] and thread["unlisted_waits"] == len(left) - 31


@pytest.mark.parametrize("timing", ["auto", "exact"])
@pytest.mark.needs_quiet_cpus
def test_a_stall_among_short_calls_is_seen(openmpi, timing):
    job = run_layered(openmpi, "stalls", TAUSHIM_TIMING=timing)
    stalled, paused = (job.report.row(0, function) for function in ("MPI_Comm_size", "MPI_Comm_rank"))
    assert stalled["calls"] == paused["calls"] == 2000000
    assert stalled["max_seconds"] > 0.299 and 0 < paused["seconds"] < float(job.stdout) - 0.299
    assert timing == "auto" or not (stalled["estimated"] or paused["estimated"])


@pytest.mark.needs_quiet_cpus
def test_short_calls_are_timed_by_sampling(openmpi):
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    if not source.exists() or source.read_text() != "tsc\n":
        pytest.skip("the kernel's clock source is not the cycle counter")
    row = openmpi.run(1, "hot_paths.c", "short_calls").report.row(0, "MPI_Comm_rank")
    assert row["estimated"] and row["calls"] == 100 * 30000


@pytest.mark.needs_quiet_cpus
def test_a_stall_in_a_loop_of_polls_goes_to_the_poll(openmpi):
    report = run_layered(openmpi, "stalled_polls").report
    polls = report.row(0, "MPI_Iprobe")
    assert polls["calls"] == 600000 and 0.899 < polls["seconds"] < report["seconds"] - 0.899
