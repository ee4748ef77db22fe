import os

import pytest

from jobs import EVERY_MPI, MPICH, MPICH_5, MPICH_5_ABI, OPEN_MPI, OPEN_MPI_5
from observing import Kernel

# With TEST_MPI=name, as scripts/matrix sets it, the tests run under that MPI alone.
CHOSEN = {mpi.name: mpi for mpi in EVERY_MPI}[os.environ["TEST_MPI"]] if "TEST_MPI" in os.environ else None


def under(*usual, unfit=()):
    """Makes a fixture that runs a test under each of the `usual` MPIs. With TEST_MPI, under that one, unless it is `unfit`."""
    libraries = usual if CHOSEN is None else [CHOSEN] * (CHOSEN not in unfit)
    return pytest.fixture(params=libraries, ids=lambda mpi: mpi.name)


def installed(mpi):
    if CHOSEN not in (None, mpi):
        pytest.skip(f"it is for {mpi.name}")
    if not mpi.is_installed:
        pytest.skip(f"{mpi.name} is not installed")
    return mpi


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@under(OPEN_MPI, MPICH, OPEN_MPI_5)
def mpi(request):
    return installed(request.param)


@under(OPEN_MPI, MPICH)
def each_family(request):
    """For slow tests. Open MPI 5 is left out, since it has the back end of Open MPI 4."""
    return installed(request.param)


@under(OPEN_MPI, MPICH, OPEN_MPI_5, MPICH_5, MPICH_5_ABI)
def any_mpi(request):
    return installed(request.param)


@under(MPICH_5, MPICH_5_ABI, unfit=[OPEN_MPI, OPEN_MPI_5, MPICH])
def mpi41(request):
    return installed(request.param)


@under(MPICH, MPICH_5, unfit=[OPEN_MPI, OPEN_MPI_5])
def large_counts(request):
    return installed(request.param)


@under(MPICH, OPEN_MPI_5, unfit=[OPEN_MPI])
def mpi4(request):
    return installed(request.param)


@pytest.fixture
def openmpi():
    return installed(OPEN_MPI)


@pytest.fixture
def openmpi5():
    return installed(OPEN_MPI_5)


@pytest.fixture
def mpich():
    return installed(MPICH)


@pytest.fixture
def standard_abi():
    return installed(MPICH_5_ABI)


@under(MPICH, MPICH_5, OPEN_MPI_5, unfit=[OPEN_MPI])
def sessions(request):
    return installed(request.param)


@pytest.fixture(params=[False, True], ids=["perf", "no_perf"])
def kernel(request):
    return Kernel(denies=request.param)
