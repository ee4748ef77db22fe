"""The program does not notice when the kernel, the file system or MPI refuses one of taushim's requests."""
from pathlib import Path

import pytest

from jobs import MPICH, OPEN_MPI, RUNTIME
from refusals import MODES, Refusals

pytestmark = pytest.mark.skipif(bool(RUNTIME), reason="a sanitizer has its own stand-ins for these functions")


def check_sample(mpi, mode, rank, count):
    refusals = Refusals(mpi, mode, rank)
    assert len(refusals.places) > 300 and {"new", "open", "write", "mmap", "pthread_create"} <= set(refusals.places.values())
    reached = [refusals.check(place, index % 2 == 1) for index, place in enumerate(refusals.sample(count, mode))]
    assert sum(reached) > count / 2


@pytest.mark.parametrize("rank", [0, 1])
@pytest.mark.parametrize("mode", MODES)
def test_a_refusal_never_reaches_the_program(mpich, mode, rank):
    check_sample(mpich, mode, rank, 8)


def test_nor_does_it_under_open_mpi(openmpi):
    check_sample(openmpi, "trace", 0, 16)


@pytest.mark.parametrize("rank, operation", [(1, 3), (0, 3), (1, 4), (0, 5), (1, 9), (0, 12), (1, 20)])
@pytest.mark.parametrize("library", [OPEN_MPI, MPICH], ids=lambda mpi: mpi.name)
def test_an_error_of_our_own_messages_is_not_fatal(library, rank, operation):
    if not library.is_installed:
        pytest.skip(f"{library.name} is not installed")
    mock = library.library("mock_mpi.c", "libfailing.so", "-DFAILING", "-Wl,--no-as-needed")
    job = library.run(2, library.build("awkward.c", "-Wl,--no-as-needed", mock), "bit_of_everything", FAIL_RANK=rank,
                      FAIL_AT=operation, FAIL_FOR_GOOD=1)
    assert Path("failed").exists() and job.stdout == "sum 1560\n"
    assert any("own messages failed" in notice for notice in job.notices)
    assert job.report["complete"] and [job.report.counts(each)["MPI_Allreduce"] for each in range(2)] == [40, 40]
    assert len(list(job.run.glob("profile.*.0.0"))) == 2


@pytest.mark.parametrize("operation", [1, 2, 3, 4, 5])
def test_a_message_of_the_roll_call_that_fails_is_tried_again(mpich, operation):
    mock = mpich.library("mock_mpi.c", "libfailing.so", "-DFAILING", "-Wl,--no-as-needed")
    job = mpich.run(2, mpich.build("awkward.c", "-Wl,--no-as-needed", mock), "bit_of_everything", FAIL_RANK=1, FAIL_AT=operation)
    assert Path("failed").exists() and job.stdout == "sum 1560\n" and job.notices == [] and (job.run / "summary.txt").exists()
