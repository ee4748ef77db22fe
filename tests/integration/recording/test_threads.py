import pytest

from tau_files import Profile, Trace


def test_four_threads_lose_no_call(mpi):
    job = mpi.run(1, "threads.c", "four_senders", TAU_TRACE=1)
    report = job.report
    assert report.moved(0, "MPI_Send") == (20000, 200000, 0) and report.moved(0, "MPI_Irecv") == (20000, 0, 200000)
    assert report["metadata"]["shared"]["MPI Thread Level"] == "MPI_THREAD_MULTIPLE"
    # A rank's time in MPI is that of its busiest thread, which TAU's profile of each thread tells.
    busiest = max(sum(row.exclusive for name, row in Profile(job.run / f"profile.0.0.{thread}").timers.items()
                      if name.startswith("MPI_")) for thread in range(1, 5)) / 1e6
    assert report["ranks"][0]["mpi_seconds"] == pytest.approx(busiest, abs=1e-6)
    assert report["efficiency"]["parallel"] == pytest.approx(1 - busiest / report["seconds"], abs=1e-3)
    assert [len(Trace(job.run, 0, thread).receives) for thread in range(5)] == [0, 5000, 5000, 5000, 5000]


def test_there_is_no_limit_on_threads(mpi):
    report = mpi.run(1, "threads.c", "short_lived").report
    assert report.moved(0, "MPI_Irecv") == (600, 0, 2400) and report["dropped"] == 0


def test_another_thread_completes_the_requests(mpi):
    job = mpi.run(1, "threads.c", "handed_over", TAU_TRACE=1)
    assert job.report.moved(0, "MPI_Irecv") == (1000, 0, 12000)
    assert sorted(Trace(job.run, 0, 2).receives) == Trace(job.run, 0, 0).sends
    assert len(Trace(job.run, 0, 0).sends) == 1000
