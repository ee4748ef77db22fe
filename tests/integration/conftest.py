import pytest

from jobs import MPICH, MPICH_5, OPEN_MPI, OPEN_MPI_5
from observing import Kernel


def installed(mpi):
    if not mpi.is_installed:
        pytest.skip(f"{mpi.name} is not installed")
    return mpi


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=[OPEN_MPI, MPICH, OPEN_MPI_5], ids=lambda mpi: mpi.name)
def mpi(request):
    return installed(request.param)


@pytest.fixture(params=[MPICH, OPEN_MPI_5], ids=lambda mpi: mpi.name)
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
def mpich5():
    return installed(MPICH_5)


@pytest.fixture(params=[MPICH, MPICH_5, OPEN_MPI_5], ids=lambda mpi: mpi.name)
def sessions(request):
    return installed(request.param)


@pytest.fixture(params=[False, True], ids=["perf", "no_perf"])
def kernel(request):
    return Kernel(denies=request.param)
