"""Each Fortran call counts once, under its C name, at the Fortran caller."""
from pathlib import Path

import pytest

from jobs import NEWER_FORTRAN, PROGRAMS, line_of
from tau_files import Profile

BINDINGS = {"mpif.h": 1, "mpi": 2, "mpi_f08": 3}


def build(mpi, binding, *flags):
    if binding == "mpi_f08" and mpi.name == "intel":
        pytest.skip("conda-forge's Intel MPI has no Fortran modules")
    if binding != "mpif.h" and mpi.name in ("mpich5", "mvapich") and not NEWER_FORTRAN:
        pytest.skip("its Fortran modules need the compiler that scripts/matrix installs")
    return mpi.build("bindings.F90", PROGRAMS / "c_barriers.c", f"-DBINDING={BINDINGS[binding]}", "-fopenmp", "-w",
                     "-fallow-argument-mismatch", *flags)


@pytest.fixture(params=BINDINGS)
def run(mpi, request):
    program = build(mpi, request.param)
    return lambda scenario: mpi.run(2, program, scenario)


def test_barriers_have_their_line(run):
    job = run("barriers")
    report = job.report
    for rank in range(2):
        assert report.counts(rank) == {"MPI_Comm_rank": 1, "MPI_Barrier": 3}
        assert report.moved(rank, "MPI_Init")[0] == report.moved(rank, "MPI_Finalize")[0] == 1
        [site] = report.sites(rank, "MPI_Barrier")
        assert (site["caller"], Path(site["file"]).name) == ("barriers", "bindings.F90")
        assert site["line"] == line_of("bindings.F90", "barriers")
        assert Profile(job.run / f"profile.{rank}.0.0").timers["MPI_Barrier()  "].calls == 3


def test_in_place(run):
    report = run("in_place").report
    assert report.moved(0, "MPI_Allreduce") == report.moved(1, "MPI_Allreduce") == (1, 4, 4)
    assert report.sites(0, "MPI_Allreduce")[0]["line"] == line_of("bindings.F90", "allreduce")
    assert report.moved(1, "MPI_Allgather") == (1, 8, 16)
    assert [report.moved(rank, "MPI_Gather") for rank in range(2)] == [(1, 8, 16), (1, 8, 0)]


def test_c_and_fortran_share_one_timer_on_each_thread(run):
    assert run("mixed").report.counts(0)["MPI_Barrier"] == 15
    job = run("mixed_threads")
    for thread in range(2):
        assert Profile(job.run / f"profile.1.0.{thread}").timers["MPI_Barrier()  "].calls == 15


def test_ping_pong(run):
    report = run("ping_pong").report
    assert report.moved(1, "MPI_Send") == (10, 120, 0) and report.moved(1, "MPI_Recv") == (10, 0, 120)


def test_markers_and_absolute_addresses(run):
    report = run("markers").report
    assert report.matrix == {(0, 1): (2, 20), (1, 0): (2, 20)}
    assert report.moved(0, "MPI_Recv") == (1, 0, 12) and report.moved(0, "MPI_Irecv") == (1, 0, 8)


def test_the_bindings_own_calls_do_not_appear(run):
    report = run("helpers").report
    made = "Comm_rank Alltoallw Allgatherv Cart_create Cart_rank Comm_set_name Comm_get_name Comm_get_attr"
    assert report.counts(0) == {f"MPI_{name}": 1 for name in made.split()}
    assert report.moved(0, "MPI_Alltoallw") == (1, 8, 8)
    assert {Path(site["file"]).name for site in report["sites"]} == {"bindings.F90"}


def test_a_strided_section_on_mpich(mpich):
    report = mpich.run(2, build(mpich, "mpi_f08"), "strided").report
    assert report.counts(0) == {f"MPI_{name}": 1 for name in "Comm_rank Barrier Isend Recv Wait Bcast".split()}
    assert report.matrix == {(0, 1): (1, 20), (1, 0): (1, 20)}


def test_large_counts_have_their_line(large_counts):
    report = large_counts.run(2, build(large_counts, "mpi_f08", "-DLARGE_COUNTS"), "large_counts").report
    assert report.counts(1) == dict(MPI_Comm_rank=1, MPI_Bcast_c=1, MPI_Type_size_c=1)
    assert report.moved(1, "MPI_Bcast_c") == (1, 0, 24)
    for function, label in ("MPI_Bcast_c", "large_bcast"), ("MPI_Type_size_c", "large_size"):
        assert [site["line"] for site in report.sites(1, function)] == [line_of("bindings.F90", label)]
